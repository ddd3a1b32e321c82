//! `jobgen retry`

use std::process::ExitCode;

use super::arguments::{self, RunArguments};
use super::console::{self, Console};
use super::submit::{self, SubmitOptions};
use super::{json, wait};
use crate::engine::{Observer, Run, Settings};
use crate::error::{Result, Warnings};
use crate::input::words;
use crate::model::JobId;

#[derive(clap::Args)]
pub(super) struct Retry {
    #[command(flatten)]
    target: RunArguments,
    /// Change the time, queue, account, qos, reservation, memory, exclusive or mail; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,
    #[command(flatten)]
    options: SubmitOptions,
    /// Say which jobs would be retried, and change nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    /// Then wait for the jobs to end
    #[arg(long)]
    wait: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Retry {
    pub(super) fn run(self) -> Result<ExitCode> {
        let mut run = self.target.open()?;
        arguments::refresh(&mut run)?;
        let jobs = self.target.selection.apply(&run)?;
        let outcome = self.retry(&mut run, &jobs);
        if self.json {
            json::print_run(&run, &jobs)?;
        }
        outcome
    }

    fn retry(&self, run: &mut Run, jobs: &[JobId]) -> Result<ExitCode> {
        let (settings, mut warnings): (Settings, _) = (self.settings.iter().cloned().collect(), Warnings::default());
        let candidates = run.retry_candidates(jobs);
        let resources = run.changed_resources(&candidates, &settings, &mut warnings)?;
        warnings.take().iter().for_each(|warning| Console::default().warn(warning));
        // An earlier retry may have been stopped before it had sent everything.
        let unsent = run.among(jobs, |record| record.attempt > 1 && !record.state.is_final() && record.id.is_none());
        if candidates.is_empty() && unsent.is_empty() {
            console::say(format!("Nothing to retry: {}", run.summary(jobs)));
            return Ok(ExitCode::SUCCESS);
        }
        if !candidates.is_empty() {
            let request = submit::request(run, candidates.iter().copied().zip(&resources));
            let verb = if self.dry_run { "Would retry" } else { "Retrying" };
            console::say(format!("{verb} {}: {}", words::job_list(&candidates), run.summary(&candidates)));
            if self.dry_run {
                console::say(format!("Would submit {request}"));
            } else {
                self.options.announce(run, &request)?;
            }
        }
        if self.dry_run {
            return Ok(ExitCode::SUCCESS);
        }
        let mut retried = [run.retry(jobs, &settings)?, unsent].concat();
        retried.sort_unstable();
        let retried = run.with_needed(&retried);
        self.options.send(run, &retried)?;
        if self.wait {
            return wait::wait(run, &retried, None);
        }
        console::say(format!("Next:  {}", console::command_for("status", run.dir())));
        Ok(ExitCode::SUCCESS)
    }
}

fn setting(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as time=2h")?;
    Ok((key.trim().trim_start_matches("resources.").to_owned(), value.to_owned()))
}
