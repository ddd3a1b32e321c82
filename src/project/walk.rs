//! Checks and renders the jobs of a sweep, one at a time.

use std::collections::HashSet;
use std::path::Path;

use super::Project;
use crate::engine::Observer;
use crate::error::{Result, Warnings};
use crate::host::interrupt;
use crate::input::{Engine, Scope, Template, words};
use crate::load::Loaded;
use crate::model::{Job, Resources};
use crate::plan::{LimitCheck, Sweep, Tally, warn_of_unread};
use crate::render::{Entry, Renderer};
use crate::results::Metrics;
use crate::store::Staging;

/// A job with its files, and what it takes to render more for it.
pub(super) struct Point<'a> {
    pub(super) job: Job,
    pub(super) entries: Vec<Entry>,
    pub(super) renderer: &'a Renderer<'a>,
    pub(super) engine: &'a Engine,
    pub(super) scope: &'a Scope,
}

type Take<'a> = dyn FnMut(Point<'_>) -> Result<()> + 'a;

/// What a sweep comes to.
pub(crate) struct Totals {
    pub(crate) tally: Tally,
    /// `None` if a job has no time limit.
    pub(crate) node_hours: Option<f64>,
    /// Whether a job may get more nodes than `node_hours` counts.
    pub(crate) may_spread: bool,
}

impl Project {
    /// Walks the sweep as if for the next run.
    pub(super) fn rehearse(&self, observer: &mut dyn Observer, take: &mut Take<'_>) -> Result<Totals> {
        self.walk(&Staging::next_dir(&self.run_name())?, observer, take)
    }

    pub(super) fn walk(&self, run_dir: &Path, observer: &mut dyn Observer, take: &mut Take<'_>) -> Result<Totals> {
        /// Reviewing starts bash, so it is done for a few differing commands only.
        const MOST_REVIEWS: usize = 8;
        let Loaded { spec, profile, facts, .. } = &self.loaded;
        let mut engine = Engine::new();
        let sweep = Sweep::compile(spec, &self.loaded.source_dir, &mut engine)?;
        let renderer = Renderer::compile(&self.loaded, &mut engine)?;
        let used = self.check_names(&sweep, &renderer, &mut engine)?;
        let mut may_spread = false;
        let limits = LimitCheck { profile, sweep: &sweep };
        let (mut warnings, mut node_hours, mut reviewed): (Warnings, _, _) =
            (self.loaded.warnings.clone(), Some(0.0), HashSet::new());
        let tally = sweep.walk(&engine, facts, run_dir, &mut |mut job, scope, label| {
            interrupt::check()?;
            if self.is_trial {
                if job.id > 0 {
                    return Ok(());
                }
                let smallest = job.resources.for_trial();
                if limits.check(&smallest, &mut warnings).is_ok() {
                    job.resources = smallest;
                }
            }
            limits.check(&job.resources, &mut warnings)?;
            if reviewed.len() < MOST_REVIEWS
                && reviewed.insert((renderer.outline(&engine, scope)?, job.resources.task_count() > 1))
            {
                renderer.review(&engine, &job, scope, &mut warnings)?;
            }
            node_hours = node_hours.zip(job.resources.node_hours()).map(|(sum, own)| sum + own);
            may_spread |= job.resources.may_spread();
            let entries = renderer.render(&engine, &job, scope, label, run_dir)?;
            take(Point { job, entries, renderer: &renderer, engine: &engine, scope })
        })?;
        // A trial has lost the command that reads the parameters.
        if !self.is_trial {
            warn_of_unread(&spec.variables, &tally.axes, &used, &mut warnings);
        }
        warnings.take().iter().for_each(|warning| observer.warn(warning));
        Ok(Totals { tally, node_hours, may_spread })
    }

    /// Returns the names that something reads.
    fn check_names(&self, sweep: &Sweep, renderer: &Renderer<'_>, engine: &mut Engine) -> Result<HashSet<String>> {
        let spec = &self.loaded.spec;
        let names = sweep.names();
        renderer.check_names(&names)?;
        // A stored job has its time and memory only as numbers.
        let stored: Vec<String> =
            names.iter().filter(|name| !["time", "memory_per_node"].contains(&name.as_str())).cloned().collect();
        let metrics = Metrics::compile(&spec.metrics, &stored, engine)?;
        let outputs = spec.outputs.iter().map(|glob| engine.template(glob)).collect::<Result<Vec<_>>>()?;
        for template in &outputs {
            template.check_names(&stored)?;
            if let (Err(cause), []) = (glob::Pattern::new(&template.source.text), template.names()) {
                return Err(template.source.error(format!("not a valid glob: {}", cause.msg)));
            }
        }
        let templates = sweep.templates().chain(renderer.templates()).chain(metrics.templates()).chain(&outputs);
        let used: HashSet<String> = templates.flat_map(Template::names).cloned().collect();
        match self.loaded.added_params.iter().find(|name| !used.contains(&name.text)) {
            Some(name) => {
                let known = spec.variables.iter().map(|variable| variable.name.as_str()).chain(Resources::NAMES);
                let known: indexmap::IndexSet<&str> = known.filter(|known| *known != name.text).collect();
                Err(name
                    .error(format!("the job has no parameter `{}`", name.text))
                    .help(words::suggest(&name.text, known)))
            }
            None => Ok(used),
        }
    }
}
