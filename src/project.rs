//! From a job file to a run: loads it, walks its sweep, and renders each job.

use std::collections::HashSet;
use std::path::Path;

use crate::engine::{Observer, Run};
use crate::error::{Result, Warnings};
use crate::host::{Command, interrupt};
use crate::input::{Engine, Template, value, words};
use crate::load::{self, Loaded, Options};
use crate::model::{Job, MAIN_STEP, SchedulerKind, layout};
use crate::plan::{LimitCheck, Sweep, Tally};
use crate::render::{self, Entry, Renderer};
use crate::results::Metrics;
use crate::store::{Manifest, Staging, Step};

/// A job file merged with its platform, ready to be rendered.
pub struct Project {
    pub(crate) loaded: Loaded,
}

/// What a sweep comes to.
pub(crate) struct Totals {
    pub(crate) tally: Tally,
    /// `None` if a job has no time limit.
    pub(crate) node_hours: Option<f64>,
}

impl Project {
    /// Reads the job file and the profile that `options` name.
    ///
    /// # Errors
    /// If either is missing or holds a mistake.
    pub fn load(options: &Options) -> Result<Self> {
        load::load(options).map(|loaded| Self { loaded })
    }

    /// Checks every job and writes a run: into `dir`, or else under `jobgen-runs` in the current folder.
    ///
    /// # Errors
    /// If a job is invalid or the run cannot be written. Nothing is then left behind.
    pub fn render(&self, dir: Option<&Path>) -> Result<Run> {
        Run::open(self.write(dir, &mut ())?.0)
    }

    /// Checks all that a render would, and writes nothing.
    pub(crate) fn plan(&self, observer: &mut dyn Observer) -> Result<(Vec<Job>, Totals)> {
        let mut jobs = Vec::new();
        let totals = self.walk(&Staging::next_dir(&self.run_name())?, observer, &mut |job, _| {
            jobs.push(job);
            Ok(())
        })?;
        Ok((jobs, totals))
    }

    pub(crate) fn write(
        &self,
        dir: Option<&Path>,
        observer: &mut dyn Observer,
    ) -> Result<(std::path::PathBuf, Totals)> {
        let Loaded { spec, profile, facts, tree, monitors, .. } = &self.loaded;
        let mut staging = dir.map_or_else(|| Staging::numbered(&self.run_name()), Staging::at)?;
        let dir = staging.target().to_owned();
        let totals = self.walk(&dir, observer, &mut |job, entries| staging.add_job(&job, &entries))?;
        if profile.scheduler == SchedulerKind::Direct {
            staging.add_script(layout::RUNNER, render::runner_script())?;
        }
        let step = Step {
            metrics: spec.metrics.clone(),
            outputs: spec.outputs.clone(),
            samplers: monitors.iter().map(|monitor| monitor.sampler.format.clone()).collect(),
            profiler: spec.profiler.as_ref().map(|profiler| profiler.kind),
            has_reset: !spec.reset.is_empty(),
        };
        let manifest = Manifest {
            format: Manifest::FORMAT,
            jobgen_version: env!("CARGO_PKG_VERSION").to_owned(),
            created: jiff::Timestamp::now(),
            git_commit: git_commit(&facts.project_dir),
            dir,
            facts: facts.clone(),
            scheduler: profile.scheduler,
            commands: profile.commands.clone(),
            grace_s: profile.grace_s,
            job_count: totals.tally.kept,
            steps: [(MAIN_STEP.to_owned(), step)].into(),
            job: value::to_json(&tree.to_value()),
            profile: value::to_json(&profile.tree.to_value()),
        };
        Ok((staging.publish(&manifest)?, totals))
    }

    fn run_name(&self) -> String {
        format!("{}-{}", words::slug(&self.loaded.facts.name), words::slug(&self.loaded.facts.platform))
    }

    fn walk(
        &self,
        run_dir: &Path,
        observer: &mut dyn Observer,
        take: &mut dyn FnMut(Job, Vec<Entry>) -> Result<()>,
    ) -> Result<Totals> {
        /// Reviewing starts bash, so it is done for a few differing commands only.
        const MOST_REVIEWS: usize = 8;
        let Loaded { spec, profile, facts, .. } = &self.loaded;
        let mut engine = Engine::new();
        let sweep = Sweep::compile(spec, &facts.project_dir, &mut engine)?;
        let renderer = Renderer::compile(&self.loaded, &mut engine)?;
        self.check_names(&sweep, &renderer, &mut engine)?;
        let limits = LimitCheck { profile, sweep: &sweep };
        let (mut warnings, mut node_hours, mut reviewed): (Warnings, _, _) =
            (self.loaded.warnings.clone(), Some(0.0), HashSet::new());
        let tally = sweep.walk(&engine, facts, run_dir, &mut |job, scope, label| {
            interrupt::check()?;
            limits.check(&job.resources, &mut warnings)?;
            if reviewed.len() < MOST_REVIEWS && reviewed.insert(renderer.outline(&engine, scope)?) {
                renderer.review(&engine, scope, &mut warnings)?;
            }
            node_hours = node_hours.zip(job.resources.node_hours()).map(|(sum, own)| sum + own);
            let entries = renderer.render(&engine, &job, scope, label, run_dir)?;
            take(job, entries)
        })?;
        warnings.take().iter().for_each(|warning| observer.warn(warning));
        Ok(Totals { tally, node_hours })
    }

    fn check_names(&self, sweep: &Sweep, renderer: &Renderer<'_>, engine: &mut Engine) -> Result<()> {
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
        let used: HashSet<&String> = templates.flat_map(Template::names).collect();
        match self.loaded.added_params.iter().find(|name| !used.contains(&name.text)) {
            Some(name) => {
                let known =
                    spec.variables.iter().map(|variable| variable.name.as_str()).chain(crate::model::Resources::NAMES);
                let known: indexmap::IndexSet<&str> = known.filter(|known| *known != name.text).collect();
                Err(name
                    .error(format!("the job has no parameter `{}`", name.text))
                    .help(words::suggest(&name.text, known)))
            }
            None => Ok(()),
        }
    }
}

fn git_commit(dir: &Path) -> Option<String> {
    dir.ancestors().find(|dir| dir.join(".git").exists())?;
    let reply = Command::new(["git", "rev-parse", "HEAD"]).dir(dir).run().ok()?.checked().ok()?;
    Some(reply.stdout.trim().to_owned())
}
