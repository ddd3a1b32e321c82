# shellcheck shell=bash disable=SC2030,SC2031,SC2153,SC2154 # the variables belong to job.sh and notify/settings
# `notify`: one notice when a run first fails, and one when it ends. Jobs call these functions in
# the run's folder, and so does jobgen, for the endings that no job could see.
#
# notify/open has a file for each job that is still to end, which lists the jobs that cannot run if
# it fails. Only one process can remove that folder, and only one can create notify/failed.
# notify/unmended has a file for each job that has failed and not been sent again.

# Begins a round if none is under way. It is followed by a call of jobgen_expect for each job.
jobgen_open_round() { # the lines of notify/settings
    mkdir -p notify
    printf '%s\n' "$@" >notify/settings.new
    mv -f notify/settings.new notify/settings
    ! mkdir notify/open 2>/dev/null || rm -rf notify/failed notify/unmended
    # This keeps the round open while the jobs are added.
    : >notify/open/adding
}

jobgen_expect() { # JOB DEPENDENT...
    echo "${@:2}" >"notify/open/$1"
    [[ ! -e notify/unmended/$1 ]] || rm -f "notify/unmended/$1"
}

# For a job whose metrics have an `expect`, so that its script cannot know whether it has succeeded.
jobgen_leave_to_jobgen() { # JOB
    echo examined >>"notify/open/$1"
}

jobgen_notify_of_own_end() {
    local job=${JOBGEN_JOB_DIR##*/}
    if ((jobgen_exit_status == 0)); then
        grep -qsx examined "notify/open/$job" || jobgen_strike_off "$job"
    elif ! jobgen_may_be_retried; then
        jobgen_strike_off_failure "$job"
    fi
    jobgen_notify_if_ended
}

jobgen_strike_off() { # JOB...
    (cd notify/open && printf '%s\n' "$@" | xargs rm -f --) 2>/dev/null
}

jobgen_strike_off_failure() { # JOB
    local doomed=("$1") index dependents
    [[ -e notify/open/$1 ]] || return 0
    mkdir -p notify/unmended && : >"notify/unmended/$1"
    jobgen_notify_of_failure "$1"
    for ((index = 0; index < ${#doomed[@]}; index++)); do
        read -ra dependents <"notify/open/${doomed[index]}" || continue
        doomed+=("${dependents[@]}")
        jobgen_strike_off "${doomed[index]}"
    done 2>/dev/null
}

jobgen_notify_of_failure() { # JOB
    (set -C && echo "$1" >notify/failed) 2>/dev/null || return 0
    jobgen_send_notice failure
}

jobgen_notify_if_ended() {
    ! rmdir notify/open 2>/dev/null || jobgen_send_notice end
}

jobgen_send_notice() ( # end|failure
    # shellcheck source=/dev/null
    source notify/settings
    [[ ,$notify_on, == *,$1,* ]] || exit 0
    export JOBGEN_EVENT=$1 JOBGEN_RUN_DIR=$PWD JOBGEN_FAILED_JOB JOBGEN_MESSAGE
    JOBGEN_FAILED_JOB=$(cat notify/failed 2>/dev/null)
    if [[ $1 == end && ! -f notify/unmended/$JOBGEN_FAILED_JOB ]]; then
        JOBGEN_FAILED_JOB=$(find notify/unmended -type f -printf '%f\n' -quit 2>/dev/null)
    fi
    case $1:$JOBGEN_FAILED_JOB in
        failure:*) JOBGEN_MESSAGE="${PWD##*/}: job $JOBGEN_FAILED_JOB has failed" ;;
        end:) JOBGEN_MESSAGE="${PWD##*/} has ended" ;;
        end:*) JOBGEN_MESSAGE="${PWD##*/} has ended, with failures" ;;
    esac
    exec </dev/null >>notify/log 2>&1
    echo "$(date '+%F %T') $(uname -n): $JOBGEN_MESSAGE"
    [[ -z $notify_mail ]] || jobgen_send_mail || echo "The mail could not be sent."
    [[ -z $notify_command ]] || (cd "$notify_dir" && timeout -k 5 60 bash -c "$notify_command") ||
        echo "The command failed with $?."
)

# Compute nodes can seldom send mail, so a job asks its scheduler first.
jobgen_send_mail() {
    declare -F jobgen_ask_for_mail >/dev/null &&
        jobgen_ask_for_mail "$notify_mail" "$JOBGEN_MESSAGE" && return
    echo "$JOBGEN_MESSAGE. Its folder is $PWD." | timeout 60 mail -s "$JOBGEN_MESSAGE" "$notify_mail"
}
