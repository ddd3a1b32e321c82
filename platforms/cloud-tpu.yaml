# The job file, or a file of this name laid over this one, says which TPU: `tpu: {name: …}` or `tpu: {type: …}`.
description: A Google Cloud TPU VM, through gcloud
scheduler: tpu
arch: x86_64
accelerator: tpu
# Results arrive whole or not at all, so there is no slow file system to wait for.
grace: 5s
