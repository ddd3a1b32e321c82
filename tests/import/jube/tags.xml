<jube>
  <selection><tag>always</tag></selection>
  <parameterset name="case_a"><parameter name="width">1,2</parameter></parameterset>
  <parameterset name="case_b"><parameter name="width">3</parameter></parameterset>
  <benchmark name="tags" outpath="out">
    <parameterset name="mine" init_with="sets.xml:base">
      <parameter name="depth">3</parameter>
      <parameter name="case">a,b</parameter>
      <parameter name="both" tag="!cool|!big">no</parameter>
      <parameter name="both" tag="always+(cool+big)">yes</parameter>
      <parameter name="old">off</parameter>
      <parameter name="old" tag="cool,always,!big">on</parameter>
      <parameter name="seen" mode="tag">big</parameter>
    </parameterset>
    <parameterset name="joined" duplicate="concat">
      <parameter name="count">1</parameter>
      <parameter name="count" tag="big">10</parameter>
    </parameterset>
    <step name="show">
      <use>mine,joined</use>
      <use>case_$case</use>
      <use from="sets.xml">extra</use>
      <do>echo "= $colour $case $width $both $old [$seen] $count $extra"</do>
      <include from="sets.xml" path="lines/do[@kind='wanted']"/>
    </step>
  </benchmark>
</jube>
