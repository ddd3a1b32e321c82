# shellcheck shell=bash
# However a job ends, it says so in done.N, stops its command and has its nodes reset.

jobgen_facts=() # the KEY=VALUE lines of the done file, where the last one of a key counts
jobgen_stage=
jobgen_signal= # the signal that is ending the job
jobgen_exit_status=
jobgen_spare=      # a file that holds the done file's space, in case the disk fills
jobgen_slot_spare= # the one that a slot of a pack has for all of its jobs
jobgen_first_path=$PATH # in case the job's own PATH lacks the programs that write the done file

jobgen_note() { # KEY=VALUE...
    jobgen_facts+=("$@")
}

jobgen_begin_stage() { # NAME
    jobgen_reset_shell_options
    jobgen_stage=$1
    jobgen_note "stage=$1"
}

jobgen_fail() { # REASON [STATUS]
    jobgen_note "reason=$1"
    exit "${2:-1}"
}

jobgen_catch_every_ending() {
    local signal
    jobgen_spare=${jobgen_slot_spare:-$jobgen_done.part}
    [[ -s $jobgen_slot_spare ]] || printf '%20s' '' >"$jobgen_spare"
    jobgen_note "start=$jobgen_start_time"
    jobgen_begin_stage environment
    builtin trap jobgen_finish EXIT
    for signal in "${jobgen_signals[@]}"; do
        # shellcheck disable=SC2064 # the signal's name is meant to be filled in now
        builtin trap "jobgen_end_by_signal $signal" "$signal"
    done
}

jobgen_end_by_signal() { # NAME
    jobgen_stop_tracing
    builtin trap '' "${jobgen_signals[@]}"
    jobgen_signal=$1
    jobgen_note "signal=$1"
    jobgen_note_signal "$1" || true
    exit $((128 + $(kill -l "$1")))
}

# For a scheduler that may keep no record of its own.
jobgen_log_timeout() {
    ! jobgen_has_timed_out ||
        echo "Job $jobgen_id was stopped at its time limit." >>"$JOBGEN_JOB_DIR/scheduler.out"
}

jobgen_finish() {
    { jobgen_exit_status=$? && jobgen_stop_tracing; } 2>/dev/null
    PATH+=:$jobgen_first_path
    builtin trap '' "${jobgen_signals[@]}"
    set +eu
    ! jobgen_is_replaced || jobgen_exit
    if [[ $jobgen_exit_status == 0 && $jobgen_stage != finished ]]; then
        jobgen_exit_status=1
        jobgen_note ended_early=1
    fi
    if [[ -n $jobgen_signal ]]; then jobgen_finish_after_signal; else jobgen_finish_in_order; fi
    [[ -z $jobgen_needs_job_env ]] || rm -f "$JOBGEN_JOB_DIR/job.env"
    jobgen_exit
}

# A scheduler's file may replace this, if some statuses are orders to that scheduler.
jobgen_exit() { exit "$jobgen_exit_status"; }

jobgen_finish_in_order() {
    local trap_status
    jobgen_run_trap EXIT "$jobgen_exit_status"
    trap_status=$?
    if ((trap_status && !jobgen_exit_status)); then
        jobgen_exit_status=$trap_status
        jobgen_note stage=trap "reason=the EXIT trap ended the job with $trap_status"
    fi
    jobgen_note_metric_files_at_end
    jobgen_release_nodes
    jobgen_await_reset
    jobgen_write_done_file
    jobgen_end_command
    jobgen_pass_on
}

# The scheduler's kill grace may be short, so the done file comes before any waiting.
jobgen_finish_after_signal() {
    jobgen_note_metric_files_at_end
    [[ -z $jobgen_command ]] || jobgen_note_warning
    jobgen_release_nodes
    jobgen_write_done_file
    jobgen_pass_on
    jobgen_run_trap "$jobgen_signal" "$jobgen_exit_status"
    jobgen_end_command
    jobgen_run_trap EXIT "$jobgen_exit_status"
    jobgen_await_reset
}

jobgen_write_done_file() {
    jobgen_read_clock
    local end=$jobgen_now text
    jobgen_decide_on_retry
    printf -v text '%s\n' "status=$jobgen_exit_status" "${jobgen_facts[@]}" "end=$end" complete
    # While the disk has room, a slot's spare file stays for its next job, and no `mv` has to start.
    if [[ -n $jobgen_slot_spare ]] && printf %s "$text" >"$jobgen_done" && [[ -s $jobgen_done ]]; then
        return
    fi 2>/dev/null
    printf %s "$text" 1<>"$jobgen_spare" && LC_ALL=C mv -f "$jobgen_spare" "$jobgen_done"
}

jobgen_pass_on() {
    if [[ -n $jobgen_goes_on ]]; then
        jobgen_go_on
    elif [[ -z $jobgen_is_exported && -e $JOBGEN_JOB_DIR/../../notify/open ]]; then
        source "$JOBGEN_LIB/notify.sh"
        (cd "$JOBGEN_JOB_DIR/../.." && jobgen_notify_of_own_end) >/dev/null 2>&1
    fi
}
