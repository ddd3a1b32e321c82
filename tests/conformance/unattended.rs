//! What goes on after one `submit`, with no jobgen running.

use itertools::Itertools;

use crate::site::{Scheduler, Site};
use crate::support::eventually;

on_schedulers! {
    [
        direct: Direct, slurm: Slurm = "needs real Slurm", lsf: Lsf, pbs: Pbs,
        sge: Sge = "needs real Grid Engine", flux: Flux, real_flux: RealFlux = "needs real Flux"
    ] [
        a_chain_of_checkpoints_goes_on_up_to_its_maximum,
        a_cancel_ends_a_chain,
        notices_come_once,
    ]
}

mod throttled {
    on_schedulers! {
        [
            slurm: Slurm = "needs real Slurm", lsf: Lsf, pbs: Pbs, flux: Flux,
            sge: Sge = "needs real Grid Engine", real_flux: RealFlux = "needs real Flux"
        ] [the_scheduler_keeps_to_max_running]
    }
    use super::the_scheduler_keeps_to_max_running;
}

/// Under PBS a job waits only for the one just before it.
mod throttled_and_cancelled {
    on_schedulers! {
        [
            slurm: Slurm = "needs real Slurm", lsf: Lsf, flux: Flux,
            sge: Sge = "needs real Grid Engine", real_flux: RealFlux = "needs real Flux"
        ] [a_cancel_of_waiting_jobs_keeps_the_limit]
    }
    use super::a_cancel_of_waiting_jobs_keeps_the_limit;
}

mod at_the_limit {
    on_schedulers! {
        [
            direct: Direct, slurm: Slurm = "needs real Slurm", lsf: Lsf, flux: Flux,
            sge: Sge = "needs real Grid Engine", real_flux: RealFlux = "needs real Flux"
        ] [
            a_job_that_is_stopped_at_its_limit_goes_on,
            a_time_limit_that_earns_no_retry_gives_notice,
        ]
    }
    use super::{
        a_job_that_is_stopped_at_its_limit_goes_on, a_time_limit_that_earns_no_retry_gives_notice,
    };
}

fn attempts(site: &Site) -> String {
    let csv = site.jobgen("collect --attempts --format csv --columns id,attempt,state,v");
    csv.ok().stdout.lines().skip(1).join(" ")
}

fn a_chain_of_checkpoints_goes_on_up_to_its_maximum(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "params: {parts: [3, 9]}
signal: {before: 597s}
retries: 2
command: |
  trap 'echo >>checkpoint; echo {{ parts }} >>{{ project_dir }}/ran; exit 75' USR1
  echo v=$JOBGEN_ATTEMPT
  if ((JOBGEN_ATTEMPT == {{ parts }})); then echo done >>{{ project_dir }}/ran; exit; fi
  while :; do sleep 0.1; done
metrics: {v: {pattern: 'v={int}', reduce: sum}}",
    );
    site.submit("").says("Safe to log out");
    site.await_lines("ran", 6);
    site.wait().exits(1);
    assert_eq!(
        attempts(&site),
        "0,1,timeout,1 0,2,timeout,2 0,3,succeeded,3 1,1,timeout,1 1,2,timeout,2 1,3,timeout,3"
    );
    assert_eq!(site.read("ran").lines().count(), 6);
}

fn a_job_that_is_stopped_at_its_limit_goes_on(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "retries: 1
command: echo v=$JOBGEN_ATTEMPT | tee -a {{ project_dir }}/ran; ((JOBGEN_ATTEMPT > 1)) || sleep 600
metrics: {v: {pattern: 'v={int}', reduce: sum}}",
    );
    site.submit(site.short_limit());
    site.await_lines("ran", 1);
    site.reach_the_limit();
    site.await_lines("ran", 2);
    site.wait().ok();
    assert_eq!(attempts(&site), "0,1,timeout,1 0,2,succeeded,2");
}

const NO_RETRY_AFTER_TIMEOUT: &str = "retries: {max: 1, after: [failed]}
notify: {command: 'echo $JOBGEN_EVENT >>notices'}";

fn a_time_limit_that_earns_no_retry_gives_notice(scheduler: Scheduler) {
    let command = "command: echo >>{{ project_dir }}/ran; sleep 600";
    let site = Site::new(scheduler, &format!("{NO_RETRY_AFTER_TIMEOUT}\n{command}"));
    site.submit(site.short_limit());
    site.await_lines("ran", 1);
    site.reach_the_limit();
    assert_eq!(site.await_lines("notices", 2), ["failure", "end"]);
}

