//! `jobgen cancel`

use super::arguments::RunArguments;
use super::console;
use crate::error::Result;
use crate::input::words;

#[derive(clap::Args)]
pub(super) struct Cancel {
    #[command(flatten)]
    target: RunArguments,
}

impl Cancel {
    pub(super) fn run(self) -> Result<()> {
        let (mut run, jobs) = self.target.select()?;
        let cancelled = run.cancel(&jobs);
        console::remind_of_tpu(&mut run);
        let cancelled = cancelled?;
        if cancelled.is_empty() {
            console::say("No job is queued or running, so there is nothing to cancel.");
        } else {
            console::say(format!("Cancelled {}; now {}", words::job_list(&cancelled), run.summary(&cancelled)));
        }
        Ok(())
    }
}
