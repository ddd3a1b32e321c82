description: JURECA-DC at Jülich, 1 node of 1 NVIDIA GH200
extends: jureca
arch: aarch64
accelerator: nvidia
# The module's reading includes the GPU's, which is there for utilisation and memory.
power: [grace, nvidia-smi]
cpus_per_node: 72
gpus_per_node: 1
memory_per_node: 480G
max_nodes: 1
queues:
  dc-gh: {}
launcher: "srun --cpu-bind=socket,v{% if cpus_per_task %} --cpus-per-task={{ cpus_per_task }}{% endif %}"
defaults:
  resources:
    queue: dc-gh
    cpus_per_task: 72
    gpus_per_node: 1
  env:
    CUDA_VISIBLE_DEVICES: 0
