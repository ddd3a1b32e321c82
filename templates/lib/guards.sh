# shellcheck shell=bash disable=SC2154 # the settings belong to job.sh
# Starts guard.sh on every node, and follows the guards through the files in nodes.N: `control`
# has the job's order, and NODE.state has each guard's report.

jobgen_guards= # the process that lasts as long as the guards do

# Goes on only when every node is set up and sampling. If job.sh defines jobgen_node_launcher, that
# starts its argument once on each node, in the background.
jobgen_start_guards() {
    jobgen_begin_stage setup
    local +x node
    jobgen_nodes=$JOBGEN_JOB_DIR/nodes.$JOBGEN_ATTEMPT
    mkdir -p "$jobgen_nodes"
    echo wait >"$jobgen_nodes/control"
    for node in "${jobgen_hosts[@]}"; do echo starting >"$jobgen_nodes/$node.state"; done
    rm -f "$jobgen_nodes"/*.taken
    jobgen_launch_on_nodes "$JOBGEN_JOB_DIR/guard.sh"
    jobgen_guards=$!
    # A plain `wait` in a hook would otherwise wait for the guards, which wait for the job.
    disown "$jobgen_guards" 2>/dev/null || true
    jobgen_await_setup
}

jobgen_await_setup() {
    local node state failure late=all deadline=$((SECONDS + jobgen_hook_timeout_s))
    while [[ -n $late ]]; do
        ((SECONDS <= deadline)) || jobgen_fail "setup took longer than hook_timeout on$late"
        kill -0 "$jobgen_guards" 2>/dev/null ||
            jobgen_fail "guard.sh ended before the nodes were ready"
        sleep 0.05
        late=
        for node in "${jobgen_hosts[@]}"; do
            read -r state failure <"$jobgen_nodes/$node.state" || true
            case $state in
                ready) ;;
                failed) jobgen_fail "setup failed on $node with $failure" "$failure" ;;
                *) late+=" $node" ;;
            esac
        done
    done
}

# The guards are told through a file, since a launcher answers a signal by killing its tasks.
jobgen_release_nodes() {
    [[ -z $jobgen_guards ]] || echo stop 1<>"$jobgen_nodes/control"
}

jobgen_await_reset() {
    [[ -n $jobgen_guards ]] || return 0
    local node state deadline=$((SECONDS + jobgen_hook_timeout_s))
    while ((SECONDS < deadline)) && kill -0 "$jobgen_guards" 2>/dev/null; do sleep 0.05; done
    # A signal may end a node launcher before the guards, which the scheduler kills as soon as this
    # script has ended.
    [[ -n $jobgen_has_node_launcher && -n $jobgen_signal ]] || return 0
    ((deadline < SECONDS + 60)) || deadline=$((SECONDS + 60))
    for node in "${jobgen_hosts[@]}"; do
        while ((SECONDS < deadline)); do
            IFS=' ' read -r state _ <"$jobgen_nodes/$node.state"
            case $state in starting | reset | stopped) break ;; esac
            sleep 0.05
        done
    done
}
