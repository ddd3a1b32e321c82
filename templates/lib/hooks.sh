# shellcheck shell=bash
# `before` and the scripts of a site run in the job's own shell. This keeps their traps and shell
# options from spoiling the job's.

jobgen_reset_shell_options() {
    set -eo pipefail +u
    jobgen_is_relaxed=
}

# A trace of jobgen's own lines would bury the job's errors, and match the `success` patterns.
jobgen_stop_tracing() {
    set +xv
} 2>/dev/null

# The scripts of a site or an environment are not written for `set -e`, so it is off while job.sh
# runs one of them, and only that command's outcome as a whole counts.
# shellcheck disable=SC2016,SC2034,SC2064 # the traps read jobgen_level when they run
jobgen_watch_sourcing() { # the BASH_SOURCE of job.sh's own lines
    jobgen_level=$1
    local is_deeper='[[ ${BASH_SOURCE[*]-} != "$jobgen_level" ]]'
    builtin trap "{ $is_deeper || jobgen_be_strict; } 2>/dev/null" ERR
    # The last argument keeps $_ as it was, and the redirection keeps this out of `set -x`.
    builtin trap "{ $is_deeper || jobgen_relax_for \"\$BASH_COMMAND\" \"\$_\"; } 2>/dev/null" DEBUG
}

jobgen_be_strict() {
    [[ -z $jobgen_is_relaxed ]] || set -e
    jobgen_is_relaxed=
}

jobgen_relax_for() { # COMMAND
    jobgen_be_strict
    case ${1%% *} in
        source | . | module | ml | conda | mamba | micromamba | spack)
            [[ $- != *e* ]] || { set +e && jobgen_is_relaxed=1; }
            ;;
    esac
}

# A trap for the job's end is kept aside, and runs beside jobgen's instead of replacing it.
declare -A jobgen_traps=()
trap() {
    [[ ${1-} != -- ]] || shift
    if ((BASHPID != $$ || $# == 0)) || [[ $1 == -[lp] ]]; then
        # shellcheck disable=SC2064 # it is the caller's text
        builtin trap "$@"
        return
    fi
    (($# > 1)) || set -- - "$1"
    local event own
    for event in "${@:2}"; do
        [[ $event != [1-9]* ]] || event=$(kill -l "$event")
        [[ $event != 0 ]] || event=EXIT
        event=${event^^}
        for own in EXIT "${jobgen_signals[@]}"; do
            [[ ${event#SIG} == "$own" ]] || continue
            jobgen_traps[$own]=${1#-}
            continue 2
        done
        builtin trap -- "$1" "$event"
    done
}

jobgen_run_trap() { # EVENT STATUS
    [[ -z ${jobgen_traps[$1]} ]] || (
        builtin trap - "${jobgen_signals[@]}"
        (exit "$2")
        eval "${jobgen_traps[$1]}"
        exit 0
    )
}

# Like `wait`, but it goes on waiting after a signal that a hook's trap has caught.
jobgen_wait() { # PROCESS
    until wait "$1"; do
        kill -0 "$1" 2>/dev/null || { wait "$1"; return; }
    done
}
