# Training under torchrun that goes on across time limits: it is warned, saves, exits, and is started again.
#   jobgen run -p slurm --set nodes=2 --set gpus_per_node=4
# It is `jobgen run` or `jobgen wait` that starts the next attempt, so keep one running, say in tmux.
name: checkpoint

resources:
  nodes: 1
  tasks_per_node: 1             # one torchrun on each node, which starts a worker for each GPU
  time: 4h

params:
  iterations: 100000
  workers: "{{ gpus_per_node | default(value=1, boolean=true) }}"
  port: 29500

signal: {name: USR1, before: 10m}       # reaches the workers, which handle it, and spares torchrun, which does not
retries: {max: 20, after: [timeout, node_failure, preempted]}

files: [train.py]
command: >-
  torchrun --nnodes {{ nodes }} --nproc_per_node {{ workers }} --node_rank "$JOBGEN_NODE_RANK"
  --master_addr "$JOBGEN_HEAD_NODE" --master_port {{ port }}
  train.py --iterations {{ iterations }} --checkpoint checkpoint.pt

metrics:
  loss: {pattern: 'final loss {float}'}
outputs: [checkpoint.pt]
