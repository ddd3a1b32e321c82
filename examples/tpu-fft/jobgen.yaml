# Times a 3D FFT that is spread over a whole TPU, after FlowPM's benchmark, and captures a profile while it runs.
# Set `bucket`, and then: jobgen run. Project and zone are gcloud's own. `jobgen collect` prints how to view the trace.
name: tpu-fft
platform: cloud-tpu

tpu:
  type: v3-32 # created for the run, and deleted after it
  version: tpu-ubuntu2204-base
  # bucket: gs://my-bucket

resources:
  time: 20m
params:
  cube_size: [512, 1024]

files: [fft.py]
setup: python3 -m pip install --quiet --user 'jax[tpu]' cloud-tpu-profiler tensorflow-cpu
command: python3 fft.py --cube-size {{ cube_size }}

# The program runs until the profile is taken.
profiler: {name: tpu, delay: 90s, duration: 10s, attempts: 10, stop: true}

metrics:
  fft_ms: {pattern: 'FFT and inverse: {float} ms', reduce: mean, unit: ms}

variants:
  # A TPU that you have already, which jobgen never deletes
  existing: {tpu: {name: flowpm, type: null, version: null}}
  spot: {tpu: {spot: true, queued: 2h}, retries: {max: 3, after: [preempted]}}
