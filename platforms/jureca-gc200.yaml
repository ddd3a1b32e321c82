description: JURECA-DC at Jülich, 1 node with 4 Graphcore GC200 IPUs
extends: jureca
accelerator: graphcore
power: [gc-monitor]
cpus_per_node: 48
gpus_per_node: 4
memory_per_node: 512G
max_nodes: 1
queues:
  dc-ipu: {}
# The IPUs are reached over the network, so neither Slurm nor the container is asked for devices.
defaults:
  resources:
    queue: dc-ipu
    cpus_per_task: 12
  container: {gpu: none}
