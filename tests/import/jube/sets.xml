<jube>
  <parameterset name="base">
    <parameter name="depth">2</parameter>
    <parameter name="colour">red</parameter>
    <parameter name="colour" tag="cool">blue,green</parameter>
  </parameterset>
  <parameterset name="extra"><parameter name="extra">more</parameter></parameterset>
  <lines>
    <do kind="wanted">echo "= included $depth"</do>
    <do kind="other">echo "= never"</do>
  </lines>
</jube>
