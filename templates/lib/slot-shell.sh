# shellcheck shell=bash disable=SC2034,SC2154 # the variables belong to slot.sh and job.sh
# bash slot-shell.sh SCHEDULER SLOT PACK_TIME_LIMIT_AT
#
# One slot of a pack. For each line JOB ATTEMPT SECONDS of its input it runs that job, and then
# prints SLOT. The signal WINCH has it see whether the job is cancelled or out of time.
#
# Starting bash and reading the library is half of what a short job costs. So the slot reads the
# library once, and runs a job.sh in a fork of itself if that script cannot tell the difference.

source "$JOBGEN_LIB/job.sh" "$1"
source "$JOBGEN_LIB/slot.sh"
# shellcheck source=/dev/null
source "$JOBGEN_LIB/schedulers/$1-pack.sh"

jobgen_serve_slot() { # SLOT
    local +x job seconds process='' is_stopped=''
    builtin trap 'is_stopped=1; jobgen_stop_process' TERM INT HUP USR2 ALRM
    builtin trap : WINCH
    jobgen_note_pack_is_used
    # This gives each job a process group of its own.
    set -m
    while read -r job jobgen_attempt seconds; do
        jobgen_work_in_slot
        echo "$1"
    done
} 2>/dev/null

jobgen_run_job_script() {
    jobgen_can_fork_job || exec bash job.sh
    set +m
    jobgen_is_forked=1 jobgen_attempt=1 JOBGEN_JOB_DIR=$PWD
    # shellcheck source=/dev/null
    source ./job.sh
}

# In a fork, $$ and $0 are the slot's. So every line must be an export of plain text or one of
# jobgen's own: a hook, a module's script or an edit could use them.
jobgen_can_fork_job() {
    local line lines library=''
    mapfile -t lines <job.sh || return 1
    # shellcheck disable=SC2016 # these are lines of the script
    for line in "${lines[@]}"; do
        case $line in
            '' | '#'* | 'cd "${PBS_O_WORKDIR:-.}" || exit') ;;
            'jobgen_exec "$JOBGEN_JOB_DIR/launch.sh" &') ;;
            '[[ -f launch.sh ]] || { echo "Submit this job from its own folder." >&2; exit 2; }') ;;
            "source "*"/job.sh $jobgen_scheduler || exit") library=${line#* } ;;
            *[\$\`\"\\\;\&\|\<\>\(]* | jobgen_find_module_command | jobgen_activate_*) return 1 ;;
            'export '* | jobgen_*) ;;
            *) return 1 ;;
        esac
    done
    # A job that an update has left as it was may have an older library than its pack.
    [[ ${library%% *} -ef $JOBGEN_LIB/job.sh ]]
}

# A forked job sources no script of a site.
jobgen_watch_sourcing() { :; }

jobgen_time_limit_at=$3
jobgen_serve_slot "$2"
