//! `jobgen man`

use std::fs;
use std::path::PathBuf;

use clap::CommandFactory;

use super::{Cli, console};
use crate::error::{OnFile, Result};

#[derive(clap::Args)]
pub(super) struct Man {
    /// The folder for the pages
    dir: PathBuf,
}

impl Man {
    pub(super) fn run(self) -> Result<()> {
        fs::create_dir_all(&self.dir).on_file("create", &self.dir)?;
        clap_mangen::generate_to(Cli::command(), &self.dir).on_file("write in", &self.dir)?;
        console::say(format!("Wrote jobgen.1, and a page for each command, into {}", self.dir.display()));
        Ok(())
    }
}
