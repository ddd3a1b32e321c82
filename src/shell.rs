//! An interactive allocation with the resources and environment of a sweep's first job.

use crate::engine::Observer;
use crate::error::{Error, Result};
use crate::input::Engine;
use crate::plan::Sweep;
use crate::project::Project;
use crate::render::Renderer;

pub(crate) struct Allocation {
    /// For the scheduler's command line.
    pub(crate) options: Vec<String>,
    /// Bash text that sets up the environment.
    pub(crate) start_up: String,
    pub(crate) job_count: usize,
}

pub(crate) fn allocation(project: &Project, observer: &mut dyn Observer) -> Result<Allocation> {
    project.plan(observer)?;
    let (loaded, mut engine, mut first) = (&project.loaded, Engine::new(), None);
    let sweep = Sweep::compile(&loaded.spec, &loaded.facts.project_dir, &mut engine)?;
    let renderer = Renderer::compile(loaded, &mut engine)?;
    let tally = sweep.walk(&engine, &loaded.facts, &loaded.facts.project_dir, &mut |job, scope, _| {
        if first.is_none() {
            first = Some(renderer.interactive(&engine, &job, scope)?);
        }
        Ok(())
    })?;
    let (options, start_up) = first.ok_or_else(|| Error::input("the sweep has no job"))?;
    Ok(Allocation { options, start_up, job_count: tally.kept })
}