#[test]
fn a_warned_or_packed_job_that_earns_no_retry_gives_notice() {
    let warned =
        "signal: {before: 597s}\ncommand: trap 'exit 75' USR1; while :; do sleep 0.1; done";
    let packed = "pack: {nodes: 1, time: 5m, cpus_per_node: 1}\ncommand: sleep 600";
    for (job, flags) in [(warned, ""), (packed, "--set time=2s")] {
        let site = Site::new(Scheduler::Pbs, &format!("{NO_RETRY_AFTER_TIMEOUT}\n{job}"));
        site.submit(flags);
        assert_eq!(site.await_lines("notices", 2), ["failure", "end"]);
        site.wait().exits(1);
        assert_eq!(site.states(), ["timeout"]);
    }
}

fn a_cancel_ends_a_chain(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "retries: {max: 5, after: [failed, timeout]}
command: echo >>{{ project_dir }}/ran; ((JOBGEN_ATTEMPT > 1)) && sleep 600",
    );
    site.submit("");
    site.await_lines("ran", 2);
    site.jobgen("cancel").ok();
    site.wait().exits(1);
    assert_eq!(site.states(), ["cancelled"]);
    assert_eq!(site.jobs()[0]["attempt"], 2);
}

fn notices_come_once(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "notify: {command: 'echo $JOBGEN_EVENT {{ job_name }} >>notices'}
name: it's mine
params: {n: [1, 2, 3]}
steps:
  first:
    before: until [[ -e {{ project_dir }}/sent ]]; do sleep 0.1; done
    command: (({{ n }} == 1 || JOBGEN_ATTEMPT > 1))
  second: {needs: [first], command: 'true'}",
    );
    site.submit("").says("Safe to log out");
    // Flux refuses a job that needs one which has failed already.
    site.write("sent", "");
    assert_eq!(
        site.await_lines("notices", 2),
        ["failure it's mine", "end it's mine"]
    );
    site.wait().exits(1);
    site.jobgen("retry").ok();
    site.wait().ok();
    assert_eq!(site.await_lines("notices", 3)[2..], ["end it's mine"]);
}

/// Jobs 0-5 go as two arrays, and the others singly.
fn the_scheduler_keeps_to_max_running(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "params: {n: {from: 0, to: 8}}
resources: {time: '{{ 5 if n < 6 else n }}m'}
command: |
  cd {{ project_dir }}; touch at.{{ n }}; ls at.* | wc -l >>counts
  until (($(wc -l <counts) > 1)); do sleep 0.1; done
  sleep 0.5; rm at.{{ n }}; (({{ n }} != 1))",
    );
    site.profile("max_array_size: 3");
    site.jobgen(&format!("render -p {}", scheduler.platform()))
        .ok();
    site.jobgen("submit --max-running 2")
        .ok()
        .says("Submitted 9 jobs")
        .says("Safe to log out");
    assert_eq!(site.await_lines("counts", 9).iter().max().unwrap(), "2");
    site.wait().exits(1);
}

/// Job 0 ends only after a later job of another run has ended, so the scheduler has had its chance
/// to start job 3.
fn a_cancel_of_waiting_jobs_keeps_the_limit(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "repeat: 4
command: |
  cd {{ project_dir }}; echo start {{ job_id }} >>ran
  until [[ -e go ]]; do sleep 0.1; done; echo end {{ job_id }} >>ran",
    );
    site.render("").ok();
    site.jobgen("submit --max-running 1 --no-array").ok();
    site.await_lines("ran", 1);
    site.jobgen("cancel --job 1,2").ok();
    site.write("other.yaml", "command: touch {{ project_dir }}/go");
    site.render("-f other.yaml").ok();
    site.jobgen("submit").ok();
    assert_eq!(
        site.await_lines("ran", 4),
        ["start 0", "end 0", "start 3", "end 3"]
    );
}

#[test]
#[ignore = "needs real Slurm"]
fn what_needs_a_job_waits_for_its_last_attempt() {
    let site = Site::new(
        Scheduler::Slurm,
        "params: {n: [1, 2]}
retries: {max: 1, after: [failed]}
steps:
  first: {command: '((JOBGEN_ATTEMPT == {{ n }}))'}
  second: {needs: [first], command: 'echo {{ n }} >>{{ project_dir }}/ran'}",
    );
    site.submit("").says("Safe to log out");
    site.await_lines("ran", 2);
    site.wait().ok();
}

