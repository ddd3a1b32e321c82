# shellcheck shell=bash disable=SC2034,SC2154 # the settings come from JOBGEN_PACK_SETTINGS
# Divides a pack's nodes into slots, and hands its jobs out to them. A slot is a job's share of one
# node, or of several.
#
# A line of `queue` is: JOB ATTEMPT SECONDS PART NODES TASKS CPUS GPUS MEMORY IS_ALONE. CPUS is for
# each task, GPUS and MEMORY (in MiB) for each node, and 0 means that the job does not say. Jobs of
# one shape stand together, and run before those of the next. The PART `launched` is run from the
# first node. The PART `workers` is run by workers.sh on every node, where whoever creates the file
# tickets/PART/LINE has the job.

source "$JOBGEN_LIB/sentinel.sh"
source "$JOBGEN_LIB/slot.sh"
source "$JOBGEN_LIB/slot-share.sh"

# What schedulers/SCHEDULER-pack.sh may replace
jobgen_shares_nodes=           # whether the launchers of several jobs can share a node
jobgen_sends_cont_first=       # whether CONT announces the TERM that ends a pack
jobgen_is_in_flux=             # whether the allocation is a Flux instance already
jobgen_measure_nodes() { :; }  # sets what it knows of jobgen_node_cpus and the like
jobgen_narrow_to_slot() { :; } # makes the scheduler's variables the slot's

# shellcheck source=/dev/null
source "$JOBGEN_LIB/schedulers/$jobgen_scheduler-pack.sh"

