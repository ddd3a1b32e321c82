# Facts: the Slurm page of mit-satori/getting-started (commit faf2162), which names no partitions.
description: Satori at MIT under Slurm, 64 POWER9 nodes of 4 NVIDIA V100 32 GB
extends: slurm
arch: ppc64le
accelerator: nvidia
power: [nvidia-smi]
gpus_per_node: 4
memory_per_node: 1T
# The most that is granted on request. Without one, a job gets 12 hours.
max_nodes: 2
max_time: 24h
defaults:
  resources:
    nodes: 1
    tasks_per_node: 4
    gpus_per_node: 4
    exclusive: true
  directives:
    # All of the node's memory, unless the job says how much.
    slurm: ["--mem={{ memory_per_node_mib | default(value=0) }}"]
