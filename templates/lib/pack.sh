# shellcheck shell=bash disable=SC2034,SC2153,SC2154 # the variables belong to job.sh
# The functions that a pack's job.sh calls. A pack is an allocation that runs the jobs in its file
# `queue`, and is itself a job: it has a claim, guards and a done file.

source "$JOBGEN_LIB/slots.sh"

# What jobgen.conf can say. What it leaves out of a node's size is found out here.
jobgen_node_cpus=
jobgen_node_gpus=
jobgen_node_memory_mib=
jobgen_max_steps=100 # how many jobs may have a launcher at once
jobgen_max_running=  # how many jobs may run at once
jobgen_is_here=      # whether the allocation is the user's own

# Runs the jobs. Those that are left wait for a later allocation.
jobgen_run_pack() {
    jobgen_begin_stage jobs
    set +e
    cd "$JOBGEN_JOB_DIR" || exit
    jobgen_measure_pack
    [[ -z $jobgen_is_requeued && $JOBGEN_ATTEMPT == 1 ]] || jobgen_end_orphans
    rm -rf tickets && mkdir -p tickets/{launched,workers} || exit
    jobgen_read_clock
    jobgen_note "command_start=$jobgen_now"
    jobgen_run_engine
    jobgen_read_clock
    jobgen_note "command_end=$jobgen_now"
}

# Runs the jobs that have a launcher, and then the others. Another engine replaces this.
jobgen_run_engine() {
    if grep -q ' launched ' queue; then
        jobgen_fill_slots launched &
        jobgen_await_part
    fi
    if grep -q ' workers ' queue; then
        jobgen_launch_on_nodes "$JOBGEN_JOB_DIR/workers.sh"
        jobgen_await_part
    fi
}

jobgen_await_part() {
    jobgen_command=$!
    jobgen_wait "$jobgen_command" || jobgen_fail "the pack's workers ended with $?"
    jobgen_command=
}

# Exports what the slots on all nodes must know.
jobgen_measure_pack() {
    local cores
    jobgen_measure_nodes
    if [[ -z $jobgen_node_cpus ]]; then
        cores=$(jobgen_list_cores | wc -l)
        jobgen_node_cpus=$cores
    fi
    : "${jobgen_node_memory_mib:=$(($(grep -oPm1 '^MemTotal: *\K\d+' /proc/meminfo) * 9 / 10240))}"
    if [[ -z $jobgen_node_gpus ]]; then
        jobgen_list_gpus
        jobgen_node_gpus=${#jobgen_gpus[@]}
    fi
    [[ -z $jobgen_time_limit_s ]] ||
        : "${jobgen_time_limit_at:=$((${jobgen_start_time%.*} + jobgen_time_limit_s))}"
    export JOBGEN_PACK_SETTINGS="pack=${JOBGEN_JOB_DIR##*/}/nodes.$JOBGEN_ATTEMPT"
    local name
    for name in id cluster time_limit_at node_cpus node_gpus node_memory_mib \
        max_steps max_running is_here; do
        name=jobgen_$name
        JOBGEN_PACK_SETTINGS+=" ${name#jobgen_}=${!name}"
    done
}

# Writes the done files of the jobs that an earlier start of this pack has left without one.
jobgen_end_orphans() {
    local job jobgen_attempt
    while read -r job jobgen_attempt _; do
        jobgen_pass_retried_attempts "../../jobs/$job"
        [[ ! -e ../../jobs/$job/started.$jobgen_attempt ]] ||
            jobgen_end_for "$job" 1 cause=node_failure
    done <queue
}

jobgen_has_jobs_left() {
    local job jobgen_attempt
    while read -r job jobgen_attempt _; do
        jobgen_pass_retried_attempts "$JOBGEN_JOB_DIR/../../jobs/$job"
        [[ -e $JOBGEN_JOB_DIR/../../jobs/$job/started.$jobgen_attempt ]] || return 0
    done < <(tac "$JOBGEN_JOB_DIR/queue")
    return 1
}

# A pack goes on only if this start has run a job, so it cannot go on for ever.
jobgen_decide_on_retry() {
    if [[ -n $jobgen_may_go_on && -e $JOBGEN_JOB_DIR/tickets/used ]] && jobgen_has_jobs_left &&
        { jobgen_has_timed_out || [[ -z $jobgen_signal ]]; } && jobgen_can_go_on; then
        jobgen_goes_on=1
        jobgen_note goes_on=1
    fi
    [[ -n $jobgen_signal ]] || rm -rf "$JOBGEN_JOB_DIR/tickets"
}

# A pack that fails before any job has started is the failure of them all.
jobgen_pass_on() {
    local job
    if [[ -n $jobgen_goes_on ]]; then
        jobgen_go_on
    elif ((jobgen_exit_status)) && [[ -z $jobgen_signal && ! -e $JOBGEN_JOB_DIR/used ]]; then
        source "$JOBGEN_LIB/notify.sh"
        cd "$JOBGEN_JOB_DIR/../.." && [[ -e notify/open ]] || return 0
        while read -r job _; do jobgen_strike_off_failure "$job"; done <"$JOBGEN_JOB_DIR/queue"
        jobgen_notify_if_ended
    fi
}

# The guards run beside the first job's `files`, unless the jobs have a `workdir`.
jobgen_work_beside_first_job() {
    local job
    read -r job _ <queue
    cd "../../jobs/$job" || exit
}
