//! `jobgen logs`

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::arguments::RunArguments;
use super::console::{self, Console};
use crate::engine::Observer;
use crate::error::{Kind, Result};
use crate::host::{self, interrupt};
use crate::model::layout;

#[derive(clap::Args)]
pub(super) struct Logs {
    #[command(flatten)]
    target: RunArguments,
    /// Keep printing until the jobs have ended
    #[arg(short, long)]
    follow: bool,
    /// Only standard output
    #[arg(long, conflicts_with = "stderr")]
    stdout: bool,
    /// Only standard error
    #[arg(long)]
    stderr: bool,
}

/// Prints files as they grow, with a heading whenever the file changes.
struct Printer {
    /// Each with how much of it has been printed.
    files: Vec<(PathBuf, u64)>,
    current: Option<usize>,
    has_printed: bool,
}

impl Logs {
    pub(super) fn run(self) -> Result<()> {
        let (mut run, jobs) = self.target.select()?;
        let names = [(layout::STDOUT, !self.stderr), (layout::STDERR, !self.stdout)];
        let names: Vec<&str> = names.into_iter().filter_map(|(name, is_wanted)| is_wanted.then_some(name)).collect();
        let files =
            jobs.iter().flat_map(|job| names.iter().map(|name| (run.stored.job_dir(*job).join(name), 0))).collect();
        // A single job's output needs no heading, so that it can be piped.
        let mut printer = Printer { files, current: (jobs.len() == 1).then_some(0), has_printed: false };
        let (mut pace, mut next_poll, mut is_live) = (run.pace(), 0.0, self.follow);
        let mut console = Console::default();
        loop {
            if is_live && host::now() >= next_poll {
                match run.poll()?.trouble {
                    Some(trouble) if trouble.kind() == Kind::MissingTool => {
                        return printer.print_new().and(Err(trouble));
                    }
                    Some(trouble) => console.warn(&trouble),
                    None => {}
                }
                is_live =
                    run.among(&jobs, |record| record.state.is_in_flight()).iter().any(|job| !run.is_foreign(*job));
                next_poll = host::now() + pace.next(false).min(10.0);
            }
            printer.print_new()?;
            if !is_live {
                break;
            }
            interrupt::sleep(0.2)?;
        }
        if !printer.has_printed && !jobs.is_empty() {
            console::say(format!(
                "There is no output; `{}` tells whether the jobs have started.",
                console::command_for("status", run.dir())
            ));
        }
        Ok(())
    }
}

impl Printer {
    fn print_new(&mut self) -> Result<()> {
        for (index, (path, printed)) in self.files.iter_mut().enumerate() {
            let Ok(mut file) = File::open(&path) else { continue };
            let Some(length) = file.metadata().ok().map(|facts| facts.len()).filter(|length| length > printed) else {
                continue;
            };
            interrupt::check()?;
            console::print(|output| {
                if self.current.replace(index) != Some(index) {
                    writeln!(output, "{}==> {} <==", if self.has_printed { "\n" } else { "" }, console::short(path))?;
                }
                file.seek(SeekFrom::Start(*printed))?;
                *printed += io::copy(&mut file.take(length - *printed), output)?;
                Ok(())
            })?;
            self.has_printed = true;
        }
        Ok(())
    }
}
