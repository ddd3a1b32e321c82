# A first job file. `jobgen plan` lists its jobs, and `jobgen run` runs them and prints their results.
name: hello
# platform: jureca-a100         # `jobgen platforms` lists them; the default is this machine

resources:
  nodes: 1
  time: 5m
  # account: my-project

params:                         # a list is an axis: there is one job for each combination
  terms: [10, 100, 1000]

# Bash, run once on each rank. A {{ value }} arrives as exactly that text.
command: |
  echo "hello from rank $JOBGEN_RANK on $JOBGEN_NODE"
  sum=0
  for ((k = 0; k < {{ terms }}; k++)); do
    sum=$((sum + (k % 2 ? -4 : 4) * 10**12 / (2 * k + 1)))
  done
  echo "pi is about ${sum:0:1}.${sum:1:5}"

metrics:                        # the columns of `jobgen collect`
  pi: {pattern: 'pi is about {float}'}
  error: {value: (pi - 3.14159) | abs | round(precision=5)}
