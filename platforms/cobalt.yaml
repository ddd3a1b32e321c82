description: Any Cobalt cluster with Open MPI, with no limits known
scheduler: cobalt
# Without the host file, Open MPI does not know Cobalt's nodes.
launcher: >-
  {% if tasks > 1 %}mpirun -hostfile "$COBALT_NODEFILE" -n {{ tasks }}
  {%- if tasks_per_node %} -npernode {{ tasks_per_node }}{% endif %}{% endif %}
node_launcher: mpirun -hostfile "$JOBGEN_HOSTFILE" -npernode 1 --bind-to none
