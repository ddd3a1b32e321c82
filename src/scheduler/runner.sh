#!/bin/bash
# A small scheduler for the jobs of this run, on a host that has none. jobgen calls it:
#
#   runner.sh start BATCH WORKERS [SLOTS]
#                                   reads lines of "JOB SECONDS" (0: no limit), and runs those jobs, detached
#   runner.sh status                reads lines of "JOB ID", and prints "JOB ID STATE [DETAIL]" for each
#   runner.sh cancel                reads the same lines, and ends those jobs
#
# A job's id is BATCH.JOB, or pidN if someone ran its job.sh by hand. What is known of it is under runner/BATCH/:
# the file JOB is its place in the queue, taken once, by a worker or by cancel; JOB.stop says why it was stopped.
# A job asks for another attempt with JOB.again, which JOB.cancel overrules.
# Batches run one after another, in the order of the links runner/turn.N. With SLOTS, a job starts only while
# fewer than that many of the user's jobs run on this host, in all of the user's runs together.
set -uC
cd "$(dirname "$0")" || exit 1
readonly KILL_GRACE=10

# Sets born, parent and session for a live process. Its start time tells it from a later one with the same number.
inspect() {
    local stat
    { [[ -n $1 ]] && read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
    # shellcheck disable=SC2086 # the fields after the name are numbers
    set -- ${stat##*) }
    [[ $1 != Z ]] && parent=$2 session=$4 born=${20}
}

is_alive() { # PID BORN
    inspect "$1" && [[ $born == "$2" ]]
}

runner_is_alive() { # FOLDER
    local where pid since
    { read -r where pid since <"$1/runner"; } 2>/dev/null && [[ $where == "$host" ]] && is_alive "$pid" "$since"
}

# Sets members to a job's processes: its session, all that carry its mark in their environment (which finds daemons),
# those found before, and all their descendants.
find_members() { # PID BORN MARK
    local file pid grew=1 own_session=$1
    local -A parents=() births=()
    ! inspect "$1" || [[ $born == "$2" ]] || own_session=
    for file in /proc/[0-9]*; do
        pid=${file#/proc/}
        if [[ ! -O $file ]] || ! inspect "$pid"; then continue; fi
        parents[$pid]=$parent births[$pid]=$born
        [[ $session != "$own_session" && $pid != "$own_session" ]] || members[$pid]=$born
    done
    while IFS=/ read -r _ _ pid _; do
        members[$pid]=${births[$pid]:-gone}
    done < <(grep -lszxF "JOBGEN_RUNNER_MARK=$3" /proc/[0-9]*/environ)
    for pid in "${!members[@]}"; do
        [[ ${members[$pid]} == "${births[$pid]:-}" ]] || unset "members[$pid]"
    done
    while ((grew)); do
        grew=0
        for pid in "${!parents[@]}"; do
            [[ -n ${members[$pid]:-} || -z ${members[${parents[$pid]}]:-} ]] || members[$pid]=${births[$pid]} grew=1
        done
    done
}

# TERM, then KILL for what is left after the grace period.
end_processes() { # PID BORN MARK
    local -A members=()
    local deadline=$((SECONDS + KILL_GRACE))
    find_members "$@"
    ((${#members[@]})) || return 0
    # The job's shell goes first, so that it records the signal and not what the command makes of it.
    [[ -z ${members[$1]:-} ]] || kill -TERM "$1"
    kill -TERM "${!members[@]}"
    kill -CONT "${!members[@]}"
    while ((${#members[@]} && SECONDS < deadline + KILL_GRACE)); do
        ((SECONDS < deadline)) || kill -KILL "${!members[@]}"
        sleep 0.1
        find_members "$@"
    done
} 2>/dev/null

stop() { # FOLDER JOB REASON
    local state pid since mark
    [[ $3 != cancelled ]] || : >|"$1/$2.cancel"
    { echo "$3" >"$1/$2.stop"; } 2>/dev/null
    read -r state pid since mark <"$1/$2"
    [[ $state != running ]] || end_processes "$pid" "$since" "$mark"
}

# If the runner was killed, nothing calls off the watchdog of a job that ends in time.
expire() { # FOLDER JOB
    local state pid since mark
    read -r state pid since mark <"$1/$2" && [[ $state == running ]] || return 0
    if is_alive "$pid" "$since"; then stop "$1" "$2" timeout; else end_processes "$pid" "$since" "$mark"; fi
}

publish() { # FILE TEXT
    echo "$2" >|"$1.new" && mv -f "$1.new" "$1"
}

# For use with &, which would otherwise leave INT ignored in all that a job starts.
detached() { # SCRIPT ARGUMENTS...
    trap - INT QUIT
    exec setsid bash "$@"
}

supervise() { # FOLDER JOB SECONDS MARK
    local +x status
    run_attempt "$@"
    while [[ -e $1/$2.again ]] && rm -f "$1/$2".{again,stop}; do
        [[ ! -e $1/$2.cancel ]] || { echo cancelled >|"$1/$2.stop" && break; }
        run_attempt "$@"
    done
    # On a TPU, a job has not ended until its results are saved.
    [[ -z ${JOBGEN_RUNNER_EPILOGUE:-} ]] ||
        "$JOBGEN_RUNNER_EPILOGUE" "$2" "${1#*/}.$2" "$(cat "$1/$2.stop" 2>/dev/null || echo exited) $status"
    publish "$1/$2" "exited $status"
}

# Sets status.
run_attempt() { # FOLDER JOB SECONDS MARK
    local +x pid since watchdog=''
    JOBGEN_RUNNER_ID=${1#*/}.$2 JOBGEN_RUNNER_MARK=$4 detached "jobs/$2/job.sh" >>"jobs/$2/job.out" 2>>"jobs/$2/job.err" &
    pid=$!
    inspect "$pid" && since=$born || since=gone
    publish "$1/$2" "running $pid $since $4"
    # The watchdog is a process of its own, so that the limit holds even if this one is killed.
    if (($3)); then
        detached runner.sh watch "$1" "$2" "$3" 9>&- &
        watchdog=$!
    fi
    [[ ! -e $1/$2.stop ]] || end_processes "$pid" "$since" "$4"
    wait "$pid"
    status=$?
    # A watchdog that has fired is still ending the job's processes.
    if [[ -n $watchdog ]] && ! grep -qs timeout "$1/$2.stop"; then
        kill -KILL -- "$watchdog" "-$watchdog"
        wait "$watchdog"
    fi 2>/dev/null
    end_processes "$pid" "$since" "$4"
    # It would take the next attempt's processes for this one's.
    [[ -z $watchdog || ! -e $1/$2.again ]] || wait "$watchdog" 2>/dev/null
}

# A batch is over when its runner has ended, and so have the jobs that a killed runner left behind.
await_batch() { # FOLDER
    local where place state pid since
    while runner_is_alive "$1"; do sleep 0.2; done
    read -r where _ <"$1/runner" && [[ $where == "$host" ]] || return 0
    for place in "$1"/[0-9]*; do
        read -r state pid since _ <"$place" || continue
        while [[ $state == running ]] && is_alive "$pid" "$since"; do sleep 0.2; done
    done
} 2>/dev/null

# Locks a slot on descriptor 9, which jobs inherit so that it stays taken if the runner is killed. Fails if the job is
# gone first. Where nothing can be locked, there is no limit.
await_slot() { # FOLDER JOB WORKER SLOTS
    local try slots=${XDG_STATE_HOME:-${HOME:-}/.local/state}/jobgen/slots
    # Each allocation of a scheduler is a machine of its own.
    local name=$host${SLURM_JOB_ID:+.$SLURM_JOB_ID}${PBS_JOBID:+.$PBS_JOBID}${LSB_JOBID:+.$LSB_JOBID}
    mkdir -p "$slots" || return 0
    while [[ ! -e $1/$2 ]] && runner_is_alive "$1"; do
        for ((try = 0; try < $4; try++)); do
            exec 9>>"$slots/$name.$((($3 + try) % $4))" || return 0
            flock -n 9
            (($? == 1)) || { [[ ! -e $1/blocked ]] || rm -f "$1/blocked"; return 0; }
        done
        : >|"$1/blocked"
        sleep 0.2
    done
    return 1
} 2>/dev/null

work() { # FOLDER WORKER SLOTS MARK
    local +x job seconds has_slot=$(($3 == 0))
    # Once the runner is dead, jobgen sends the rest anew.
    while read -r job seconds && runner_is_alive "$1"; do
        ((has_slot)) || await_slot "$1" "$job" "$2" "$3" || continue
        has_slot=1
        if { echo starting >"$1/$job"; } 2>/dev/null; then
            supervise "$1" "$job" "$seconds" "$4.$job" </dev/null
        fi
    done <"$1/queue"
    (($3 == 0)) || flock -u 9 2>/dev/null
}

serve() { # FOLDER WORKERS SLOTS
    local +x turn=1 worker mark
    inspect $$
    mark=$$.$born
    publish "$1/runner" "$host $$ $born" || exit 1
    until ln -sT "${1#*/}" "runner/turn.$turn" 2>/dev/null || [[ ! -L runner/turn.$turn ]]; do turn=$((turn + 1)); done
    : >"$1/in-line"
    while ((--turn)); do await_batch "runner/turn.$turn"; done
    for ((worker = 0; worker < $2; worker++)); do
        work "$1" "$worker" "$3" "$mark" &
    done
    wait
}

start() { # BATCH WORKERS SLOTS
    local +x folder=runner/$1 slots=$3
    # A job that starts a run of its own would wait for the slot that it holds.
    [[ -z ${JOBGEN_RUNNER_ID:-} ]] || slots=0
    if [[ ! -r /proc/$$/stat ]] || ! type setsid &>/dev/null; then
        echo "running jobs here needs Linux, with setsid" >&2 && exit 1
    fi
    mkdir -p runner && mkdir "$folder" && cat >"$folder/queue" || exit 1
    unset JOBGEN_RUNNER_ID JOBGEN_RUNNER_MARK
    detached runner.sh serve "$folder" "$2" "$slots" </dev/null >>"$folder/log" 2>&1 &
    until [[ -e $folder/in-line ]]; do
        kill -0 $! 2>/dev/null || [[ -e $folder/in-line ]] || { cat "$folder/log" >&2 && exit 1; }
        sleep 0.01
    done
}

runs_by_hand() { # JOB ID
    [[ /proc/${2#pid}/fd/1 -ef jobs/$1/job.out || /proc/${2#pid}/fd/2 -ef jobs/$1/job.err ]]
}

describe() { # JOB ID
    local folder=runner/${2%.*} where=$host state=queued detail='' since='' why=''
    if [[ $2 == pid* ]]; then
        runs_by_hand "$1" "$2" && echo running || echo gone
        return
    fi
    # The runner is looked at first: if it was dead by then, the files that follow are its last word.
    runner_is_alive "$folder"
    local runner_is_dead=$?
    {
        read -r where _ <"$folder/runner"
        read -r state detail since _ <"$folder/$1"
        read -r why <"$folder/$1.stop"
    } 2>/dev/null
    case $state in
        cancelled) echo cancelled ;;
        exited) echo "${why:-exited} $detail" ;;
        *)
            if [[ $where != "$host" ]]; then
                echo "elsewhere $where"
            elif [[ $state == queued ]]; then
                ((runner_is_dead)) && echo abandoned || echo queued
            elif ((!runner_is_dead)) || is_alive "$detail" "$since"; then
                echo running
            elif [[ $state == starting && -z $why ]] && ! grep -qs "^$2 " "jobs/$1"/started.*; then
                echo abandoned
            else
                echo "${why:-gone}"
            fi
            ;;
    esac
}

# A live runner's folder is listed once, so that the jobs which wait for it cost no look at a file each.
status() {
    local job id batch place
    local -A waiting=() placed=()
    while read -r job id; do
        batch=${id%.*}
        if [[ -z ${waiting[$batch]:-} ]]; then
            waiting[$batch]=no
            if runner_is_alive "runner/$batch"; then
                [[ -e runner/$batch/blocked ]] && waiting[$batch]='queued blocked' || waiting[$batch]=queued
                for place in "runner/$batch"/[0-9]*; do placed[$batch.${place##*/}]=1; done
            fi
        fi
        printf '%s ' "$job" "$id"
        if [[ ${waiting[$batch]} == no || -n ${placed[$id]:-} ]]; then describe "$job" "$id"; else echo "${waiting[$batch]}"; fi
    done
}

cancel() {
    local job id running=()
    # Waiting jobs go first, or they would start as the running ones end.
    while read -r job id; do
        if [[ $id == pid* ]] || ! { echo cancelled >"runner/${id%.*}/$job"; } 2>/dev/null; then running+=("$id $job"); fi
    done
    for job in ${running[@]+"${running[@]}"}; do
        id=${job% *} job=${job#* }
        case $(describe "$job" "$id") in
            elsewhere*) echo "job $job runs on another host; cancel it there" >&2 && exit 1 ;;
            running) ;;
            *) continue ;;
        esac
        if [[ $id == pid* ]]; then
            inspect "${id#pid}" && end_processes "${id#pid}" "$born" "$id" &
        else
            stop "runner/${id%.*}" "$job" cancelled &
        fi
    done
    wait
}

# Variables are declared with `local +x` on the way to a job, which then gets its user's of the same name.
main() {
    local +x host born parent session
    host=$(uname -n)
    case ${1:-} in
        start) start "$2" "$3" "${4:-0}" ;;
        status) status ;;
        cancel) cancel ;;
        serve) serve "$2" "$3" "$4" ;;
        watch) sleep "$4" && expire "$2" "$3" ;;
        *) echo "jobgen calls this script; use jobgen submit, status and cancel" >&2 && exit 2 ;;
    esac
}

main "$@"
