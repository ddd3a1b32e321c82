//! How a slot of a pack runs one job after another.

use itertools::Itertools;

use crate::packs::packed;
use crate::site::{Scheduler, Site};

on_schedulers! {
    [
        slurm: Slurm = "needs real Slurm", lsf: Lsf, cobalt: Cobalt, pbs: Pbs, flux: Flux,
        sge: Sge = "needs real Grid Engine"
    ] [
        only_a_script_without_shell_text_of_the_user_is_forked,
        a_clean_exit_at_the_time_limit_is_a_timeout,
    ]
}

const ONE_SLOT: &str = "pack: {nodes: 1, time: 20m, cpus_per_node: 1}\n";

fn in_one_slot(scheduler: Scheduler, yaml: &str) -> Site {
    Site::new(scheduler, &format!("{ONE_SLOT}{yaml}"))
}

fn add_before_command(site: &Site, job: usize, line: &str) {
    let script = site.job_dir(job).join("job.sh");
    let mark = "\njobgen_begin_command";
    let edited = site.read(&script).replace(mark, &format!("\n{line}{mark}"));
    site.write(&script, edited);
}

fn only_a_script_without_shell_text_of_the_user_is_forked(scheduler: Scheduler) {
    let site = in_one_slot(
        scheduler,
        "repeat: 4
env: {WORDS: a b}
command: grep -ao -e slot-shell -e job.sh /proc/$PPID/cmdline; echo $((${OWN:-$PPID} == PPID))",
    );
    site.write("own.sh", "export OWN=$$");
    site.render("--set time=1m").ok();
    add_before_command(&site, 1, "export OWN=$$");
    add_before_command(&site, 2, "source ../../../../own.sh");
    site.jobgen("submit").ok();
    site.wait().ok();
    let outputs = (0..4).map(|job| site.job_file(job, "job.out")).join("");
    assert_eq!(
        outputs.split_whitespace().join(" "),
        "slot-shell 1 job.sh 1 job.sh 1 slot-shell 1"
    );
}

/// There are many jobs, since each script races with its command for the signal.
fn a_clean_exit_at_the_time_limit_is_a_timeout(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "pack: {nodes: 1, time: 20m, cpus_per_node: 2}
repeat: 6
command: trap 'exit 0' TERM; sleep 600 & wait",
    );
    site.submit("--set time=2s");
    site.wait().exits(1);
    assert_eq!(site.states(), ["timeout"; 6]);
}

#[test]
#[ignore = "needs real Slurm"]
fn a_command_can_be_interrupted_as_under_srun() {
    let site = in_one_slot(
        Scheduler::Slurm,
        "command: bash -c 'trap \"echo got it\" INT; kill -INT $$'",
    );
    site.submit("");
    site.wait().ok();
    assert_eq!(site.job_file(0, "job.out"), "got it\n");
}

#[test]
fn a_script_that_has_lost_its_end_says_so() {
    let site = in_one_slot(Scheduler::Pbs, "command: 'true'");
    site.render("").ok();
    let script = site.job_dir(0).join("job.sh");
    site.write(&script, site.read(&script).replace("jobgen_end", ""));
    site.jobgen("submit").ok();
    site.wait()
        .exits(1)
        .says("job.sh ended before `jobgen_end`");
}

/// A `:` keeps job 1 from being forked. Job 2 would show what the first ones have left in the slot.
#[test]
fn a_forked_job_runs_as_one_with_a_bash_of_its_own() {
    let site = in_one_slot(
        Scheduler::Pbs,
        "repeat: 3
command: |
  env | sort | grep -v '^SHLVL=' | sed 's#jobs/{{ job_id }}#jobs/N#'
  grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd; readlink /proc/self/fd/0; umask
  exit 3",
    );
    site.render("--set time=1m").ok();
    add_before_command(&site, 1, ":");
    site.jobgen("submit").ok();
    site.wait().exits(1);
    let seen = |job| {
        let done = site.job_file(job, "done.1");
        let is_time = |line: &&str| line.contains("start=") || line.contains("end=");
        let facts = done.lines().filter(|line| !is_time(line)).join("\n");
        [
            site.job_file(job, "job.out"),
            site.job_file(job, "job.err"),
            facts,
        ]
        .join("\n")
    };
    assert!(seen(1).contains("JOBGEN_RANK=0") && seen(1).contains("command_status=3"));
    assert_eq!(seen(0), seen(1));
    assert_eq!(seen(2), seen(1));
}

