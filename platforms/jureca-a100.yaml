description: JURECA-DC at Jülich, 192 nodes of 4 NVIDIA A100 40 GB
extends: jureca
accelerator: nvidia
power: [nvidia-smi]
cpus_per_node: 128
gpus_per_node: 4
memory_per_node: 512G
max_nodes: 192
# The time limits come from users' notes, not from JSC.
queues:
  dc-gpu: {max_time: 24h, second_hand: [max_time]}
  dc-gpu-devel: {max_time: 2h, second_hand: [max_time]}
  dc-gpu-large: {}
defaults:
  resources:
    queue: dc-gpu
    cpus_per_task: 4
    gpus_per_node: 4
  # Every rank sees all of the job's GPUs, and picks one by its local rank.
  env:
    CUDA_VISIBLE_DEVICES: "{{ range(end=gpus_per_node | default(value=4)) | join(sep=',') }}"
