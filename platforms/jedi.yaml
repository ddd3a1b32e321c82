# Facts: the ResNet-50 benchmark of FZJ-JSC/CARAML (commit 59cba3e). No time limit is known.
description: JEDI at Jülich, 44 nodes of 4 NVIDIA GH200
extends: slurm
arch: aarch64
accelerator: nvidia
# A module's reading includes its GPU's, which is there for utilisation and memory.
power: [grace, nvidia-smi]
cpus_per_node: 288
gpus_per_node: 4
memory_per_node: 480G
max_nodes: 44
queues:
  all: {}
requires: [account]
launcher: "srun --cpu-bind=socket,v --mpi=pmi2{% if cpus_per_task %} --cpus-per-task={{ cpus_per_task }}{% endif %}"
defaults:
  resources:
    nodes: 1
    time: 20m
    queue: all
    cpus_per_task: 72
    gpus_per_node: 4
  # Every rank sees all of the job's GPUs, and picks one by its local rank.
  env:
    CUDA_VISIBLE_DEVICES: "{{ range(end=gpus_per_node | default(value=4)) | join(sep=',') }}"
