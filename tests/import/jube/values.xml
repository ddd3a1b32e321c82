<?xml version="1.0" encoding="UTF-8"?>
<jube>
  <benchmark name="values" outpath="out">
    <parameterset name="axes">
      <parameter name="system">beta</parameter>
      <parameter name="n" type="int">1, 6</parameter>
      <parameter name="pair" separator=";">a,b</parameter>
      <parameter name="half">$pair</parameter>
      <parameter name="size" mode="python" separator=";">{"alpha": "1", "beta": "007;1.10"}["$system"]</parameter>
      <parameter name="part" mode="python">",".join(str(2**i) for i in range(3) if 2**i &lt;= $n and i != 1)</parameter>
    </parameterset>
    <parameterset name="derived">
      <parameter name="ratio" mode="python">$n / 2</parameter>
      <parameter name="down" mode="python">int(-7 / $n)</parameter>
      <parameter name="rest" mode="python">7 % -$n + -$n ** 2</parameter>
      <parameter name="tiny" mode="python">$n * 1e-6</parameter>
      <parameter name="many" mode="python">1 &lt; $n &lt; 9</parameter>
      <parameter name="label" mode="python">"{}-{:03d}".format("$half".replace("a", "x"), $n)</parameter>
      <parameter name="picked" mode="python">{"a": "first"}.get("$half", "other") + str(len("$size".split(".")))</parameter>
      <parameter name="kind" mode="python">["odd", "even"][$part // 4] if "$half" in ("a", "c") else "none"</parameter>
      <parameter name="glued" mode="python">${n}0 + 1</parameter>
      <parameter name="limit_beta">64</parameter>
      <parameter name="limit">${limit_$system}</parameter>
      <parameter name="state" export="true">two words</parameter>
      <parameter name="code" separator="!">printf '%s,' $state "$$state" '$${#x} {{y}}'</parameter>
    </parameterset>
    <step name="show" active="$n == 6 or '$half' == 'a'">
      <use>axes,derived</use>
      <do>echo "= $n $half $size $part $ratio $down $rest $tiny $many $label $picked $kind $glued $limit $$($code)"</do>
      <do active="$many and $part > 1">echo '= also $n $unknown'</do>
    </step>
  </benchmark>
</jube>
