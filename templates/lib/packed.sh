# shellcheck shell=bash disable=SC2034,SC2154 # the variables belong to job.sh
# What is particular to a job that runs in a slot of a pack. slot.sh is the other side.

jobgen_take_slot() { # ID PACK SLOTS_PER_NODE GPUS NODE...
    jobgen_id=$1 jobgen_cluster=$JOBGEN_PACK_CLUSTER jobgen_hosts=("${@:5}")
    jobgen_note "pack=$2" "slots_per_node=$3" "gpus=${4#-}"
}
# shellcheck disable=SC2086 # its words are plain
jobgen_take_slot $JOBGEN_PACK
# shellcheck disable=SC2206 # so are these
JOBGEN_STEP=($JOBGEN_PACK_STEP)       # the options that keep srun or `flux run` in the slot
jobgen_is_packed=1
jobgen_slot_spare=$JOBGEN_PACK_SPARE
jobgen_sentinel=$JOBGEN_PACK_SENTINEL # see sentinel.sh
jobgen_can_requeue=
jobgen_writes_own_logs=

# Takes up what differs among the jobs of a slot, which reads the lines above only once.
jobgen_enter_pack() {
    jobgen_deadline=$JOBGEN_PACK_DEADLINE # in microseconds; 0 if the job has no limit
    jobgen_time_limit_at=
    ((jobgen_deadline == 0)) || jobgen_time_limit_at=$((jobgen_deadline / 1000000))
    # A run that this job starts is no part of the pack.
    unset "${!JOBGEN_PACK@}"
}

# The pack's own guards have set the nodes up.
jobgen_start_guards() { :; }

jobgen_has_timed_out() {
    jobgen_read_clock
    ((jobgen_deadline && ${jobgen_now/./} >= jobgen_deadline))
}

jobgen_note_signal() {
    ! jobgen_has_timed_out || jobgen_note cause=timeout
}

jobgen_pack_may_be_stopping() {
    local state=T
    [[ -z $jobgen_sentinel ]] || read -r _ _ state _ <"/proc/$jobgen_sentinel/stat"
    [[ $state != [TZ] || $jobgen_status == 143 || $jobgen_status == 130 ]]
} 2>/dev/null

# The slot sees in the done file that the job goes on.
jobgen_can_go_on() { :; }
jobgen_go_on() { :; }
