//! `jobgen show`

use super::arguments::RunArguments;
use super::console;
use crate::error::{OnFile, Result};
use crate::model::layout;

#[derive(clap::Args)]
pub(super) struct Show {
    #[command(flatten)]
    target: RunArguments,
}

impl Show {
    pub(super) fn run(self) -> Result<()> {
        let (run, mut jobs) = self.target.select()?;
        if self.target.selection.is_everything() && jobs.len() > 1 {
            console::say(format!("This is the first of {} jobs; --job ID shows another.", jobs.len()));
            jobs.truncate(1);
        }
        for path in jobs.iter().flat_map(|job| layout::SCRIPTS.map(|script| run.stored.job_dir(*job).join(script))) {
            if !path.is_file() || path.is_symlink() {
                continue;
            }
            let script = std::fs::read(&path).on_file("read", &path)?;
            console::print(|output| {
                writeln!(output, "==> {} <==\n{}", console::short(&path), String::from_utf8_lossy(&script))
            })?;
        }
        Ok(())
    }
}
