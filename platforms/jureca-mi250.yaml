description: JURECA-DC at Jülich, 2 nodes of 4 AMD MI250, seen as 8 GPUs
extends: jureca
accelerator: amd
power: [rocm-smi]
cpus_per_node: 48
gpus_per_node: 8
memory_per_node: 512G
max_nodes: 2
queues:
  dc-mi200: {}
defaults:
  resources:
    queue: dc-mi200
    cpus_per_task: 4
    # CARAML asks for no GPUs here. If Slurm refuses the request, set this to null.
    gpus_per_node: 8
  # Every rank sees all of the job's GPUs, and picks one by its local rank.
  env:
    ROCR_VISIBLE_DEVICES: "{{ range(end=gpus_per_node | default(value=8)) | join(sep=',') }}"
  # The devices are in /dev anyway, and --rocm would lay the host's libraries over the image's own ROCm.
  container: {gpu: none}
