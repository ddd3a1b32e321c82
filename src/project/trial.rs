//! Trying a job out before its run: the checks of `doctor`, and an interactive shell.

use super::Project;
use super::walk::Point;
use crate::engine::Observer;
use crate::error::Result;
use crate::input::Text;
use crate::model::{JobId, layout};
use crate::render::{Content, Entry};

/// What `doctor` tries out.
pub(crate) struct Probe {
    /// A script that checks the first job's environment.
    pub(crate) checkup: String,
    /// A submission file for each of the first few differing requests.
    pub(crate) requests: Vec<(JobId, String)>,
}

/// An interactive allocation like the first job's.
#[derive(Default)]
pub(crate) struct Allocation {
    /// For the scheduler's command line.
    pub(crate) options: Vec<String>,
    /// Bash text that sets up the environment.
    pub(crate) start_up: String,
    pub(crate) job_count: usize,
}

impl Project {
    pub(crate) fn allocation(&self, observer: &mut dyn Observer) -> Result<Allocation> {
        let mut allocation = Allocation::default();
        self.rehearse(observer, &mut |Point { job, renderer, engine, scope, .. }| {
            if job.id == 0 {
                (allocation.options, allocation.start_up) = renderer.interactive(engine, &job, scope)?;
            }
            allocation.job_count += 1;
            Ok(())
        })?;
        Ok(allocation)
    }

    pub(crate) fn probe(&self, observer: &mut dyn Observer) -> Result<Probe> {
        const MOST_REQUESTS: usize = 20;
        let (mut probe, mut seen) = (Probe { checkup: String::new(), requests: Vec::new() }, Vec::new());
        self.rehearse(observer, &mut |Point { job, entries, renderer, engine, scope }| {
            if job.id == 0 {
                probe.checkup = renderer.checkup(engine, &job, scope)?;
            }
            let script = entries.into_iter().find(|entry| entry.path.as_os_str() == layout::JOB_SCRIPT);
            if let Some(Entry { content: Content::Text { text, .. }, .. }) = script
                && seen.len() < MOST_REQUESTS
                && !seen.contains(&job.resources)
            {
                probe.requests.push((job.id, text));
                seen.push(job.resources);
            }
            Ok(())
        })?;
        Ok(probe)
    }

    /// One small job in the same queue, which does nothing but run `command` once.
    pub(crate) fn reduced_to(mut self, command: Text) -> Self {
        self.loaded.spec.reduce_to(command);
        self.loaded.monitors.clear();
        self.loaded.added_params.clear();
        self.loaded.blocks.retain(|block| block.name == "directives");
        Self { is_trial: true, ..self }
    }
}
