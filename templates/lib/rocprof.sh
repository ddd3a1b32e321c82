#!/bin/bash
# rocprof.sh rocprof OPTION... -- COMMAND...
#
# rocprof splits and evaluates its arguments again, so the command goes past it in a variable.

jobgen_profiler=()
while [[ $# != 0 && $1 != -- ]]; do
    jobgen_profiler+=("$1")
    shift
done
JOBGEN_COMMAND=$(printf '%q ' "${@:2}") exec "${jobgen_profiler[@]}" eval "\$JOBGEN_COMMAND"
