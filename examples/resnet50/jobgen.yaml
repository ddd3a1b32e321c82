# The ResNet-50 benchmark of FZJ-JSC/CARAML, on the six JURECA systems and JEDI. Put this file in CARAML's
# resnet50 folder, beside get_tensorflow_container.sh.
# The first run clones the benchmark and pulls the image; later ones find them there.
#   jobgen run -p jureca-a100 -A my-project --variant synthetic     # or --set data_dir=/path/to/imagenet
name: resnet50
platform: jureca-a100

resources:                      # the queue, threads and GPUs come from the platform
  nodes: 1
  tasks_per_node: {from: 1, to: "{{ platform.gpus_per_node }}"}
  time: 20m
  exclusive: true               # power is measured for whole nodes

params:
  global_batch_size: [16, 32, 64, 128, 256, 512, 1024, 2048, 4096]
  total_devices: "{{ tasks }}"
  batch_size_per_device: "{{ global_batch_size // total_devices }}"
  tf_model: resnet50_v2
  data_dir: "{{ project_dir }}/imagenet"
  dataset: ImageNet
  system_name: "{{ platform.name | replace(from='jureca-', to='') | upper }}"
  system_version: "2024.01"
  repository: https://github.com/chelseajohn/tf_cnn_benchmarks.git
  source_dir: "{{ project_dir }}/benchmarks"
  image: "ngc2301_tf115_cuda1201_nccl2165_py38{% if platform.arch == 'aarch64' %}_arm{% endif %}.sif"
  packages: "nvidia_{% if platform.arch == 'aarch64' %}arm{% else %}x86{% endif %}_tensorflow_packages/lib/python3.8"
where: global_batch_size % total_devices == 0

env:
  ACCELERATOR: "{{ system_name }}"
  BENCH_DIR: "{{ project_dir }}"

steps:
  clone:
    once: true
    login: true                 # compute nodes cannot reach the internet
    creates: "{{ source_dir }}"
    command: |                  # moved into place when whole, so that no later run takes half a clone for one
      rm -rf clone
      git clone -b master --recursive {{ repository }} clone
      mv -T clone {{ source_dir }}

  pull:
    once: true
    creates: ../containers/{{ image }}
    resources: {nodes: 1, tasks_per_node: 1, cpus_per_task: 4, time: 1h20m, exclusive: null}
    command: bash {{ project_dir }}/get_tensorflow_container.sh

  execute:
    needs: [clone, pull]
    container: {image: "../containers/{{ image }}", bind: ["{{ data_dir }}"]}
    env:
      PYTHONPATH: "{{ project_dir }}/{{ packages }}/site-packages:$PYTHONPATH"
      DATASETS_DIR: "{{ data_dir }}"
    command: >-
      python {{ source_dir }}/scripts/tf_cnn_benchmarks/tf_cnn_benchmarks.py
      --num_gpus 1 --model {{ tf_model }} --batch_size {{ batch_size_per_device }}
      {% if data_dir %}--data_dir={{ data_dir }} {% endif %}--variable_update horovod --use_fp16=True
    monitors: [power]
    metrics:
      images_per_sec: {pattern: 'total images/sec: {float}', reduce: mean}
    outputs: ["*_power.*.csv"]  # the benchmark's own readings; `jobgen energy` counts each device in them once

per_platform:
  # CARAML pulls on four of the systems. The others use the same images, which their login nodes can fetch.
  jedi:
    resources: {nodes: [1, 2]}
    steps: {pull: {login: true, env: {ACCELERATOR: GH200}}}
  jureca-a100:
    resources: {nodes: [1, 2]}
    steps: {pull: {login: true, env: {ACCELERATOR: H100}}}
  jureca-waih100:
    steps: {pull: {login: true, env: {ACCELERATOR: H100}}}
  jureca-mi250:
    resources: {nodes: [1, 2]}
    params: {image: amd_tf27_rocm50_py39-dev.sif, packages: amd_tensorflow_packages/lib/python3.9}
    env: {TF_XLA_FLAGS: --tf_xla_auto_jit=2}
  jureca-gc200:                 # one process drives all the IPUs
    resources: {tasks_per_node: 1, time: 1h20m}
    params:
      replicas: [1, 2, 3, 4]
      total_devices: "{{ replicas }}"
      ipu_mbs: "{{ [batch_size_per_device, 16] | min }}"
      tf_model: resnet50_mlperf_pod4_bs20
      repository: https://github.com/chelseajohn/examples.git
      source_dir: "{{ project_dir }}/graphcore_benchmarks"
      image: ipu_tf263_poplar310_py38.sif
      packages: ipu_tensorflow_packages/lib/python3.8
    steps:
      execute:
        env:
          POPLAR_LOG_LEVEL: INFO
          POPART_LOG_LEVEL: INFO
          TF_POPLAR_FLAGS: --executable_cache_path={{ project_dir }}/ipu_cache
        command: >-
          python3 {{ source_dir }}/vision/cnns/tensorflow2/train.py
          {% if data_dir %}--dataset-path={{ data_dir }}{% else %}--synthetic-data=ipu{% endif %}
          --config={{ tf_model }} --validation=false --mlperf-logging --num-replicas={{ replicas }} --num-epochs=1
          --global-batch-size={{ global_batch_size }} --micro-batch-size={{ ipu_mbs }}
          --dbn-replica-group-size={{ replicas }}
        # The program can abort after it has printed its result.
        success: {exit_codes: [0, 134], require: ['throughput: {float}']}
        metrics:
          images_per_sec: {pattern: 'throughput: {float}'}
          gas: {pattern: 'gradient accumulation {int}'}
          mbs_per_exec: {pattern: 'micro_batches_per_execution = {int}'}
          compilation_time: {pattern: 'Compilation Time {float}', unit: s}

variants:
  synthetic:
    params: {data_dir: "", dataset: ImageNet(synthetic)}
    steps: {execute: {env: {DATASETS_DIR: null}}}
  container:                    # only pulls
    steps: {clone: null, execute: null}
