//! The run's own files are late, cut short, copied, or cannot be written.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::pipeline::{
    PIPELINE, assert_outcome, await_start, await_state, close_gate, duplicates, entries,
    expect_first_ends, expect_success, finish, in_both_modes, open_gate, run_dir, wait,
};
use crate::random::Dice;
use crate::site::{Scheduler, Site};
use crate::support::{Outcome, eventually};

on_schedulers! {
    [slurm: Slurm = "needs real Slurm", pbs: Pbs] [
        a_truncated_submission_or_retry_is_found_in_the_queue,
    ]
}

fn rendered(scheduler: Scheduler, yaml: &str) -> Site {
    let site = Site::new(scheduler, yaml);
    site.render("").ok();
    site
}

#[test]
#[ignore = "needs real Slurm"]
fn a_done_file_that_comes_after_lost_spares_the_retry() {
    in_both_modes(|mode| {
        let site = rendered(Scheduler::Slurm, PIPELINE);
        site.jobgen(&format!("submit {mode}")).ok();
        site.await_file(4, "done.1");
        let (done, hidden) = (site.job_dir(4).join("done.1"), site.path("hidden"));
        fs::rename(&done, &hidden).unwrap();
        fs::remove_file(run_dir(&site).join("cache.json")).unwrap();
        wait(&site);
        assert_eq!(site.states()[4], "lost");
        fs::rename(&hidden, &done).unwrap();
        site.jobgen("retry").ok().says("Retrying jobs 2,5");
        expect_success(&site);
    });
}

#[test]
#[ignore = "needs real Slurm"]
fn a_copy_neither_waits_for_nor_touches_the_original() {
    in_both_modes(|mode| {
        let reading = "solve: {needs: [build], before: 'touch {{ steps.build.dir }}/read', command";
        for (yaml, status) in [
            (PIPELINE.to_owned(), 1),
            (
                PIPELINE.replace("solve: {needs: [build], command", reading),
                2,
            ),
        ] {
            let site = rendered(Scheduler::Slurm, &yaml);
            close_gate(&site, 0);
            site.jobgen(&format!("submit --max-queued 3 {mode}")).ok();
            await_start(&site, 0);
            site.bash("cp -a jobgen-runs/0* copy").ok();
            let waited = Outcome::of(site.command("timeout").args([
                "120",
                env!("CARGO_BIN_EXE_jobgen"),
                "wait",
                "./copy",
            ]));
            waited.exits(status);
            site.jobgen("cancel ./copy");
            site.jobgen("retry ./copy");
            open_gate(&site, 0);
            expect_first_ends(&site);
        }
    });
}

/// Cuts in half each entry that holds one of `events`, in turn, while its jobs are still queued.
fn truncate(site: &Site, after: usize, events: &[&str], states: &[&str]) {
    let holds_event = |text: &String| {
        events
            .iter()
            .any(|event| text.contains(&format!("\"event\":\"{event}\"")))
    };
    let chosen: Vec<PathBuf> = entries(site)
        .into_iter()
        .skip(after)
        .filter(|path| holds_event(&site.read(path)))
        .collect();
    assert!(!chosen.is_empty());
    for path in chosen {
        let text = site.read(&path);
        site.write(&path, &text[..text.len() / 2]);
        fs::remove_file(run_dir(site).join("cache.json")).unwrap();
        site.jobgen("status").ok().says("damaged");
        assert_eq!(site.states(), states, "{text}");
    }
}

fn a_truncated_submission_or_retry_is_found_in_the_queue(scheduler: Scheduler) {
    in_both_modes(|mode| {
        let site = rendered(scheduler, PIPELINE);
        close_gate(&site, 0);
        site.jobgen(&format!("submit {mode}")).ok();
        await_state(&site, 0, "running");
        truncate(
            &site,
            0,
            &["submitting", "accepted"],
            &["running", "queued", "queued", "queued", "queued", "queued"],
        );
        site.jobgen(&format!("submit {mode}"))
            .ok()
            .says("Nothing is left to submit");
        open_gate(&site, 0);
        expect_first_ends(&site);

        let before = entries(&site).len();
        close_gate(&site, 2);
        site.jobgen(&format!("retry {mode}")).ok();
        await_state(&site, 2, "running");
        truncate(
            &site,
            before,
            &["retried"],
            &[
                "succeeded",
                "succeeded",
                "running",
                "succeeded",
                "succeeded",
                "queued",
            ],
        );
        site.jobgen("retry").ok().says("Nothing to retry");
        open_gate(&site, 2);
        expect_success(&site);
        assert_eq!(duplicates(&site), 0);
    });
}

