# Facts: the ResNet-50 benchmark of FZJ-JSC/CARAML (commit 59cba3e), and JSC's JURECA documentation.
description: What the JURECA-DC systems at Jülich share
abstract: true
extends: slurm
arch: x86_64
requires: [account]
launcher: "srun --cpu-bind=none,v{% if cpus_per_task %} --cpus-per-task={{ cpus_per_task }}{% endif %}"
defaults:
  resources:
    nodes: 1
    time: 20m
  env:
    PMIX_SECURITY_MODE: native
  before: |
    # JURECA starts MPI ranks as `srun --mpi=pspmix` does. Without that plug-in srun would start nothing at all.
    if [[ $(srun --mpi=list 2>&1) == *pspmix* ]]; then
        export SLURM_MPI_TYPE=pspmix
    else
        echo "This Slurm has no pspmix plug-in, so its default MPI type applies." >&2
    fi
