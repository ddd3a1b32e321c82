//! Finds what hand edits, a move or the caller's environment would spoil, before the first job goes.

use std::fs::{self, DirEntry};
use std::path::Path;

use super::Run;
use crate::error::{Error, OnFile, Result};
use crate::host::Progress;
use crate::model::{JobId, SchedulerKind, State, layout};
use crate::render::stranded_directive;
use crate::scheduler;
use crate::store::Stored;

impl Run {
    pub(crate) fn check_before_sending(&mut self, jobs: &[JobId]) -> Result<()> {
        let unsent = self.among(jobs, |record| record.state == State::Rendered);
        let (run, warnings) = (&self.stored, &mut self.ledger.warnings);
        let mut progress = Progress::begin();
        for (count, job) in unsent.iter().enumerate() {
            progress.report(|| format!("checking scripts: {count} of {}", unsent.len()));
            refuse_old_home(run, *job)?;
            let (path, kind) = (run.job_dir(*job).join(layout::JOB_SCRIPT), run.step(*job).scheduler);
            let script = text_of(&path)?;
            if script.contains("\r\n") {
                let error = Error::input(format!("`{}` has Windows line ends, which bash cannot run", path.display()));
                return Err(error.help("save it with LF line ends"));
            }
            // LSF reads its directives anywhere.
            if let Some((number, line)) = stranded_directive(&script, kind).filter(|_| kind != SchedulerKind::Lsf) {
                let message = format!("`{line}` comes after a command, so it has no effect");
                warnings.add(Error::input(message).note(format!("at {}:{number}", path.display())));
            }
        }
        drop(progress);
        if let Some(job) = unsent.iter().find(|job| run.step(**job).scheduler == run.manifest.scheduler) {
            scheduler::Tpu::of(run).map_or(Ok(()), |tpu| tpu.check())?;
            scheduler::of_job(run, *job).check_environment(warnings);
            scheduler::check_identity(run.manifest.scheduler, &run.manifest.commands, &run.host)?;
        }
        Ok(())
    }

    /// The scripts of a copied run may still name the original's folder, and so write there.
    pub(super) fn refuse_if_moved(&self, jobs: &[JobId]) -> Result<()> {
        jobs.iter().try_for_each(|job| refuse_old_home(&self.stored, *job))
    }
}

/// Fails if the run has moved, and a script or input deck of the job would still reach into its old folder.
fn refuse_old_home(run: &Stored, job: JobId) -> Result<()> {
    const LARGEST: u64 = 16 << 20;
    if run.manifest.remote.is_some() || run.manifest.dir == run.dir {
        return Ok(());
    }
    let home = format!("{}/", run.manifest.dir.display());
    let spellings = [home.clone(), home.replace('%', "%%"), home.replace('\'', r"'\''")];
    let has_run = run.has_run(job);
    let is_rendered = |entry: &DirEntry| {
        // Logs and markers name the old folder without harm.
        let is_script = layout::SCRIPTS.iter().any(|name| entry.file_name() == *name);
        (is_script || !has_run) && entry.metadata().is_ok_and(|facts| facts.is_file() && facts.len() <= LARGEST)
    };
    for path in
        run.job_dir(job).read_dir().into_iter().flatten().flatten().filter(is_rendered).map(|entry| entry.path())
    {
        let text = text_of(&path)?;
        let is_named = |spelling: &String| {
            text.contains(spelling) || text.contains(&format!("{}'", spelling.trim_end_matches('/')))
        };
        if spellings.iter().any(is_named) {
            let message =
                format!("this run was rendered in `{home}`, and `{}` still names that folder", path.display());
            return Err(Error::input(message).help("move the run back, or render it again"));
        }
    }
    Ok(())
}

fn text_of(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path).on_file("read", path)?).into_owned())
}
