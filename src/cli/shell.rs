//! `jobgen shell`

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use super::arguments::JobArguments;
use super::console::{self, Console};
use crate::error::{OnFile, Result};
use crate::model::SchedulerKind;
use crate::render::word;
use crate::{scheduler, shell};

#[derive(clap::Args)]
pub(super) struct Shell {
    /// Print the command and the environment, and run nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    job: JobArguments,
}

impl Shell {
    pub(super) fn run(self) -> Result<ExitCode> {
        const PREFIX: &str = ".jobgen-shell";
        let project = self.job.load()?;
        let (kind, commands) = (project.loaded.profile.scheduler, &project.loaded.profile.commands);
        let shell::Allocation { options, start_up, job_count } = shell::allocation(&project, &mut Console::default())?;
        if job_count > 1 {
            console::say(format!("This is the first of {job_count} jobs; --set chooses other values."));
        }
        if self.dry_run {
            console::say(format!("{PREFIX} would hold:\n{start_up}"));
            let line = scheduler::interactive(kind, commands, options, PREFIX).line();
            return console::print(|output| writeln!(output, "{line}")).map(|()| ExitCode::SUCCESS);
        }
        scheduler::check_identity(kind, commands)?;
        // In the current folder, since a compute node does not see this machine's /tmp.
        let here = std::env::current_dir().on_file("open", Path::new("."))?;
        let mut file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(&here).on_file("write in", &here)?;
        file.write_all(start_up.as_bytes()).on_file("write in", &here)?;
        let path = file.path().to_string_lossy();
        if matches!(kind, SchedulerKind::Cobalt | SchedulerKind::Pbs) {
            console::say(format!("When the shell opens, get the job's environment with: source {}", word(&path)));
        }
        let status = scheduler::interactive(kind, commands, options, &path).run_in_terminal()?;
        Ok(status.and_then(|status| u8::try_from(status).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
    }
}
