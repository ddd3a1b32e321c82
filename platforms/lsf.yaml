description: Any LSF cluster with Open MPI, with no limits known
scheduler: lsf
# Left to itself, Open MPI would pin each rank of a small job, with all of its threads, to one core.
launcher: "{% if tasks > 1 %}mpirun --bind-to none -n {{ tasks }}{% if tasks_per_node %} -npernode {{ tasks_per_node }}{% endif %}{% endif %}"
node_launcher: blaunch -n -u "$JOBGEN_HOSTFILE"
