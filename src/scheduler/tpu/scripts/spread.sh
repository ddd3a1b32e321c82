#!/bin/bash
# Starts a job's scripts on the workers of its host file, which share no disk. job.sh calls it on worker 0:
#
#   spread.sh guards                                 guard.sh, once on each worker
#   spread.sh ranks PER_WORKER SIZE CODES SCRIPT     the ranks; SIZE may be "all", and CODES are the good exit codes
#
# Each of the other workers gets a link, on which it reads the job's environment. What it has started is stopped
# when its link closes, so a cancel, the time limit and the end of worker 0 reach all of them.
# shellcheck disable=SC2034,SC2154 # the variables of settings.sh
readonly KILL_GRACE=10

# One line: the working folder, and what the job has changed in the environment. The rest is each worker's own.
describe_place() {
    local +x entry
    local +x -A at_start=()
    while IFS= read -rd '' entry; do at_start[$entry]=1; done <"$state/environment"
    printf '%q ' "$PWD" "$(paste -sd ' ' "$JOBGEN_HOSTFILE")"
    while IFS= read -rd '' entry; do
        case $entry in
            _=* | PWD=* | OLDPWD=* | SHLVL=* | SSH_* | JOBGEN_RUNNER_*) ;;
            *) [[ -n ${at_start[$entry]} ]] || printf '%q ' "$entry" ;;
        esac
    done < <(env -0)
    echo
}

choose_worker() { # NUMBER
    read -r JOBGEN_NODE address <<<"${workers[$1]}"
    export JOBGEN_NODE JOBGEN_NODE_RANK=$1
}

# Passes the order to stop to another worker's guard, and its reports back.
relay_guard() {
    local +x nodes=$JOBGEN_JOB_DIR/nodes.$JOBGEN_ATTEMPT order mark report
    on_worker "$address" spread.sh serve_guard < <(
        describe_place
        until read -r order <"$nodes/control" && [[ $order == stop ]]; do sleep 0.2; done
        echo stop
    ) | while read -r mark report; do
        [[ $mark != jobgen: ]] || echo "$report" >"$nodes/$JOBGEN_NODE.state"
    done
    return "${PIPESTATUS[0]}"
}

run_guard() {
    if ((JOBGEN_NODE_RANK)); then relay_guard; else "$JOBGEN_JOB_DIR/guard.sh"; fi
}

guards() {
    local +x number status
    for ((number = 0; number < count; number++)); do
        read -r status && ((status == 0)) || return 1
    done < <(for ((number = 0; number < count; number++)); do
        (choose_worker "$number" && run_guard >>"$JOBGEN_JOB_DIR/job.out"; echo $?) &
    done)
}

run_rank() { # SCRIPT
    ((JOBGEN_NODE_RANK)) || { "$1"; return; }
    on_worker "$address" spread.sh serve_rank "${1##*/}" < <(describe_place && exec sleep infinity)
}

ranks() { # PER_WORKER SIZE CODES SCRIPT
    local +x rank status failure result=0
    export JOBGEN_SIZE=${2/all/$(($1 * count))}
    for ((rank = 0; rank < JOBGEN_SIZE; rank++)); do
        read -r status || return 1
        if [[ ,$3, == *,$status,* ]]; then
            ((status == 0)) || result=$status
        elif [[ -n $JOBGEN_WARN_AT ]] && (($(date +%s) >= JOBGEN_WARN_AT)); then
            failure=${failure:-$status} # the others may still be writing their checkpoints
        else
            trap '' TERM
            kill 0 # they would wait for this one until the time limit
            return "$status"
        fi
    done < <(for ((rank = 0; rank < JOBGEN_SIZE; rank++)); do
        export JOBGEN_RANK=$rank JOBGEN_LOCAL_RANK=$((rank % $1))
        (choose_worker $((rank / $1)) && run_rank "$4" >>"$JOBGEN_JOB_DIR/job.out"; echo $?) &
    done)
    return "${failure:-$result}"
}

# Sets `environment`. save.sh waits for the links that are listed, and kills what carries the mark after that.
accept_link() {
    local line entry place
    read -r line && eval "place=($line)" && mkdir -p "${place[0]}" "$state/links" && cd "${place[0]}" || exit 1
    environment=("${place[@]:2}" "JOBGEN_WORKER_MARK=$run")
    for entry in "${environment[@]}"; do [[ $entry != JOBGEN_* ]] || declare -g "$entry"; done
    publish "$JOBGEN_HOSTFILE" "${place[1]// /$'\n'}"
    touch "$state/links/$$"
    trap 'rm -f "$state/links/$$"' EXIT
    trap : PIPE HUP
}

# The guard's output stays here until the job has ended, so that a closed link cannot fail its reset.
serve_guard() {
    local nodes guard report reported is_running=1
    accept_link
    nodes=$JOBGEN_JOB_DIR/nodes.$JOBGEN_ATTEMPT
    mkdir -p "$nodes" && echo wait >"$nodes/control" || exit 1
    env "${environment[@]}" "$JOBGEN_JOB_DIR/guard.sh" </dev/null >"$nodes/$JOBGEN_NODE.out" 2>"$nodes/$JOBGEN_NODE.err" &
    guard=$!
    { read -r _ || kill "$guard"; echo stop 1<>"$nodes/control"; } <&0 &>/dev/null &
    while [[ -n $is_running ]]; do
        sleep 0.2
        kill -0 "$guard" || is_running=
        if read -r report <"$nodes/$JOBGEN_NODE.state" && [[ $report != "$reported" ]]; then
            echo "jobgen: $report"
            reported=$report
        fi
    done 2>/dev/null
    return 0
}

serve_rank() { # SCRIPT
    local rank status
    accept_link
    set -m
    env "${environment[@]}" "$JOBGEN_JOB_DIR/$1" </dev/null &
    rank=$!
    { read -r _; kill -- "-$rank"; sleep "$KILL_GRACE"; kill -KILL -- "-$rank"; } <&0 &>/dev/null &
    set +m
    disown $!
    wait "$rank" 2>/dev/null
    status=$?
    kill -KILL -- "-$!" "-$rank" 2>/dev/null
    return "$status"
}

# Variables are declared with `local +x`, so that the job's scripts get their user's of the same name.
main() {
    local +x run run_dir results idle_s key state workers count address
    run=$(cd "$(dirname "$0")/.." && pwd)
    # shellcheck source=/dev/null
    source "$run/tpu/settings.sh"
    case $1 in
        guards | ranks)
            mapfile -t workers <"$state/workers"
            count=$(wc -l <"$JOBGEN_HOSTFILE")
            "$@"
            ;;
        serve_guard | serve_rank) "$@" ;;
        *) echo "job.sh calls this script" >&2 && exit 2 ;;
    esac
}

main "$@"
