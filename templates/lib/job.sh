# shellcheck shell=bash disable=SC2034 # the other files read these settings
# The functions that a job's job.sh calls. It loads them with: source job.sh SCHEDULER
#
# This file has a job's start and its hooks. schedulers/SCHEDULER.sh is read last, and replaces
# those of the defaults below that do not suit that scheduler.

# A job that a slot of a pack has forked has the library already.
[[ -z ${jobgen_is_forked-} ]] || return 0

[[ -n ${JOBGEN_PACK-} && $JOBGEN_LIB -ef ${BASH_SOURCE[0]%/*} ]] ||
    JOBGEN_LIB=$(CDPATH='' cd "${BASH_SOURCE[0]%/*}" && pwd)
export JOBGEN_LIB JOBGEN_JOB_DIR=$PWD

# The settings, which job.sh gives to jobgen_start as NAME=VALUE
jobgen_rendered=          # the time of the render, which tells a run from a later one at its path
jobgen_launch=once        # what starts the ranks: once, loop, workers, srun or other
jobgen_exit_codes=0       # the statuses of the command that count as success, with commas between
jobgen_grace_s=30         # how long another job's done file may take to show on this node
jobgen_hook_timeout_s=600 # how long the job waits for setup, and again for reset

# What a scheduler's file says about it
jobgen_id=                     # the scheduler's id for this job; empty outside a job
jobgen_cluster=                # its cluster's name, if several can share a file system
jobgen_time_limit_at=          # when the job will be stopped, if the scheduler tells
jobgen_how_to_submit=          # advice for someone who runs job.sh outside a job
jobgen_signals=(TERM INT HUP)  # the signals that end a job
jobgen_can_requeue=1           # whether a job can start again under the same id
jobgen_writes_own_logs=1       # whether the job, and not the scheduler, opens job.out and job.err
jobgen_needs_job_env=1         # whether other nodes get the environment only through job.env

jobgen_is_packed= # packed.sh sets it

jobgen_list_hosts() { uname -n; } # prints the job's nodes; a node may come more than once
jobgen_prepare() { :; }           # runs just before the job's environment is set up
jobgen_note_signal() { :; }       # runs with the name of the signal that ends the job
jobgen_ask_for_mail() { false; }  # has the scheduler mail an address, with a subject, at the end

source "$JOBGEN_LIB/clock.sh"
source "$JOBGEN_LIB/claim.sh"
source "$JOBGEN_LIB/retries.sh"
source "$JOBGEN_LIB/ending.sh"
source "$JOBGEN_LIB/hooks.sh"
source "$JOBGEN_LIB/nodes.sh"
source "$JOBGEN_LIB/command.sh"

# Reading the library is much of what a short job costs, so these parts are read when first called.
jobgen_load_on_call() { # FILE FUNCTION...
    local name
    for name in "${@:2}"; do
        eval "$name() { source \"\$JOBGEN_LIB/$1\" && $name \"\$@\"; }"
    done
}
jobgen_load_on_call needs.sh jobgen_{needs,list_succeeded,skip_if_exists,note_if_missing}
jobgen_load_on_call environment.sh jobgen_{find_module_command,activate_conda,activate_venv}
jobgen_load_on_call metric-files.sh jobgen_watch_metric_files
jobgen_load_on_call guards.sh jobgen_start_guards
jobgen_load_on_call checks.sh jobgen_{require,forbid}
# Until then these have nothing to do.
jobgen_note_metric_files_at_start() { :; }
jobgen_note_metric_files_at_end() { :; }
jobgen_release_nodes() { :; }
jobgen_await_reset() { :; }

# Claims this attempt, and sees to it that done.N is written however the job ends.
jobgen_start() { # NAME=VALUE...
    set -eo pipefail
    local setting
    for setting; do declare -g "jobgen_$setting"; done
    if [[ -z $jobgen_id ]]; then
        echo "$jobgen_how_to_submit" >&2
        exit 2
    fi
    [[ -z $jobgen_is_packed ]] || jobgen_enter_pack
    # These would be another job's: an array's, or that of a job which has submitted this one.
    unset JOBGEN_ARRAY_ID JOBGEN_NODE JOBGEN_NODE_RANK JOBGEN_EXPORTED
    export JOBGEN_RENDERED=$jobgen_rendered

    jobgen_claim
    [[ -z $jobgen_writes_own_logs ]] || exec >>job.out 2>>job.err
    jobgen_catch_every_ending
    jobgen_write_host_file
    jobgen_prepare
    jobgen_prepare_launcher
    jobgen_watch_sourcing "${BASH_SOURCE[*]:1}"
}

jobgen_write_host_file() {
    export JOBGEN_HOSTFILE=$JOBGEN_JOB_DIR/job.hosts
    ((${#jobgen_hosts[@]})) || jobgen_find_hosts
    printf '%s\n' "${jobgen_hosts[@]}" >"$JOBGEN_HOSTFILE"
    export JOBGEN_HEAD_NODE=${jobgen_hosts[0]:?}
    jobgen_note "hosts=${#jobgen_hosts[@]}"
}

jobgen_hosts=()
jobgen_find_hosts() {
    local host hosts
    local -A is_listed=()
    hosts=$(jobgen_list_hosts)
    while read -r host; do
        [[ -n $host && -z ${is_listed[$host]} ]] || continue
        is_listed[$host]=1
        jobgen_hosts+=("$host")
    done <<<"$hosts"
}

# Makes FOLDER the place where the hooks and the command run.
jobgen_work_in() { # FOLDER
    jobgen_reset_shell_options
    mkdir -p "$1"
    cd "$1"
    jobgen_note "workdir=$PWD"
}

# The lines that follow run in the job's own shell, so what they export stays set.
jobgen_begin_before() {
    jobgen_begin_stage before
    jobgen_workdir=$PWD
}

# Each `after` hook follows as a subshell in the background, and jobgen_wait waits for it.
jobgen_begin_after() {
    jobgen_begin_stage after
}

# A job succeeds only if it gets here, and not through an `exit 0` in a hook.
jobgen_end() {
    jobgen_begin_stage finished
}

# shellcheck source=/dev/null
source "$JOBGEN_LIB/schedulers/$1.sh"
# shellcheck disable=SC2034 # the other files read it
jobgen_scheduler=$1
[[ -z ${JOBGEN_PACK-} ]] || source "$JOBGEN_LIB/packed.sh"
