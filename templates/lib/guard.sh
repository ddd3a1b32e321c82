# shellcheck shell=bash
# The functions that a job's guard.sh calls on one node. guards.sh is the other side.

# shellcheck source=job-env.sh
[[ -n $JOBGEN_LIB ]] || source "${BASH_SOURCE[0]%/*}/job-env.sh"
source "$JOBGEN_LIB/node-name.sh"
source "$JOBGEN_LIB/pause.sh"
source "$JOBGEN_LIB/replaced.sh"

jobgen_nodes=$JOBGEN_JOB_DIR/nodes.$JOBGEN_ATTEMPT
mapfile -t jobgen_hosts <"$JOBGEN_HOSTFILE"
jobgen_is_signalled=
jobgen_is_under_launcher=
jobgen_setup_status=
jobgen_sampler= # the process that samples in a loop
jobgen_has_reset=
jobgen_missing_since= # when the file with the job's order was first found missing

# From here on a signal only ends the waiting, so that every way out leads through the reset.
jobgen_begin_guard() {
    if [[ -z $JOBGEN_NODE ]]; then
        jobgen_is_under_launcher=1
        jobgen_take_a_node "$jobgen_nodes"
    fi
    export JOBGEN_NODE JOBGEN_NODE_RANK
    trap 'jobgen_is_signalled=1' TERM INT HUP
    # These may be sent to every task, as a warning to the command or at the time limit.
    trap : USR1 USR2 ALRM PIPE
    report armed
}

jobgen_set_up() { # SCRIPT
    start setup "$1"
    await 2
    jobgen_setup_status=$?
}

jobgen_start_sampling() { # SCRIPT
    ((jobgen_setup_status == 0)) || return 0
    jobgen_monitor=$1
    start sampler timeout 30 "$jobgen_monitor" first
    await 0
    start sampler "$jobgen_monitor" loop
    jobgen_sampler=$!
}

# Tells job.sh that the command may start, and returns when the job is ending.
jobgen_await_end_of_job() {
    local +x interval=0.5
    # Many nodes look less often, to spare the file system.
    ((${#jobgen_hosts[@]} <= 16)) || interval=2
    if ((jobgen_setup_status == 0)); then report ready; else report failed "$jobgen_setup_status"; fi
    until is_released; do jobgen_pause "$interval"; done
    [[ -z $jobgen_sampler ]] || stop_sampling
    trap '' TERM INT HUP USR1 USR2 PIPE
}

jobgen_reset() { # SCRIPT
    jobgen_has_reset=1
    if [[ -z $jobgen_is_under_launcher ]]; then
        "$1" </dev/null
        report reset $?
        return
    fi
    # The reset gets a process group of its own, since mpirun follows TERM with KILL in a second.
    set -m
    ("$1" </dev/null; report reset $?) &
    set +m
    wait $!
}

jobgen_end_guard() {
    [[ -n $jobgen_has_reset ]] || report stopped
    [[ -z $jobgen_setup_status ]] || stop setup
    exit 0
}

report() { # STATE [STATUS]
    jobgen_is_replaced || echo "$*" >"$jobgen_nodes/$JOBGEN_NODE.state"
}

# If the run has been deleted, no order can come, and the nodes would be held for nothing. A
# file system that is only away for a moment is given time.
is_released() {
    local order
    [[ -z $jobgen_is_signalled ]] || return 0
    if [[ -e $jobgen_nodes/control ]]; then
        jobgen_missing_since=
        read -r order <"$jobgen_nodes/control" && [[ $order == stop ]]
    else
        ((SECONDS >= ${jobgen_missing_since:=$SECONDS} + 30))
    fi
}

# One more sample closes the command's window, unless the time is needed for the reset.
stop_sampling() {
    disown "$jobgen_sampler" 2>/dev/null
    kill -KILL -- "-$jobgen_sampler" 2>/dev/null
    [[ -n $jobgen_is_signalled ]] || { start sampler "$jobgen_monitor" last && await 5; }
    stop sampler
}

# The command gets a process group of its own and a mark in its environment, so that all that it
# starts can be stopped.
start() { # MARK COMMAND...
    set -m
    JOBGEN_GUARD_MARK=$1.$$.$JOBGEN_JOB_DIR "${@:2}" </dev/null &
    set +m
}

stop() { # MARK
    local process
    disown -a
    grep -lszxF "JOBGEN_GUARD_MARK=$1.$$.$JOBGEN_JOB_DIR" /proc/[0-9]*/environ |
        while IFS=/ read -r _ _ process _; do kill -KILL "$process"; done
} 2>/dev/null

# Waits for what was started last. Once the job is ending, that gets SECONDS more, or none after a
# signal.
await() { # SECONDS
    local process=$! rounds=$(($1 * 20))
    while kill -0 "$process"; do
        if [[ -n $jobgen_is_signalled ]] || { is_released && ((rounds-- == 0)); }; then
            kill -KILL -- "-$process"
        fi
        jobgen_pause 0.05
    done
    wait "$process"
} 2>/dev/null
