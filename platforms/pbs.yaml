description: Any PBS cluster with Open MPI, with no limits known
scheduler: pbs
# Not every build of Open MPI asks PBS for the nodes.
# Left to itself, it would pin each rank of a small job, with all of its threads, to one core.
launcher: >-
  {% if tasks > 1 %}mpirun --bind-to none -hostfile "$PBS_NODEFILE" -n {{ tasks }}
  {%- if tasks_per_node %} -npernode {{ tasks_per_node }}{% endif %}{% endif %}
node_launcher: mpirun -hostfile "$JOBGEN_HOSTFILE" -npernode 1 --bind-to none
