//! `jobgen completions`

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use super::{Cli, console};
use crate::error::Result;

#[derive(clap::Args)]
pub(super) struct Completions {
    /// The shell that is to read the script
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<()> {
        let mut command = Cli::command().bin_name("jobgen");
        command.build();
        // Some generators panic if a write fails, so none of them gets standard output.
        let mut script = Vec::new();
        self.shell.generate(&command, &mut script);
        console::print(|output| output.write_all(&script))
    }
}
