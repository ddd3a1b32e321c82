description: Any LSF cluster with Open MPI, with no limits known
scheduler: lsf
launcher: "{% if tasks > 1 %}mpirun -n {{ tasks }}{% if tasks_per_node %} -npernode {{ tasks_per_node }}{% endif %}{% endif %}"
node_launcher: blaunch -n -u "$JOBGEN_HOSTFILE"
