<jube>
  <benchmark name="elsewhere" outpath="out" file_path_ref="inputs">
    <fileset name="meshes">
      <copy>mesh</copy>
      <link name="other" file_path_ref="large">mesh</link>
    </fileset>
    <step name="show">
      <use>meshes</use>
      <do>cat mesh other; echo "= from $$(basename $jube_benchmark_home)"</do>
    </step>
  </benchmark>
</jube>