#[test]
#[ignore = "needs real Slurm"]
fn slurm_is_asked_for_the_one_mail() {
    let site = Site::new(
        Scheduler::Slurm,
        "notify: me@example.invalid\nrepeat: 3\ncommand: 'true'",
    );
    site.submit("");
    site.wait().ok();
    let records = (0..3).map(|job| {
        site.bash(&format!("scontrol -o show job {}", site.id(job)))
            .stdout
    });
    let mailing: Vec<String> = records
        .filter(|job| job.contains("MailUser=me@example.invalid"))
        .collect();
    assert!(
        mailing.len() == 1 && mailing[0].contains(" has ended"),
        "{mailing:?}"
    );
}

#[test]
fn an_end_that_no_job_sees_is_mailed_by_advance() {
    let site = Site::new(
        Scheduler::Pbs,
        "notify: {mail: me@example.invalid, when: end}\ncommand: 'true'",
    );
    site.install("mail", r#"echo "$@" >>~/mails"#);
    site.set("hold", "");
    site.submit("");
    site.cancel_by_hand(0);
    site.await_empty_queue();
    for _ in 0..2 {
        site.jobgen("advance").ok();
    }
    assert_eq!(
        site.read("../home/mails"),
        "-s 0001-project-pbs has ended, with failures me@example.invalid\n"
    );
}

#[test]
fn the_notice_of_the_end_leaves_out_what_has_been_mended() {
    for (retried, notice) in [("0,1", "ended:"), ("0", "ended, with failures:1")] {
        let site = Site::new(
            Scheduler::Pbs,
            "notify: {command: 'echo \"${JOBGEN_MESSAGE#* has }:$JOBGEN_FAILED_JOB\" >>notices', when: end}
repeat: 3
command: |
  until (({{ job_id }} < 2)) || [[ -e {{ project_dir }}/go ]]; do sleep 0.1; done
  (({{ job_id }} == 2 || JOBGEN_ATTEMPT > 1))",
        );
        site.submit("");
        eventually("two have failed", || site.states()[..2] == ["failed"; 2]);
        site.jobgen(&format!("retry --job {retried}")).ok();
        site.write("go", "");
        assert_eq!(site.await_lines("notices", 1), [notice]);
    }
}

const COUNTED: &str = "repeat: 4\ncommand: echo {{ job_id }} >>{{ project_dir }}/ran";

#[test]
fn advance_sends_what_is_held_and_is_safe_beside_others() {
    let site = Site::new(Scheduler::Cobalt, COUNTED);
    site.render("").ok();
    let told = site.jobgen("submit --max-running 1").ok();
    told.says("Not safe to log out: only jobgen can send jobs 1-3");
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                eventually("all have run", || {
                    site.jobgen("advance").ok();
                    site.states() == ["succeeded"; 4]
                });
            });
        }
    });
    assert_eq!(site.read("ran"), "0\n1\n2\n3\n");
    assert_eq!(site.jobgen("advance").ok().stderr, "");
}

#[test]
fn a_detached_wait_sends_the_rest() {
    let site = Site::new(Scheduler::Cobalt, COUNTED);
    site.render("").ok();
    site.jobgen("submit --max-queued 2 --detach")
        .ok()
        .says("Safe to log out, as long as");
    site.await_lines("ran", 4);
    eventually("it has ended", || {
        !site.jobgen("status").stderr.contains("background")
    });
}

#[test]
fn status_names_a_detached_wait_and_cancel_ends_it() {
    let site = Site::new(Scheduler::Cobalt, COUNTED);
    site.set("hold", "");
    site.render("").ok();
    site.jobgen("submit --max-queued 1 --detach").ok();
    let note = site.job_file(0, "../../wait.process");
    let process = note.split_whitespace().last().unwrap();
    site.jobgen("status")
        .says(&format!("runs in the background, as process {process}"));
    site.jobgen("cancel")
        .ok()
        .says("Ended the background `wait`");
    let words = || std::fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    eventually("it is gone", || words().is_empty());
    assert_eq!(site.states(), ["cancelled"; 4]);
}
