//! Every way in which a job can end is told apart.

use serde_json::json;

use crate::cluster::{Cluster, OwnCluster, await_output, slurm_id, submit};
use crate::support::{Sandbox, eventually};

#[track_caller]
fn assert_end(sandbox: &Sandbox, job: usize, state: &str, reason: &str) {
    let job = &sandbox.jobs()[job];
    assert!(job["state"] == state && job["reason"].as_str().unwrap_or_default().contains(reason), "{job}");
}

// Its name makes it start first, since it takes the longest.
#[test]
#[ignore = "needs real Slurm"]
fn a_job_that_reaches_its_time_limit_is_a_timeout() {
    Cluster::on_both(|cluster| {
        let sandbox = cluster.sandbox(
            "resources: {nodes: 2, tasks_per_node: 1, time: 1m}
params: {start: [srun, none], on_term: ['-', 'exit 0']}
launcher: '{{ start }}'
command: trap {{ on_term }} TERM; sleep 600 & wait
",
        );
        submit(&sandbox);
        eventually("the jobs have ended", || (0..4).all(|job| sandbox.job_dir(job).join("done.1").exists()));
        sandbox.jobgen("wait").exits(1);
        for job in 0..4 {
            assert_end(&sandbox, job, "timeout", "time limit of 1m");
        }
    });
}

#[test]
#[ignore = "needs real Slurm"]
fn one_failing_rank_gives_its_exit_code_and_its_last_words() {
    Cluster::on_both(|cluster| {
        let sandbox = cluster.sandbox(
            "resources: {nodes: 2, tasks_per_node: 2}
params: {culprit: [0, 3]}
command: |
  ((JOBGEN_RANK == {{ culprit }})) || exec sleep 600
  echo out of luck >&2
  exit 3
",
        );
        submit(&sandbox);
        sandbox.jobgen("wait").exits(1);
        for job in 0..2 {
            assert_end(&sandbox, job, "failed", "the command exited with 3");
            assert_eq!(sandbox.jobs()[job]["exit_code"], json!(3));
            sandbox.jobgen(&format!("status --job {job}")).ok().prints("out of luck");
        }
    });
}

#[test]
#[ignore = "needs real Slurm"]
fn a_rank_that_crashes_is_named() {
    let sandbox = Cluster::Cgroup.sandbox(
        "resources: {nodes: 2, tasks_per_node: 1}\ncommand: ((JOBGEN_RANK == 0)) || kill -SEGV $$; sleep 600\n",
    );
    sandbox.jobgen("run -p slurm").exits(1);
    assert_end(&sandbox, 0, "failed", "task 1: Segmentation fault");
}

#[test]
#[ignore = "needs real Slurm"]
fn jobgen_cancel_and_scancel_are_told_apart() {
    Cluster::on_both(|cluster| {
        let sandbox = cluster.sandbox(
            "params: {start: [srun, none], on_term: ['-', 'exit 0'], by: [jobgen, scancel]}
launcher: '{{ start }}'
command: trap {{ on_term }} TERM; echo up; sleep 600 & wait
",
        );
        submit(&sandbox);
        (0..8).for_each(|job| await_output(&sandbox, job, "up"));
        sandbox.bash(&format!("scancel {}", [1, 3, 5, 7].map(|job| slurm_id(&sandbox, job)).join(" "))).ok();
        sandbox.jobgen("cancel --job 0,2,4,6").ok();
        sandbox.jobgen("wait").exits(1);
        for job in 0..8 {
            assert_end(&sandbox, job, "cancelled", ["`jobgen cancel`", "outside jobgen"][job % 2]);
        }
    });
}

#[test]
#[ignore = "needs real Slurm"]
fn a_requeued_job_runs_again_under_its_id() {
    Cluster::on_both(|cluster| {
        let sandbox =
            cluster.sandbox("command: echo run ${SLURM_RESTART_COUNT:-0}; ((SLURM_RESTART_COUNT)) || sleep 600\n");
        submit(&sandbox);
        await_output(&sandbox, 0, "run 0");
        let id = slurm_id(&sandbox, 0);
        sandbox.bash(&format!("scontrol requeue {id}")).ok();
        eventually("it is queued again", || {
            let states = sandbox.states();
            assert!(states == ["running"] || states == ["queued"], "{states:?}");
            states == ["queued"]
        });
        // Slurm would hold it back for two minutes.
        eventually("it has run again", || {
            sandbox.bash(&format!("sleep 1; scontrol update JobId={id} StartTime=now"));
            sandbox.job_file(0, "job.out").contains("run 1")
        });
        sandbox.jobgen("wait").ok();
        assert_eq!(slurm_id(&sandbox, 0), id);
    });
}

/// Ends jobs in four ways, and asks jobgen only once the controller has forgotten them.
fn purged(accounting: &str) -> (Sandbox, OwnCluster) {
    let cluster = OwnCluster::start(&[("ACCOUNTING", accounting), ("EXTRA_CONF", "MinJobAge=2")]);
    let sandbox = cluster.sandbox(
        "params: {code: ['true', exit 3, 'echo up; sleep 600', kill -KILL $PPID]}
launcher: none
command: '{{ code | raw }}'
",
    );
    sandbox.write("platforms/slurm.yaml", "grace: 1s\n");
    sandbox.jobgen("render -p slurm").ok();
    let sent = sandbox.jobgen("submit --json").ok().json();
    await_output(&sandbox, 2, "up");
    sandbox.bash(&format!("scancel {}", sent["jobs"][2]["scheduler_id"])).ok();
    eventually("the jobs are purged", || sandbox.bash("squeue -h -t all").ok().stdout.is_empty());
    sandbox.jobgen("wait").exits(1);
    assert_end(&sandbox, 0, "succeeded", "");
    assert_end(&sandbox, 1, "failed", "the command exited with 3");
    assert_end(&sandbox, 2, "cancelled", "outside jobgen");
    (sandbox, cluster)
}

#[test]
#[ignore = "needs real Slurm"]
fn accounting_explains_purged_jobs() {
    let (sandbox, _cluster) = purged("1");
    assert_end(&sandbox, 3, "failed", "no done file");
}

#[test]
#[ignore = "needs real Slurm"]
fn a_purged_job_is_lost_only_if_it_left_no_word() {
    let (sandbox, _cluster) = purged("0");
    assert_end(&sandbox, 3, "lost", "no done file");
}
