name: patterns
outpath: out
parameterset:
  name: own
  init_with: shared.yaml:base
  parameter:
    - {name: n, type: int, _: "2,5"}
    - {name: rate, _: 1.50}
    - {name: flag, _: true}
    - {name: flag, tag: "off", _: false}
step:
  name: measure
  use: own
  do:
    - !include shared.yaml:["lines"]
    - for i in 3 1 $n; do echo "took $$i.5 $unit on host$$i"; done
    - echo "total $n" >summary
patternset:
  - name: times
    pattern:
      - {name: took, type: float, unit: ms, _: took $jube_pat_fp $unit}
      - {name: host, _: "took${jube_pat_bl}$jube_pat_nfp ms on $jube_pat_wrd"}
      - {name: absent, type: int, default: 7, _: absent $jube_pat_int}
      - {name: each, type: float, mode: python, _: $took_sum / $n + $absent}
  - name: totals
    pattern: {name: total, type: int, _: 'total (\d+)'}
analyser:
  name: read
  analyse:
    step: measure
    file: [{use: times, _: stdout}, {use: totals, _: summary}]
result:
  use: read
  table:
    name: all
    style: csv
    sort: n
    column: [n, took, took_last, took_min, took_max, took_avg, took_cnt, took_std, host, absent, each, total]