jobgen_fill_slots() { # PART
    local +x part=$1 queue line=0 shape='' next_shape job attempt seconds setting is_stopped=''
    local +x slots=0 free=() first_round=0 finished dispatcher=$BASHPID ticker
    local +x slot_{tasks,cpus,gpus,memory,nodes,ranks,hosts,file} per_node
    # By slot: its process and that one's input; its job, if it has one, and when that is due to end.
    local +x servers=() inputs=() running=() due=()
    for setting in $JOBGEN_PACK_SETTINGS; do declare "jobgen_$setting"; done
    mapfile -t jobgen_hosts <"$JOBGEN_HOSTFILE"
    mapfile -t queue < <(grep " $part " queue)
    [[ -z $jobgen_sends_cont_first ]] || jobgen_start_sentinel
    # A slot writes its number here when its job has ended.
    exec {finished}<> <(:)
    jobgen_tick "$dispatcher" >&"$finished" &
    ticker=$!
    disown "$ticker"
    builtin trap 'is_stopped=1; kill "${servers[@]}" 2>/dev/null' TERM INT HUP USR2 ALRM
    builtin trap : PIPE
    while [[ -z $is_stopped ]] && jobgen_find_free_ticket; do
        read -r job attempt seconds _ next_shape <<<"${queue[line]}"
        if [[ $next_shape != "$shape" ]]; then
            jobgen_close_slots
            shape=$next_shape
            # shellcheck disable=SC2086 # the shape is six numbers
            jobgen_divide $shape || break
        elif ((slots && ${#free[@]} == 0)); then
            jobgen_await_a_slot
        else
            ! jobgen_take_ticket || jobgen_offer_job
            line=$((line + 1))
        fi
    done
    jobgen_close_slots
    kill -KILL -- "$ticker" ${JOBGEN_PACK_SENTINEL:+"-$JOBGEN_PACK_SENTINEL"} 2>/dev/null || true
}

# Tickets are taken in order, so a few looks get past those that other nodes have taken.
jobgen_find_free_ticket() {
    local stride
    while [[ -e tickets/$part/$line ]]; do
        for ((stride = 1; ; stride *= 2)); do
            [[ -e tickets/$part/$((line + stride)) ]] || break
            line=$((line + stride))
        done
        line=$((line + 1))
    done
    ((line < ${#queue[@]}))
}

jobgen_take_ticket() {
    local status=0
    set -C
    true >"tickets/$part/$line" || status=$?
    set +C
    return "$status"
} 2>/dev/null

# Works out the slots for jobs of one shape. It fails if --max-running leaves this node none.
jobgen_divide() { # NODES TASKS CPUS GPUS MEMORY IS_ALONE
    slot_tasks=$2 slot_cpus=$3 slot_gpus=$4 slot_memory=$5
    local fitting=$((jobgen_node_cpus / slot_cpus)) hosts=${#jobgen_hosts[@]} most slot
    slot_nodes=$(($1 ? $1 : fitting ? (slot_tasks + fitting - 1) / fitting : 1))
    slot_ranks=$(((slot_tasks + slot_nodes - 1) / slot_nodes))
    per_node=$((fitting / slot_ranks))
    ((slot_gpus * per_node <= jobgen_node_gpus)) || per_node=$((jobgen_node_gpus / slot_gpus))
    ((slot_memory * per_node <= jobgen_node_memory_mib)) ||
        per_node=$((jobgen_node_memory_mib / slot_memory))
    # Only Slurm keeps the ranks of two launchers apart on a node.
    if (($6)) || [[ $part == launched && -z $jobgen_shares_nodes ]]; then
        per_node=$((per_node > 0))
    fi
    slots=$per_node most=${jobgen_max_running:-$((per_node * hosts))}
    if [[ $part == launched ]]; then
        slots=$((per_node * (hosts / slot_nodes)))
        ((most <= jobgen_max_steps)) || most=$jobgen_max_steps
    else
        most=$((most / hosts + (JOBGEN_NODE_RANK < most % hosts)))
    fi
    ((slots == 0 || most > 0)) || return 1
    ((slots <= most)) || slots=$most
    free=()
    for ((slot = slots - 1; slot >= 0; slot--)); do free+=("$slot"); done
    # A later allocation would have no more time for its first jobs.
    if [[ -z $jobgen_is_here && ! -e tickets/used ]]; then first_round=$slots; else first_round=0; fi
}

jobgen_offer_job() {
    local +x jobgen_attempt=$attempt slot
    jobgen_pass_retried_attempts "../../jobs/$job"
    [[ ! -e ../../jobs/$job/started.$jobgen_attempt ]] || return 0
    ((slots == 0 || first_round-- > 0)) || jobgen_has_time_for "$seconds" || return 0
    if ((slots == 0)); then
        jobgen_note_pack_is_used
        jobgen_end_misfit
        return
    fi
    slot=${free[${#free[@]} - 1]}
    unset "free[${#free[@]} - 1]"
    kill -0 "${servers[slot]}" 2>/dev/null || jobgen_open_slot
    echo "$job $jobgen_attempt $seconds" >&"${inputs[slot]}"
    running[slot]=$job due[slot]=$((seconds ? SECONDS + seconds : 0))
}

jobgen_end_misfit() {
    local needs="nodes=$slot_nodes cores=$((slot_ranks * slot_cpus)) gpus=$slot_gpus"
    local has="nodes=${#jobgen_hosts[@]} cores=$jobgen_node_cpus gpus=$jobgen_node_gpus"
    ((slot_memory == 0)) || needs+=" memory=${slot_memory}M" has+=" memory=${jobgen_node_memory_mib}M"
    jobgen_end_for "$job" 1 "reason=it needs $needs, but its allocation has $has"
}

jobgen_open_slot() {
    local +x input
    exec {input}> >(jobgen_become_slot)
    servers[slot]=$! inputs[slot]=$input
}

jobgen_become_slot() {
    local +x other
    # Each slot's input must end when this script closes it.
    for other in "${inputs[@]}"; do exec {other}>&-; done
    jobgen_enter_slot 2>/dev/null
    exec "$BASH" "$JOBGEN_LIB/slot-shell.sh" "$jobgen_scheduler" "$slot" "$jobgen_time_limit_at" \
        >&"$finished" {finished}>&-
}

jobgen_close_slots() {
    local input
    while ((${#running[@]})); do jobgen_await_a_slot; done
    for input in "${inputs[@]}"; do exec {input}>&-; done
    servers=() inputs=()
}

# Returns when a slot is free, or after a second.
jobgen_await_a_slot() {
    local slot
    read -r -u "$finished" slot || return 0
    if [[ $slot != tick ]]; then
        jobgen_free_slot "$slot"
        return
    fi
    for slot in "${!running[@]}"; do
        kill -0 "${servers[slot]}" 2>/dev/null || read -t 0 -ru "$finished" || jobgen_free_slot "$slot"
    done
    jobgen_wake_slots
}

# A `read` with a time-out can lose what it has read, so the time comes down the same pipe.
jobgen_tick() { # PROCESS
    builtin trap '' TERM INT HUP USR1 USR2 ALRM
    source "$JOBGEN_LIB/pause.sh"
    while jobgen_pause 1 && kill -0 "$1"; do echo tick; done
} </dev/null 2>/dev/null

jobgen_free_slot() { # SLOT
    unset "running[$1]"
    free+=("$1")
}

# Wakes those whose job may have to be stopped. `jobgen cancel` asks for that with a file stop/JOB.
jobgen_wake_slots() {
    local slot has_requests=''
    [[ ! -d stop ]] || has_requests=1
    for slot in "${!running[@]}"; do
        if ((is_stopped)); then
            # Bash may have lost the first TERM, if that came together with a WINCH.
            kill "${servers[slot]}"
        elif ((due[slot] && SECONDS >= due[slot])) ||
            [[ -n $has_requests && -e stop/${running[slot]} ]]; then
            kill -WINCH "${servers[slot]}"
        fi
    done 2>/dev/null
}
