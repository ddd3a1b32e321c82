//! Renders, submits and watches sweeps of jobs on HPC and accelerator systems.
//!
//! ```no_run
//! let mut options = jobgen::Options::default();
//! options.platform = Some("jureca-a100".into());
//! let mut run = jobgen::Project::load(&options)?.render(None)?;
//! run.submit()?;
//! let all_succeeded = run.wait()?.iter().all(|state| *state == jobgen::State::Succeeded);
//! # Ok::<(), jobgen::Error>(())
//! ```

mod cli;
mod doctor;
mod engine;
mod error;
mod host;
mod import;
mod input;
mod load;
mod model;
mod plan;
mod project;
mod render;
mod results;
mod scheduler;
mod store;

pub use cli::main;
pub use engine::Run;
pub use error::Error;
pub use load::Options;
pub use model::State;
pub use project::Project;