#[test]
fn a_forked_job_stops_at_a_failing_line_of_its_script() {
    let site = in_one_slot(Scheduler::Pbs, "repeat: 2\ncommand: touch ran");
    site.render("--set time=1m").ok();
    add_before_command(&site, 0, "export 0=1");
    site.jobgen("submit").ok();
    site.wait().exits(1);
    assert_eq!(site.states(), ["failed", "succeeded"]);
    assert!(!site.job_dir(0).join("ran").exists());
}

#[test]
fn a_pack_whose_slots_cannot_start_is_not_sent_again() {
    let site = in_one_slot(Scheduler::Pbs, "repeat: 2\ncommand: 'true'");
    site.render("--set time=1m").ok();
    site.write(site.job_dir(0).join("../../lib/slot-shell.sh"), "exit 1");
    site.jobgen("submit").ok();
    site.wait().exits(1).says("its pack started no job");
    assert_eq!(site.accepted().len(), 1);
}

#[test]
fn jobs_side_by_side_are_pinned_to_different_cores() {
    let site = packed(
        Scheduler::Pbs,
        "repeat: 2\ncommand: grep Cpus_allowed_list /proc/self/status",
    );
    site.submit("--set time=1m");
    site.wait().ok();
    let has_two_cores = site.bash("nproc").stdout != "1\n";
    assert_eq!(
        site.job_file(0, "job.out") != site.job_file(1, "job.out"),
        has_two_cores
    );
}

#[test]
fn a_slot_outlasts_a_job_that_ignores_its_limit_and_is_replaced_when_killed() {
    let site = Site::new(
        Scheduler::Pbs,
        "pack: {nodes: 1, time: 20m, cpus_per_node: 1}
params: {n: [0, 1, 2]}
before: (({{ n }} != 1)) || kill -KILL $PPID
command: (({{ n }})) || { trap '' TERM; sleep 600; }",
    );
    site.submit("--set time=3s");
    site.wait().exits(1);
    assert_eq!(site.states(), ["timeout", "succeeded", "succeeded"]);
}

#[test]
fn a_job_whose_command_gets_the_signal_first_still_notes_it() {
    let job = "command: (sleep 0.3; kill $PPID) & kill $$";
    let site = packed(Scheduler::Pbs, job);
    site.submit("");
    site.wait().exits(1);
    assert!(site.job_file(0, "done.1").contains("signal=TERM"));
}

/// The command stands for Slurm, which sends CONT to all processes and then TERM to one after another.
/// After a suspension there is only the CONT.
#[test]
#[ignore = "needs real Slurm"]
fn a_command_that_answers_slurms_signal_with_0_is_no_success() {
    let site = in_one_slot(
        Scheduler::Slurm,
        "params: {term: [1, 0]}
command: pkill -CONT -s 0; ((! {{ term }})) || { (sleep 0.3; kill $PPID) & }",
    );
    site.submit("--set time=1m");
    site.wait().exits(1);
    assert!(site.job_file(0, "done.1").contains("signal=TERM"));
    assert_eq!(site.states()[1], "succeeded");
}

#[test]
#[ignore = "needs real Slurm"]
fn a_job_awaits_its_signal_after_slurms_notice_even_without_srun() {
    let site = Site::new(
        Scheduler::Slurm,
        "launcher: none
params: {status: [0, 1]}
command: |
  echo 'slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT noon ***' >&2
  (sleep 0.3; kill $PPID) &
  exit {{ status }}",
    );
    site.submit("");
    site.wait().exits(1);
    for job in 0..2 {
        assert!(site.job_file(job, "done.1").contains("signal=TERM"));
    }
}
