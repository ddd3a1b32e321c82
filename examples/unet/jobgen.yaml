# A UNet's training time and energy, on Gaudi and on A100. Put this file in a clone of
# BruceRayWilsonAtANL/habana-unet-power, beside unet_bench/. It needs scikit-image on both machines.
#   jobgen run -p habana                        # from a laptop, add --host HOST --remote-dir CLONE_THERE
#   jobgen run -p thetagpu -A my-project        # --variant full-node for two hours on a whole node
#   jobgen collect RUN RUN                      # one table of both
name: unet
platform: habana

resources:
  time: 1h

params:
  image_size: [64, 128, 256]
  batch_size: 64
  epochs: 25

workdir: unet_bench
launcher: none
# The program writes logs and weights into its own folder, so each job gives them names of its own.
command: >-
  python unet.py --run-name {{ run_dir | basename }}-{{ job_id }} --weights-file {{ run_dir | basename }}-{{ job_id }}.pt
  --image-size {{ image_size }} --batch-size {{ batch_size }} --epochs {{ epochs }}
  {% if platform.accelerator == "habana" %}--hpu --use_lazy_mode{% endif %}

outputs: ["**/{{ run_dir | basename }}-{{ job_id }}.*"]
monitors: [power]
metrics:
  train_time: {pattern: 'total_train_time = {float}', unit: s}
  eval_time: {pattern: 'total_eval_time = {float}', unit: s}
  best_dsc: {pattern: 'Best validation mean DSC: {float}'}
  wh_per_epoch: {value: energy_wh / epochs}

per_platform:
  habana:
    venv: ~/venv
    env:
      PYTHON: $VIRTUAL_ENV/bin/python
      PYTHONPATH: "{{ project_dir }}/Model-References"
  thetagpu:
    resources: {queue: single-gpu, gpus_per_node: 1}

variants:
  full-node:
    resources: {queue: full-node, gpus_per_node: null, time: 2h, exclusive: true}
