//! `jobgen submit`

use std::num::NonZeroUsize;
use std::process::ExitCode;

use super::arguments::{self, RunArguments};
use super::console::{self, Console};
use super::{json, plan, wait};
use crate::engine::{Run, Sending, Waiting};
use crate::error::{Error, Kind, Result};
use crate::input::words;
use crate::model::{JobId, SchedulerKind, State};
use crate::store::Record;

#[derive(clap::Args)]
pub(super) struct Submit {
    #[command(flatten)]
    target: RunArguments,
    #[command(flatten)]
    options: SubmitOptions,
    /// Print the submit commands, and run none
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    /// Then wait for the jobs to end
    #[arg(long)]
    wait: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct SubmitOptions {
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Without a scheduler, run this many jobs at once
    #[arg(long, value_name = "N")]
    parallel: Option<NonZeroUsize>,
}

impl Submit {
    pub(super) fn run(self) -> Result<ExitCode> {
        let (mut run, jobs) = self.target.select()?;
        if let Some(path) = run.stored.manifest.changed_job_file() {
            console::say(format!(
                "{} has changed since this run was rendered; `jobgen render` makes a run with the changes.",
                console::short(path)
            ));
        }
        let mut outcome = Ok(ExitCode::SUCCESS);
        if self.dry_run {
            arguments::refresh(&mut run)?;
            run.check_before_sending(&jobs)?;
            run.pass_on_warnings(&mut Console::default());
            console::say(format!("Would submit {}", unsent(&run, &jobs).unwrap_or_else(|| "nothing".to_owned())));
            for line in
                run.submit_commands(&jobs, &self.options.sending()).iter().map(|command| run.stored.host.line(command))
            {
                if self.json { console::say(line) } else { console::print(|output| writeln!(output, "{line}"))? }
            }
        } else if let Err(error) = self.options.submit(&mut run, &jobs) {
            outcome = Err(error);
        } else if self.wait {
            outcome = wait::wait(&mut run, &jobs, &Waiting { timeout_s: None, sending: self.options.sending() });
        } else {
            console::say(format!("Next:  {}", console::command_for("status", run.dir())));
        }
        if self.json {
            json::print_run(&run, &jobs)?;
        }
        outcome
    }
}

impl SubmitOptions {
    pub(super) fn sending(&self) -> Sending {
        Sending { parallel: self.parallel.map_or(1, NonZeroUsize::get) }
    }

    pub(super) fn submit(&self, run: &mut Run, jobs: &[JobId]) -> Result<()> {
        let is_direct = run.stored.manifest.scheduler == SchedulerKind::Direct;
        if self.parallel.is_some() && !is_direct {
            console::say("--parallel has no effect here: the scheduler decides how many jobs run at once.");
        }
        if let Some(request) = unsent(run, jobs).filter(|_| !self.yes && !is_direct)
            && !console::confirm(&format!("Submit {request}?"))?
        {
            console::say("Nothing was submitted.");
            return Err(Error::interrupted());
        }
        let sent = run.send(jobs, &self.sending(), &mut Console::default())?;
        let held = run.among(jobs, Record::is_held);
        if sent.count > 0 {
            console::say(format!(
                "Submitted {} to {}",
                words::count(sent.count, "job"),
                run.stored.manifest.facts.platform
            ));
        } else if sent.failure.is_none() && held.is_empty() {
            console::say(format!("Nothing is left to submit: {}", run.summary(jobs)));
        }
        let was_interrupted = sent.failure.as_ref().is_some_and(|error| error.kind() == Kind::Interrupted);
        if let Some(why) =
            sent.limit.as_deref().or(was_interrupted.then_some("interrupted")).filter(|_| !held.is_empty())
        {
            console::say(format!("Held back {}: {why}", words::job_list(&held)));
            console::say(format!("`{}` or another submit sends them.", console::command_for("wait", run.dir())));
        }
        if was_interrupted && !run.among(jobs, |record| record.state.is_in_flight()).is_empty() {
            wait::say_how_to_go_on(run, "Detached");
        }
        sent.into_result().map(drop)
    }
}

/// "3 jobs to slurm, at most 2 node-hours", if any are left to send.
fn unsent(run: &Run, jobs: &[JobId]) -> Option<String> {
    let manifest = &run.stored.manifest;
    let jobs = Some(run.among(jobs, |record| record.state == State::Rendered)).filter(|jobs| !jobs.is_empty())?;
    let node_hours = jobs.iter().map(|job| run.stored.jobs[*job].resources.node_hours()).sum();
    let may_spread = jobs.iter().any(|job| run.stored.jobs[*job].resources.may_spread());
    Some(format!(
        "{} to {}{}",
        words::count(jobs.len(), "job"),
        manifest.facts.platform,
        plan::cost(node_hours, may_spread, manifest.scheduler)
    ))
}
