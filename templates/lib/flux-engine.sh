# shellcheck shell=bash disable=SC2034,SC2154 # the variables belong to job.sh and pack.sh
# `engine: flux`. workers.sh starts a broker on each node, flux-jobs.sh hands Flux the jobs, and
# flux-slot.sh runs each one where Flux has placed it.

jobgen_run_engine() {
    type -P flux >/dev/null ||
        jobgen_fail "flux is not on the PATH: add its module to \`modules\`, or remove \`engine\` from \`pack\`" 127
    if [[ -n $jobgen_is_in_flux ]]; then
        bash "$JOBGEN_LIB/flux-jobs.sh" "$jobgen_scheduler" &
    else
        jobgen_needs_pmi=1
        jobgen_launch_on_nodes "$JOBGEN_JOB_DIR/workers.sh"
    fi
    local +x status=0
    jobgen_command=$!
    jobgen_wait "$jobgen_command" || status=$?
    jobgen_command=
    [[ ! -s tickets/failure ]] || jobgen_fail "$(head -n 1 tickets/failure)"
    ((status == 0)) || jobgen_fail "the pack's Flux ended with $status"
}
