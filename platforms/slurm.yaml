description: Any Slurm cluster, with no limits known
scheduler: slurm
# Slurm 22.05 and 23.02 do not pass --cpus-per-task on from sbatch to srun.
launcher: "srun{% if cpus_per_task %} --cpus-per-task={{ cpus_per_task }}{% endif %}"
