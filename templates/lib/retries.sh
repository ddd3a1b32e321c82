# shellcheck shell=bash disable=SC2153 # claim.sh sets JOBGEN_ATTEMPT
# `retries` with no jobgen running: a job that has failed says in done.N that it goes on, and has
# itself started again as attempt N+1.

# What jobgen.conf can say
jobgen_last_attempt=0 # the highest that `retries` allows
jobgen_retry_after=   # the causes that earn a new attempt, with commas between
jobgen_may_go_on=     # whether the job is to begin that by itself

jobgen_cause= # of the job's failure
jobgen_goes_on=

# What a scheduler's file may replace
jobgen_has_timed_out() { false; } # whether the job is being stopped for its time limit
jobgen_can_go_on() { false; }     # before the done file: arranges a new start, or checks for one
jobgen_go_on() { :; }             # after the done file: does the rest

jobgen_decide_on_retry() {
    ((jobgen_exit_status && JOBGEN_ATTEMPT < jobgen_last_attempt)) &&
        [[ -n $jobgen_may_go_on ]] || return 0
    jobgen_find_cause
    [[ ,$jobgen_retry_after, == *,$jobgen_cause,* ]] && jobgen_can_go_on || return 0
    jobgen_goes_on=1
    jobgen_note "cause=$jobgen_cause" goes_on=1
}

# Whether jobgen may yet give another attempt to this job, which has failed and does not go on.
jobgen_may_be_retried() {
    ((JOBGEN_ATTEMPT < jobgen_last_attempt)) || return 1
    [[ -n $jobgen_cause ]] || jobgen_find_cause
    [[ $jobgen_cause == unknown || ,$jobgen_retry_after, == *,$jobgen_cause,* ]]
}

jobgen_find_cause() {
    if jobgen_has_timed_out; then
        jobgen_cause=timeout
    elif [[ -n $jobgen_signal ]]; then
        # Only the scheduler can tell a cancel from a pre-emption or a node's failure.
        jobgen_cause=unknown
    elif [[ $jobgen_stage == needs ]]; then
        jobgen_cause=skipped
    elif [[ -n $jobgen_was_warned ]]; then
        jobgen_cause=timeout
    else
        jobgen_cause=failed
    fi
}

# Raises jobgen_attempt past the attempts that have asked for another.
jobgen_pass_retried_attempts() { # the job's folder
    local facts
    while [[ -e $1/done.$jobgen_attempt ]]; do
        IFS= read -rd '' facts <"$1/done.$jobgen_attempt" || true
        [[ $facts == *$'\ngoes_on=1\n'* ]] || break
        jobgen_attempt=$((jobgen_attempt + 1))
    done
}
