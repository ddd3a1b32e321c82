//! `jobgen init`

use std::fs::File;
use std::io::Write;

use super::console;
use crate::error::{Error, OnFile, Result};
use crate::load::examples;

#[derive(clap::Args)]
pub(super) struct Init {
    /// The example to start from
    #[arg(default_value = examples::HELLO)]
    example: String,
}

impl Init {
    pub(super) fn run(self) -> Result<()> {
        let files = examples::files(&self.example)?;
        if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            let error = Error::input(format!("`{}` exists already, so nothing was written", path.display()));
            return Err(error.help("edit it, or start in another folder"));
        }
        for (path, bytes) in files {
            File::create_new(path).and_then(|mut file| file.write_all(bytes)).on_file("write", path)?;
            console::say(format!("Wrote {}", path.display()));
        }
        console::say("Next: edit it, list its jobs with `jobgen plan`, and run them with `jobgen run`.");
        Ok(())
    }
}
