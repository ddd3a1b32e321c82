# shellcheck shell=bash
# Slurm sends CONT to all processes of a step, and then TERM to one after another. So a stopped
# process that runs again tells a packed job that TERM is on its way. A trap for CONT would not do:
# bash loses one of two signals that reach its `wait` together.

jobgen_start_sentinel() {
    local +x parent=$BASHPID state=''
    # In a process group of its own, it is woken if this process dies.
    set -m
    jobgen_stay_stopped "$parent" &
    set +m
    export JOBGEN_PACK_SENTINEL=$!
    disown $!
    while [[ $state != [TZ] ]] && read -r _ _ state _ <"/proc/$!/stat"; do :; done
} </dev/null &>/dev/null

# CONT also ends a suspension, after which the pack goes on.
jobgen_stay_stopped() { # PARENT
    builtin trap '' TERM INT HUP USR1 USR2 ALRM
    while kill -STOP "$BASHPID" && kill -0 "$1"; do sleep 3; done
}