struct SmallDisk(PathBuf);

impl SmallDisk {
    fn mount(dir: PathBuf) -> Self {
        fs::create_dir(&dir).unwrap();
        Outcome::of(
            Command::new("mount")
                .args(["-t", "tmpfs", "-o", "size=1m", "jobgen-test"])
                .arg(&dir),
        )
        .ok();
        Self(dir)
    }

    fn fill(&self, free_pages: u64) {
        let filler = self.0.join("filler");
        fs::write(&filler, vec![1; 1 << 20]).unwrap_err();
        let file = fs::File::options().write(true).open(filler).unwrap();
        file.set_len(file.metadata().unwrap().len() - free_pages * 4096)
            .unwrap();
    }

    fn clear(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

fn on_a_small_disk() -> (SmallDisk, Site) {
    let site = Site::new(Scheduler::Slurm, PIPELINE);
    let disk = SmallDisk::mount(site.path("jobgen-runs"));
    site.render("").ok();
    (disk, site)
}

#[test]
#[ignore = "needs real Slurm"]
fn a_disk_that_fills_while_jobs_run_loses_no_result() {
    in_both_modes(|mode| {
        let (disk, site) = on_a_small_disk();
        (1..5).for_each(|job| close_gate(&site, job));
        site.jobgen(&format!("submit {mode}")).ok();
        (1..5).for_each(|job| await_start(&site, job));
        disk.fill(0);
        (1..5).for_each(|job| open_gate(&site, job));
        await_state(&site, 2, "failed");
        site.jobgen("retry").says("no space left");
        disk.clear();
        finish(&site, mode);
        drop(disk);
    });
}

#[test]
#[ignore = "needs real Slurm"]
fn a_packed_job_writes_its_done_file_on_a_full_disk() {
    let site = Site::new(
        Scheduler::Slurm,
        "pack: {nodes: 1, time: 20m, cpus_per_node: 1}
repeat: 2
command: touch begun; until (({{ job_id }} == 0)) || [[ -e {{ project_dir }}/go ]]; do sleep 0.1; done",
    );
    let disk = SmallDisk::mount(site.path("jobgen-runs"));
    site.submit("--set time=4m");
    site.await_file(1, "begun");
    disk.fill(0);
    site.write("go", "");
    eventually("the done file is whole", || {
        let done = fs::read_to_string(site.job_dir(1).join("done.1"));
        done.is_ok_and(|text| text.ends_with("complete\n"))
    });
    disk.clear();
    site.wait().ok();
}

/// A job that finds no room for its claim or its done file fails before its command starts, so
/// retries mend all.
#[test]
#[ignore = "needs real Slurm"]
fn a_disk_that_fills_during_submit_repeats_no_job() {
    in_both_modes(|mode| {
        let mut dice = Dice::new(mode);
        for _ in 0..Dice::rounds() {
            let (disk, site) = on_a_small_disk();
            disk.fill(dice.below(16));
            let outcome = site.jobgen(&format!("submit --wait {mode}"));
            assert!(matches!(outcome.status, Some(1..=3)), "{}", outcome.stderr);
            disk.clear();
            site.jobgen(&format!("submit {mode}")).ok();
            for _ in 0..2 {
                wait(&site);
                site.jobgen(&format!("retry {mode}")).ok();
            }
            wait(&site);
            assert_outcome(&site, &["succeeded"; 6], &[1, 1, 2, 1, 1, 1]);
            drop(disk);
        }
    });
}
