# shellcheck shell=bash
# The functions that a job's monitor.sh calls. It loads them with: source sampling.sh MODE
#
# MODE is first, loop or last. What a tool prints is kept as it is, behind this node's time. A
# sampler that fails never fails the job.

source "$JOBGEN_LIB/pause.sh"

exec >>"$JOBGEN_JOB_DIR/nodes.$JOBGEN_ATTEMPT/$JOBGEN_NODE.samples"
export LC_ALL=C
trap '' USR1 USR2
jobgen_mode=$1
jobgen_patience_s=20 # for one reading

# FUNCTION prints one reading. FUNCTION_once, if there is one, prints what does not change, and
# FUNCTION_loop goes on printing readings.
jobgen_sample() { # NAME FUNCTION SECONDS
    case $jobgen_mode in
        first)
            ! type "$2_once" &>/dev/null || jobgen_record "$1" "$("$2_once")"
            jobgen_take_reading "$1" "$2"
            ;;
        loop)
            # A tool's own loop is cheaper than starting it each time, which is the fallback.
            ! type "$2_loop" &>/dev/null || jobgen_follow_loop "$@"
            while jobgen_pause "$3" && kill -0 "$PPID" && jobgen_take_reading "$1" "$2"; do :; done
            ;;
        last) jobgen_take_reading "$1" "$2" ;;
    esac 2>/dev/null
}

# For Slurm's sum over the guards' step, which the first node reads. The sum lacks a node whose
# guard has not begun or has ended, so the first and the last reading are kept within their lives.
jobgen_sample_all_nodes() { # NAME FUNCTION SECONDS
    local +x nodes=$JOBGEN_JOB_DIR/nodes.$JOBGEN_ATTEMPT count=${SLURM_JOB_NUM_NODES:-1} rounds=50 begun
    if ((JOBGEN_NODE_RANK)); then
        [[ $jobgen_mode == last ]] || return 0
        until [[ -e $nodes/summed ]] || ((rounds-- == 0)); do jobgen_pause 0.1; done
        return
    fi
    if [[ $jobgen_mode == first ]] && ((count > 1)); then
        rm -f "$nodes/summed"
        until begun=("$nodes"/*.state) && ((${#begun[@]} >= count || rounds-- == 0)); do
            jobgen_pause 0.1
        done
    fi
    jobgen_sample "$@"
    [[ $jobgen_mode != last ]] || ((count == 1)) || : >"$nodes/summed"
}

jobgen_report_no_sampler() { # the names of those that were looked for
    [[ $jobgen_mode != first ]] || jobgen_record 'power!' "exit 127: found none of $1"
}

jobgen_follow_loop() { # NAME FUNCTION SECONDS
    local +x line
    while IFS= read -rt "$((${3%.*} + jobgen_patience_s))" line && kill -0 "$PPID"; do
        jobgen_record "$1" "$line"
    done < <("$2_loop")
}

jobgen_take_reading() { # NAME FUNCTION
    local +x output status
    IFS= read -rd '' -t "$jobgen_patience_s" output \
        < <(trap 'printf "\n%s\0" $?' EXIT; "$2" 2>&1) || output=$'it gave no answer in time\n124'
    status=${output##*$'\n'} output=${output%$'\n'*}
    if ((status == 0)); then
        jobgen_record "$1" "${output%$'\n'}"
    elif [[ $output != "${jobgen_complaint-none}" ]]; then
        jobgen_record "$1!" "exit $status: ${output//$'\n'/ }"
        jobgen_complaint=$output
    fi
    # Calls that hang must not pile up on the node.
    ((status != 124 || ++jobgen_hangs < 5))
}

jobgen_record() { # NAME TEXT
    local stamp="${EPOCHREALTIME:-$(date +%s.%6N)} $1 "
    printf '%s\n' "$stamp${2//$'\n'/$'\n'$stamp}"
}
