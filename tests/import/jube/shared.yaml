parameterset:
  name: base
  parameter: {name: unit, _: ms}
lines:
  - echo "= one $n"
  - echo "= two $rate $flag"
