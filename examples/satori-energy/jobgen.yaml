# ResNet-50 with Horovod on 16 GPUs of MIT's Satori, and the energy that its four nodes draw.
# The platform tunes each node and restores it however the job ends: `jobgen platforms show satori`.
# Clone the benchmarks into hpms/ beside this file, or say where they are with --set benchmarks=DIR.
# Name your own environment under `conda`; `jobgen doctor` tries it.
name: satori-energy
platform: satori

resources:
  nodes: 4
  tasks_per_node: 4
  gpus_per_node: 4
  time: 1h

params:
  benchmarks: "{{ project_dir }}/hpms/tf_cnn_benchmarks"
  model: resnet50
  batch_size: 128
  num_batches: 1000

conda: {env: wmlce-1.6.2, root: /nobackup/users/$USER/anaconda3}
command: >-
  python {{ benchmarks }}/tf_cnn_benchmarks.py --model {{ model }} --batch_size {{ batch_size }}
  --variable_update=horovod --num_batches={{ num_batches }} --use_fp16

monitors: [power]               # each node's IPMI reading, every 3 s
metrics:
  images_per_sec: {pattern: 'total images/sec: {float}', reduce: mean}
  images_per_wh: {value: batch_size * num_batches * tasks / energy_wh}

variants:
  # With all four GPUs taken, a job without GPUs can still share a node, and add to its power.
  exclusive:
    resources: {exclusive: true}
