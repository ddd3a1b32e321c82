# shellcheck shell=bash
# The command. job.sh starts it in the background, so that a signal is handled at once, between
# jobgen_begin_command and jobgen_await_command.

jobgen_command= # its process, while it runs
jobgen_warning= # the signal that warns it of the time limit
jobgen_was_warned=
jobgen_tracks_exports=
declare -A jobgen_inherited=() # the NAME=VALUE entries of the environment at the start

jobgen_prepare_launcher() {
    [[ $jobgen_launch == srun ]] || return 0
    # srun passes the environment on, even if sbatch did not.
    export SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=ALL
    # Otherwise one dead rank leaves the others waiting until the time limit.
    [[ $jobgen_exit_codes != 0 ]] || export SLURM_KILL_BAD_EXIT=1
}

# Sets the time at which warn.sh sends SIGNAL to the command.
jobgen_warn_before_limit() { # SIGNAL SECONDS
    jobgen_warning=$1
    [[ -n $jobgen_time_limit_s ]] || jobgen_fail 'jobgen.conf has lost its time_limit_s'
    : "${jobgen_time_limit_at:=$((${jobgen_start_time%.*} + jobgen_time_limit_s))}"
    export JOBGEN_WARN_AT=$((jobgen_time_limit_at - $2))
}

jobgen_note_warning() {
    [[ -n $jobgen_warning ]] && (($(date +%s) >= JOBGEN_WARN_AT)) || return 0
    jobgen_was_warned=1
    jobgen_note "warned=$jobgen_warning"
}

# Docker and Podman get only the variables that the job sets after this call.
jobgen_track_exports() {
    local entry
    while IFS= read -rd '' entry; do jobgen_inherited[$entry]=1; done < <(env -0)
    jobgen_tracks_exports=1
}

jobgen_list_exports() {
    local entry
    export JOBGEN_EXPORTED=
    while IFS= read -rd '' entry; do
        [[ -n ${jobgen_inherited[$entry]} ]] || JOBGEN_EXPORTED+="${entry%%=*} "
    done < <(env -0)
}

jobgen_begin_command() {
    jobgen_stop_tracing
    jobgen_reset_shell_options
    [[ $jobgen_stage != before ]] || cd "$jobgen_workdir"
    [[ $jobgen_stage == environment ]] || jobgen_note_metric_files_at_start || true
    if [[ -n $JOBGEN_INTEL_FLAT ]]; then
        source "$JOBGEN_LIB/intel.sh"
        jobgen_mask_intel_tiles
    fi
    [[ -z $jobgen_tracks_exports ]] || jobgen_list_exports
    [[ $jobgen_launch != other || -z $jobgen_needs_job_env ]] || jobgen_write_job_env
    if [[ $jobgen_launch == srun ]]; then
        jobgen_log_size=$(wc -c <"$JOBGEN_JOB_DIR/job.err") || jobgen_log_size=0
    fi
    if [[ -n $jobgen_warning ]]; then
        # Each rank says here that it has ended.
        rm -rf "$JOBGEN_JOB_DIR/ranks.$JOBGEN_ATTEMPT"
        mkdir "$JOBGEN_JOB_DIR/ranks.$JOBGEN_ATTEMPT"
    fi
    jobgen_isolate_command
    jobgen_begin_stage command
    jobgen_read_clock
    jobgen_note "command_start=$jobgen_now"
}

# A scheduler finds all of a job's processes by itself. A host without one replaces this.
jobgen_isolate_command() { :; }

# For use with &, which would leave INT and QUIT ignored in all that the command starts.
jobgen_exec() { # COMMAND...
    builtin trap - INT QUIT
    exec "$@"
}

