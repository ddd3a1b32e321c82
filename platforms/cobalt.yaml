description: Any Cobalt cluster with Open MPI, with no limits known
scheduler: cobalt
# Without the host file, Open MPI does not know Cobalt's nodes.
# Left to itself, it would pin each rank of a small job, with all of its threads, to one core.
launcher: >-
  {% if tasks > 1 %}mpirun --bind-to none -hostfile "$COBALT_NODEFILE" -n {{ tasks }}
  {%- if tasks_per_node %} -npernode {{ tasks_per_node }}{% endif %}{% endif %}
node_launcher: mpirun -hostfile "$JOBGEN_HOSTFILE" -npernode 1 --bind-to none
