# shellcheck shell=bash disable=SC2034,SC2154 # the variables belong to slot-shell.sh or flux-slot.sh
# Runs one job in a slot of a pack, holds it to its time limit, and sees that it gets a done file.
#
# Variables without the prefix jobgen_ are declared with `local +x`, so that a job still gets its
# user's variable of the same name.

readonly JOBGEN_KILL_GRACE_S=10

# What schedulers/SCHEDULER-pack.sh may replace
jobgen_name_job_folder() { :; } # makes its argument the folder that the job was submitted from

# Runs in the job's own process and folder. slot-shell.sh replaces it.
jobgen_run_job_script() { exec bash job.sh; }

# Runs the job, and any attempts that its `retries` add while there is time.
jobgen_work_in_slot() {
    local +x status ended own last dir=../../jobs/$job kill_at
    jobgen_name_job_folder "${JOBGEN_JOB_DIR%/*/*}/jobs/$job"
    while [[ -z $is_stopped ]]; do
        jobgen_read_clock
        # The scheduler's signal can come a moment before the limit that it has named.
        last=$((jobgen_time_limit_at ? (jobgen_time_limit_at - 1) * 1000000 : 0))
        own=$((seconds ? ${jobgen_now/./} + seconds * 1000000 : last))
        export JOBGEN_PACK_DEADLINE=$((last && last < own ? last : own))
        kill_at=
        (cd "$dir" || exit; jobgen_run_job_script) </dev/null >>"$dir/job.out" 2>>"$dir/job.err" &
        process=$!
        [[ -z $is_stopped ]] || jobgen_stop_process
        until wait "$process"; status=$?; ! kill -0 "$process"; do jobgen_check_on_process; done
        kill -KILL -- "-$process"
        process=
        [[ -s $dir/done.$jobgen_attempt ]] || jobgen_end_killed_job "$status"
        ended=$jobgen_attempt
        jobgen_pass_retried_attempts "$dir"
        [[ $jobgen_attempt != "$ended" && ! -e stop/$job ]] || break
        jobgen_has_time_for "$seconds" || break
    done
}

jobgen_check_on_process() {
    jobgen_read_clock
    if [[ -n $kill_at ]]; then
        ((SECONDS < kill_at)) || kill -KILL -- "-$process"
    elif [[ -e stop/$job ]] || ((seconds && ${jobgen_now/./} >= own)); then
        jobgen_stop_process
    fi
}

jobgen_stop_process() {
    [[ -n $process && -z $kill_at ]] || return 0
    kill_at=$((SECONDS + JOBGEN_KILL_GRACE_S))
    kill -- "-$process"
    kill -CONT -- "-$process"
}

# Only a pack that has dealt with a job may be followed by another, or they would never end.
jobgen_note_pack_is_used() {
    [[ -e tickets/used ]] || touch used tickets/used
}

jobgen_has_time_for() { # SECONDS
    jobgen_read_clock
    [[ -z $jobgen_time_limit_at ]] || ((${jobgen_now%.*} + $1 + 5 <= jobgen_time_limit_at))
}

jobgen_end_killed_job() { # STATUS
    local facts=("reason=job.sh ended with $1, and wrote no done file")
    jobgen_read_clock
    if ((JOBGEN_PACK_DEADLINE && ${jobgen_now/./} >= JOBGEN_PACK_DEADLINE)); then
        facts+=(cause=timeout)
    elif [[ -n $is_stopped$kill_at ]]; then
        # A job that has not begun can still run in a later allocation.
        [[ -e $dir/started.$jobgen_attempt ]] || return 0
        facts+=(signal=TERM)
    fi
    jobgen_end_for "$job" $(($1 ? $1 : 1)) "${facts[@]}"
}

# Ends the job's attempt jobgen_attempt in its place, unless another allocation has claimed that.
jobgen_end_for() { # JOB STATUS FACT...
    local dir=../../jobs/$1 owner
    jobgen_read_clock
    (set -C && echo "$jobgen_id $jobgen_now ${JOBGEN_JOB_DIR%/*/*}/jobs/$1" >"$dir/started.$jobgen_attempt")
    read -r owner _ <"$dir/started.$jobgen_attempt"
    [[ $owner == "$jobgen_id" && ! -s $dir/done.$jobgen_attempt ]] || return 0
    printf '%s\n' "status=$2" stage=pack "${@:3}" "end=$jobgen_now" complete \
        >"$dir/done.$jobgen_attempt.part" && mv -f "$dir/done.$jobgen_attempt"{.part,}
    source "$JOBGEN_LIB/notify.sh"
    (cd ../.. && jobgen_strike_off_failure "$1" && jobgen_notify_if_ended)
} 2>/dev/null
