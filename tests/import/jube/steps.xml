<jube>
  <benchmark name="steps" outpath="out">
    <parameterset name="sizes">
      <parameter name="size">2,3</parameter>
      <parameter name="note">a&amp;b|c\d it's</parameter>
      <parameter name="result">$jube_benchmark_home/$jube_wp_relpath/result</parameter>
    </parameterset>
    <parameterset name="views"><parameter name="view">top,side</parameter></parameterset>
    <fileset name="inputs">
      <copy>deck.in</copy>
      <link name="linked" target_dir="sub">deck.in</link>
      <prepare>echo prepared >note</prepare>
    </fileset>
    <substituteset name="fill">
      <iofile in="deck.in" out="deck"/>
      <sub source="@SIZE@" dest="$size"/>
      <sub source="[x.y]">50% &amp; 'more'</sub>
      <sub source="@NOTE@" dest="$note"/>
    </substituteset>
    <step name="build"><do>echo built >program</do></step>
    <step name="solve" depend="build" iterations="2">
      <use>sizes,inputs,fill</use>
      <do>cd sub; export LINES_IN=$$(wc -l &lt;linked)</do>
      <do stdout="log">sed 's/^/= /' deck</do>
      <do work_dir="inner">cat ../log ../note >copy</do>
      <do>cat inner/copy; echo "= $$LINES_IN $$(cat build/program) $jube_wp_iteration" | tee $result</do>
    </step>
    <step name="draw" depend="solve" active="$size > 2">
      <use>views</use>
      <do>echo "= $view of $size: $$(cat $result), $$(wc -l &lt;solve/stdout) lines"</do>
    </step>
    <step name="pack" depend="draw"><do>echo "= $view packed $$(cat $result)"</do></step>
    <step name="unused" active="false"><do>echo "= never"</do></step>
    <step name="after_unused" depend="unused"><do>echo "= never"</do></step>
  </benchmark>
</jube>
