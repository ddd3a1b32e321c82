//! What `submit`, `retry` and `run` share: their flags, their question, and their report.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use super::console::{self, Console};
use super::{arguments, plan, unattended, wait};
use crate::api;
use crate::engine::{Hold, Limit, Proposal, Run, Sent};
use crate::error::{Error, Kind, Result};
use crate::input::words;
use crate::model::{Job, JobId, Resources};
use crate::plan::packing::cost::Cost;
use crate::store::{Manifest, Policy, Record, Step};

#[derive(Clone, Copy, clap::Args)]
pub(super) struct SubmitOptions {
    /// Do not ask first
    #[arg(short, long)]
    pub(super) yes: bool,
    /// Without a scheduler, run this many jobs at once
    #[arg(long, value_name = "N", value_parser = arguments::at_least_one)]
    parallel: Option<NonZeroUsize>,
    /// Keep at most this many jobs queued or running; `wait` sends the rest
    #[arg(long, value_name = "N", value_parser = arguments::at_least_one)]
    max_queued: Option<NonZeroUsize>,
    /// Have the scheduler run at most this many jobs at once
    #[arg(long, value_name = "N", value_parser = arguments::at_least_one)]
    max_running: Option<NonZeroUsize>,
    /// Submit each job by itself, not in arrays
    #[arg(long)]
    no_array: bool,
}

impl SubmitOptions {
    /// The policy of the flags. What they leave out is as in `base`.
    pub(super) fn policy_over(self, base: &Policy) -> Policy {
        let options = api::SubmitOptions {
            parallel: self.parallel,
            max_queued: self.max_queued,
            max_running: self.max_running,
            no_array: self.no_array,
        };
        options.policy_over(base)
    }

    /// A console that says what is about to be submitted, and on a terminal asks first.
    pub(super) fn console(self, is_dry_run: bool) -> Console {
        Console::asking(move |proposal| self.confirm(proposal, is_dry_run))
    }

    fn confirm(self, proposal: &Proposal<'_>, is_dry_run: bool) -> Result<()> {
        if let Some(states) = &proposal.retrying {
            console::note_changed_sources(proposal.run);
            let verb = if is_dry_run {
                "Would retry"
            } else {
                "Retrying"
            };
            let jobs: Vec<_> = proposal.jobs.iter().map(|(job, _)| *job).collect();
            console::say(format!("{verb} {}: {states}", words::job_list(&jobs)));
        }
        if is_dry_run {
            console::say(format!("Would submit {}", describe(proposal)));
        } else if !proposal.run.manifest.scheduler.capabilities().is_local {
            if self.parallel.is_some() {
                console::say(
                    "--parallel has no effect on the scheduler, \
                     which decides how many jobs run at once.",
                );
            }
            console::agree_to_submit(&describe(proposal), self.yes)?;
        }
        Ok(())
    }
}

/// Such as "3 jobs to campus, at most 2 node-hours".
pub(super) fn describe(Proposal { run, jobs, .. }: &Proposal<'_>) -> String {
    let asked = jobs
        .iter()
        .map(|(job, asked)| (&run.jobs[*job], run.step(*job), *asked));
    request(&run.manifest, &asked.collect::<Vec<_>>())
}

/// The same, for some jobs, each with its step and what it will ask for.
pub(super) fn request(run: &Manifest, jobs: &[(&Job, &Step, &Resources)]) -> String {
    if jobs.is_empty() {
        return "nothing".to_owned();
    }
    let (scheduler, platform) = (run.scheduler, &run.facts.platform);
    let charged = || {
        jobs.iter()
            .filter(|(_, step, _)| step.scheduler == scheduler)
    };
    let asked = charged().map(|(job, _, asked)| (*job, *asked));
    let cost = Cost::of_jobs(asked, &run.packs, || run.platform().ok());
    let has_retries = charged().any(|(_, step, _)| step.retries.max > 0);
    let cost = plan::cost(cost, has_retries, scheduler);
    format!("{} to {platform}{cost}", words::count(jobs.len(), "job"))
}

/// What happens once the jobs are sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Then {
    Leave,
    Wait,
    /// A `wait` goes on in the background.
    Detach,
}

#[derive(Clone, Copy, clap::Args)]
pub(super) struct ThenOptions {
    /// Then wait for the jobs to end
    #[arg(long, conflicts_with = "dry_run")]
    wait: bool,
    /// Then leave a `wait` running in the background, for what the scheduler cannot do by itself
    #[arg(long, conflicts_with_all = ["dry_run", "wait"])]
    detach: bool,
}

impl ThenOptions {
    pub(super) fn choice(self) -> Then {
        match (self.wait, self.detach) {
            (true, _) => Then::Wait,
            (_, true) => Then::Detach,
            _ => Then::Leave,
        }
    }
}

/// Says how the sending went, and then waits for the jobs or says what to type next.
pub(super) fn finish(run: &mut Run, jobs: &[JobId], sent: Sent, then: Then) -> Result<ExitCode> {
    run.tracker().remind_of_machines(&mut Console::default());
    if sent.count > 0 {
        say_submitted(run, sent.count);
    } else if sent.failure.is_none() && !run.jobs().any(jobs, Record::is_held) {
        let states = run.jobs().summary(jobs);
        console::say(format!("Nothing is left to submit: {states}"));
    }
    say_held(
        run,
        &sent,
        "Held back",
        then != Then::Leave && sent.failure.is_none(),
    );
    let was_interrupted = sent.failure.as_ref().map(Error::kind) == Some(Kind::Interrupted);
    if was_interrupted && run.jobs().any(jobs, Record::is_in_flight) {
        wait::say_how_to_go_on(run, "Detached");
    }
    sent.into_result()?;
    if then == Then::Wait {
        return wait::wait(run, jobs, None);
    }
    unattended::leave(run, then == Then::Detach)?;
    let status = console::command_for("status", run.dir());
    console::say(format!("Next:  {status}"));
    Ok(ExitCode::SUCCESS)
}

pub(super) fn say_submitted(run: &Run, count: usize) {
    let (count, facts) = (words::count(count, "job"), &run.stored.manifest.facts);
    console::say(if run.ledger.policy.is_here {
        format!("Running {count} in this allocation")
    } else {
        format!("Submitted {count} to {}", facts.platform)
    });
}

pub(super) fn say_held(run: &Run, sent: &Sent, opening: &str, will_wait: bool) {
    for (reason, jobs) in &sent.held {
        console::say(format!("{opening} {}: {reason}", words::job_list(jobs)));
    }
    if will_wait || sent.held.is_empty() {
        return;
    }
    let (wait, mut holds) = (console::command_for("wait", run.dir()), sent.held.keys());
    let advice = if holds.any(|hold| matches!(hold, Hold::Limit(Limit::Flag(_)))) {
        "sends them as others end. A submit without --max-queued sends them at once."
    } else {
        "or another submit sends them."
    };
    console::say(format!("`{wait}` {advice}"));
}
