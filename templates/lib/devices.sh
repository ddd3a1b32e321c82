# shellcheck shell=bash disable=SC2034,SC2154 # `gpus` belongs to slot-share.sh
# Deals a node's cores and GPUs out to the slots of a pack.

source "$JOBGEN_LIB/intel.sh"

jobgen_cores=() # each as a list of its hardware threads
jobgen_gpus=()

# Prints a line for each core that this process may use.
jobgen_list_cores() {
    local range cpu siblings order=()
    local -A threads=()
    for range in $(grep -oP '^Cpus_allowed_list:\s*\K.*' /proc/self/status | tr , ' '); do
        for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu++)); do
            read -r siblings <"/sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list" ||
                siblings=$cpu
            [[ -n ${threads[$siblings]} ]] || order+=("$siblings")
            threads[$siblings]+=,$cpu
        done
    done 2>/dev/null
    for siblings in "${order[@]}"; do echo "${threads[$siblings]#,}"; done
}

jobgen_list_gpus() {
    local visible=${CUDA_VISIBLE_DEVICES:-${ROCR_VISIBLE_DEVICES:-$ZE_AFFINITY_MASK}}
    IFS=, read -ra jobgen_gpus <<<"${visible#NoDevFiles}"
}

# Pins this process to the slot's cores. A site may count hardware threads as cores. If even those
# are too few, the kernel is left to share them out.
jobgen_confine_to_cores() { # SLOT CORES SLOTS
    local IFS=, units=("${jobgen_cores[@]}") each=$2
    # shellcheck disable=SC2206 # they are split at the commas
    (($2 * $3 <= ${#units[@]})) || units=(${jobgen_cores[*]})
    (($3 > 1 && $2 * $3 <= ${#units[@]})) && type taskset &>/dev/null || return 0
    taskset -cp "${units[*]:$1 * each:each}" "$BASHPID" >/dev/null
}

# Sets `gpus` to the slot's, and hides the others.
jobgen_confine_to_gpus() { # SLOT GPUS
    local IFS=, index own=()
    # Some launchers show a task only one of the node's GPUs.
    ((${#jobgen_gpus[@]} >= jobgen_node_gpus)) || jobgen_gpus=()
    for ((index = $1 * $2; index < ($1 + 1) * $2; index++)); do
        own+=("${jobgen_gpus[index]:-$index}")
    done
    gpus=${own[*]}
    unset HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ROCR_VISIBLE_DEVICES
    # This is the order of nvidia-smi, by which the samples name the GPUs.
    export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=$gpus
    export ZE_AFFINITY_MASK=$gpus HABANA_VISIBLE_MODULES=$gpus
    # AMD's runtime would apply CUDA_VISIBLE_DEVICES to what its own variable has left.
    if [[ -e /dev/kfd ]]; then
        unset CUDA_VISIBLE_DEVICES
        export ROCR_VISIBLE_DEVICES=$gpus
    fi
    jobgen_claim_intel_tiles "$jobgen_node_gpus"
}