# Starts COUNT ranks on this host, and stops all of them when one fails.
jobgen_start_ranks() { # COUNT COMMAND...
    local +x rank status result=0
    for ((rank = 0; rank < $1; rank++)); do
        read -r status || return 1
        if ! jobgen_is_success "$status"; then
            builtin trap '' TERM
            kill -- "-$BASHPID" 2>/dev/null || true
            return "$status"
        fi
        ((status == 0)) || result=$status
    done < <(for ((rank = 0; rank < $1; rank++)); do
        (set +e; JOBGEN_RANK=$rank "${@:2}" >>"$JOBGEN_JOB_DIR/job.out"; echo $?) &
    done)
    return "$result"
}

jobgen_is_success() { # STATUS
    [[ ,$jobgen_exit_codes, == *,$1,* ]]
}

# Waits for the process that was started last, and ends the job if that fails.
jobgen_await_command() {
    jobgen_follow_command
    jobgen_collect_status
    jobgen_judge_command
}

jobgen_follow_command() {
    jobgen_stop_tracing
    jobgen_command=$!
    set +m
}

jobgen_collect_status() {
    jobgen_status=0
    jobgen_wait "$jobgen_command" || jobgen_status=$?
    jobgen_command=
    if jobgen_is_replaced; then exit 1; fi
    jobgen_note_warning
}

jobgen_judge_command() {
    if [[ $jobgen_launch == srun && $jobgen_exit_codes == 0 && $jobgen_status != 0 ]]; then
        jobgen_find_first_failed_rank
    fi
    jobgen_read_clock
    jobgen_note "command_end=$jobgen_now" "command_status=$jobgen_status"
    if jobgen_may_be_stopping; then
        sleep 5 &
        jobgen_wait $!
    fi
    [[ -z $jobgen_warning ]] || rm -rf "$JOBGEN_JOB_DIR/ranks.$JOBGEN_ATTEMPT" || true
    jobgen_is_success "$jobgen_status" || exit "$jobgen_status"
}

# srun gives the highest status, often that of a rank which it has killed. Its log tells which rank
# failed first.
jobgen_find_first_failed_rank() {
    local first
    first=$(tail -c "+$((jobgen_log_size + 1))" "$JOBGEN_JOB_DIR/job.err" |
        grep -aom1 'srun: error: [^ ]*: task.*') || true
    case $first in
        *': Exited with exit code '*) jobgen_status=${first##* } ;;
        ?*) jobgen_note "reason=${first#srun: error: }" ;;
    esac
}

# A scheduler signals a job's processes one by one. So the command's end, even a clean one, may be its
# answer to a signal that is still on its way to job.sh. If job.sh went on, the signal could kill the
# programs that request its retry or send its notice.
jobgen_may_be_stopping() {
    jobgen_pack_may_be_stopping && return
    local +x notice='(STEP|JOB) .* CANCELLED AT'
    # A rank that fails has its step cancelled too, and then no signal follows.
    ((jobgen_status == 0)) || notice='JOB .* CANCELLED AT|CANCELLED AT .* TIME LIMIT'
    # Slurm tells of it in the log first, which for a packed job without srun is the pack's.
    [[ $jobgen_launch == srun || $jobgen_scheduler == slurm && -z $jobgen_is_packed ]] &&
        grep -aqE "$notice" <(tail -c 4096 "$JOBGEN_JOB_DIR/job.err")
}

jobgen_pack_may_be_stopping() { false; } # packed.sh replaces it

# A command that still runs when the job ends gets the rest of the kill grace to end by itself.
jobgen_end_command() {
    [[ -n $jobgen_command ]] || return 0
    jobgen_signal_command
    wait "$jobgen_command"
}

jobgen_signal_command() {
    [[ $jobgen_launch != srun ]] || return 0
    if [[ $jobgen_launch == other ]]; then
        # The launcher has most likely had the signal too, and mpirun crashes on a second one.
        for _ in {1..30}; do
            kill -0 "$jobgen_command" || break
            sleep 0.1
        done
    fi
    kill "$jobgen_command"
} 2>/dev/null
