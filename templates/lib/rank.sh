# shellcheck shell=bash
# The functions that a job's launch.sh calls. Those named jobgen_rank_* export the rank's numbers
# and its node, each for one way of starting ranks.

# shellcheck source=job-env.sh
[[ -n $JOBGEN_LIB ]] || source "${BASH_SOURCE[0]%/*}/job-env.sh"
export JOBGEN_RANK JOBGEN_LOCAL_RANK JOBGEN_SIZE JOBGEN_NODE JOBGEN_NODE_RANK

jobgen_rank_alone() {
    JOBGEN_RANK=0
    jobgen_rank_on_one_host 1
}

# jobgen_start_ranks has set JOBGEN_RANK.
jobgen_rank_on_one_host() { # SIZE
    JOBGEN_LOCAL_RANK=$JOBGEN_RANK JOBGEN_SIZE=$1
    JOBGEN_NODE=$JOBGEN_HEAD_NODE JOBGEN_NODE_RANK=0
}

jobgen_rank_from_srun() {
    JOBGEN_RANK=$SLURM_PROCID JOBGEN_LOCAL_RANK=$SLURM_LOCALID JOBGEN_SIZE=$SLURM_NTASKS
    JOBGEN_NODE=$SLURMD_NODENAME JOBGEN_NODE_RANK=$SLURM_NODEID
}

# For Open MPI, jsrun, MPICH, PALS, torchrun and Flux. The arguments serve where it is silent.
jobgen_rank_from_launcher() { # SIZE RANKS_PER_NODE
    jobgen_take_first JOBGEN_RANK 0 \
        {OMPI_COMM_WORLD,JSM_NAMESPACE,PMIX,PMI}_RANK PALS_RANKID RANK FLUX_TASK_RANK SLURM_PROCID
    jobgen_take_first JOBGEN_LOCAL_RANK 0 {OMPI_COMM_WORLD,JSM_NAMESPACE}_LOCAL_RANK \
        MPI_LOCALRANKID PMI_LOCAL_RANK PALS_LOCAL_RANKID LOCAL_RANK FLUX_TASK_LOCAL_ID SLURM_LOCALID
    jobgen_take_first JOBGEN_SIZE "$1" {OMPI_COMM_WORLD,JSM_NAMESPACE,PMI,WORLD}_SIZE
    local host own
    own=$(uname -n)
    JOBGEN_NODE_RANK=0
    while read -r host && [[ ${host%%.*} != "${own%%.*}" ]]; do
        JOBGEN_NODE_RANK=$((JOBGEN_NODE_RANK + 1))
    done <"$JOBGEN_HOSTFILE"
    JOBGEN_NODE=${host:-$own}
    # The scheduler may have other names for the nodes.
    [[ -n $host ]] || JOBGEN_NODE_RANK=$((JOBGEN_RANK / $2))
}

# Sets TARGET to the first of the variables that is not empty.
jobgen_take_first() { # TARGET DEFAULT NAME...
    local name value=$2
    for name in "${@:3}"; do
        [[ -z ${!name} ]] || { value=${!name} && break; }
    done
    printf -v "$1" %s "$value"
}

# A rank that fails has the others stopped. So after the warning signal it waits for them, to let
# them finish their checkpoints. For that, the rest of launch.sh runs as a child.
jobgen_wait_for_peers_after_warning() { # the arguments of launch.sh
    [[ $1 != --command ]] || return 0
    set +e
    local +x status is_stopped='' ended folder=$JOBGEN_JOB_DIR/ranks.$JOBGEN_ATTEMPT
    (trap - INT QUIT; exec "$0" --command) <&0 &
    trap 'is_stopped=1; kill $! 2>/dev/null' TERM
    trap 'kill -USR1 $! 2>/dev/null' USR1
    trap 'kill -USR2 $! 2>/dev/null' USR2
    while wait $!; status=$?; ((status > 128)) && kill -0 $! 2>/dev/null; do :; done
    : >"$folder/$JOBGEN_RANK"
    while ((status && !is_stopped && $(date +%s) >= JOBGEN_WARN_AT)); do
        ended=("$folder"/*)
        ((${#ended[@]} < JOBGEN_SIZE)) || break
        sleep 1
    done
    exit "$status"
}
