# A multi-GPU TensorFlow profile, with CUPTI found on the compute node. View it with:
#   tensorboard --logdir jobgen-runs/RUN/jobs/0/trace
name: cupti

resources:
  nodes: 1
  gpus_per_node: "{{ platform.gpus_per_node | default(value=1) }}"
  time: 10m

files: [train.py]
command: python train.py --trace-dir trace
outputs: [trace]

profiler:
  name: cupti
  # TensorFlow asks for one exact version. With this, whatever is installed is offered under that name too.
  version: "10.1"

variants:
  # For CUDA 10.1, whose CUPTI cannot trace several GPUs. It slows the run by about 20%.
  fallback: {profiler: {fallback: true}}
