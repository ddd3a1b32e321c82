# Facts: ALCF's ThetaGPU pages, removed in March 2024, and BruceRayWilsonAtANL/habana-unet-power.
# On Theta's login nodes, `module load cobalt/cobalt-gpu` first: without it qsub, qstat and qdel reach the KNL machine.
description: ThetaGPU at Argonne, 24 nodes of 8 NVIDIA A100; retired, see sophia and polaris
extends: cobalt
arch: x86_64
accelerator: nvidia
power: [nvidia-smi]
cpus_per_node: 128
gpus_per_node: 8
memory_per_node: 1T
max_nodes: 24
min_time: 5m
max_time: 12h
queues:
  full-node: {max_queued: 20}
  bigmem: {max_nodes: 2, memory_per_node: 2T, max_queued: 2}
  # Another ALCF page gives 12 hours and two GPUs.
  single-gpu: {counts_gpus: true, max_nodes: 1, gpus_per_node: 1, max_time: 1h, max_queued: 1, second_hand: [gpus_per_node, max_time]}
requires: [account]
defaults:
  resources:
    nodes: 1
    time: 1h
    queue: full-node
  directives:
    cobalt: ["--attrs filesystems=home,grand,eagle", "--attrs enable_ssh=1"]
  modules: [conda/pytorch]
  conda: base
