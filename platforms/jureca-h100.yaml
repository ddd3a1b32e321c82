description: JURECA-DC at Jülich, 1 node of 4 NVIDIA H100 PCIe 80 GB
extends: jureca
accelerator: nvidia
power: [nvidia-smi]
cpus_per_node: 72
gpus_per_node: 4
memory_per_node: 512G
max_nodes: 1
queues:
  dc-h100: {}
defaults:
  resources:
    queue: dc-h100
    cpus_per_task: 4
    gpus_per_node: 4
  # Every rank sees all of the job's GPUs, and picks one by its local rank.
  env:
    CUDA_VISIBLE_DEVICES: "{{ range(end=gpus_per_node | default(value=4)) | join(sep=',') }}"
