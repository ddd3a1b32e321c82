//! From a job file to a run: loads it, walks its sweep, and renders each job.

use std::collections::HashSet;
use std::path::Path;

use crate::engine::{Observer, Run};
use crate::error::{Error, Result, Warnings};
use crate::host::{Command, interrupt};
use crate::input::{Engine, Template, Text, value, words};
use crate::load::{self, Loaded, Options};
use crate::model::{Job, JobId, MAIN_STEP, Resources, SchedulerKind, layout};
use crate::plan::{LimitCheck, Sweep, Tally, warn_of_unread};
use crate::render::{self, Content, Entry, Renderer};
use crate::results::Metrics;
use crate::store::{Manifest, Staging, Step};

/// A job file merged with its platform, ready to be rendered.
pub struct Project {
    pub(crate) loaded: Loaded,
    /// Whether only the first job is wanted, made as small as the platform allows.
    is_trial: bool,
}

/// What `doctor` tries out.
pub(crate) struct Probe {
    /// A script that checks the first job's environment.
    pub(crate) checkup: String,
    /// A submission file for each of the first few differing requests.
    pub(crate) requests: Vec<(JobId, String)>,
}

/// Receives each job, its files, and a way to render its checkup.
type Take<'a> = dyn FnMut(Job, Vec<Entry>, &dyn Fn(&Job) -> Result<String>) -> Result<()> + 'a;

/// What a sweep comes to.
pub(crate) struct Totals {
    pub(crate) tally: Tally,
    /// `None` if a job has no time limit.
    pub(crate) node_hours: Option<f64>,
    /// Whether a job may get more nodes than `node_hours` counts.
    pub(crate) may_spread: bool,
}

impl Project {
    /// Reads the job file and the profile that `options` name.
    ///
    /// # Errors
    /// If either is missing or holds a mistake.
    pub fn load(options: &Options) -> Result<Self> {
        load::load(options).map(|loaded| Self { loaded, is_trial: false })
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
        let totals = self.walk(&Staging::next_dir(&self.run_name())?, observer, &mut |job, _, _| {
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
        let totals = self.walk(&dir, observer, &mut |job, entries, _| staging.add_job(&job, &entries))?;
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
            job_count: if self.is_trial { 1 } else { totals.tally.kept },
            steps: [(MAIN_STEP.to_owned(), step)].into(),
            job_file: self.loaded.job_file.as_ref().map(|(path, _)| path.clone()),
            job_file_text: self.loaded.job_file.as_ref().map(|(_, text)| text.clone()),
            profile_path: self.loaded.profile_path.clone(),
            job: value::to_json(&tree.to_value()),
            profile: value::to_json(&profile.tree.to_value()),
        };
        Ok((staging.publish(&manifest)?, totals))
    }

    pub(crate) fn probe(&self, observer: &mut dyn Observer) -> Result<Probe> {
        const MOST_REQUESTS: usize = 20;
        let (mut probe, mut seen) = (Probe { checkup: String::new(), requests: Vec::new() }, Vec::new());
        self.walk(&Staging::next_dir(&self.run_name())?, observer, &mut |job, entries, checkup| {
            if job.id == 0 {
                probe.checkup = checkup(&job)?;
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

    fn run_name(&self) -> String {
        format!("{}-{}", words::slug(&self.loaded.facts.name), words::slug(&self.loaded.facts.platform))
    }

    fn walk(&self, run_dir: &Path, observer: &mut dyn Observer, take: &mut Take<'_>) -> Result<Totals> {
        /// Reviewing starts bash, so it is done for a few differing commands only.
        const MOST_REVIEWS: usize = 8;
        let Loaded { spec, profile, facts, .. } = &self.loaded;
        let mut engine = Engine::new();
        let sweep = Sweep::compile(spec, &facts.project_dir, &mut engine)?;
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
            take(job, entries, &|job| renderer.checkup(&engine, job, scope))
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

/// Has `run` use the `metrics` and `outputs` of `job_file`, for as long as it is open.
pub(crate) fn adopt_results(run: &mut Run, job_file: &Path) -> Result<()> {
    let manifest = &mut run.stored.manifest;
    let profile_path = manifest.profile_path.as_ref().map(|path| path.to_string_lossy().into_owned());
    let options = Options {
        file: Some(job_file.to_owned()),
        platform: Some(profile_path.unwrap_or_else(|| manifest.facts.platform.clone())),
        variants: manifest.facts.variants.clone(),
        // Nothing is run, so the file needs no command of its own.
        command: vec![":".to_owned()],
        ..Options::default()
    };
    let spec = load::load(&options)?.spec;
    let is_param = |name: &String| run.stored.jobs.first().is_some_and(|job| job.params.contains_key(name));
    if let Some(metric) = spec.metrics.iter().find(|metric| is_param(&metric.name)) {
        let message = format!("`{}` is a metric in `{}`, but a parameter of the run", metric.name, job_file.display());
        return Err(Error::input(message).help("rename the metric"));
    }
    if let Some(step) = manifest.steps.get_mut(MAIN_STEP) {
        (step.metrics, step.outputs) = (spec.metrics, spec.outputs);
    }
    Ok(())
}

fn git_commit(dir: &Path) -> Option<String> {
    dir.ancestors().find(|dir| dir.join(".git").exists())?;
    let reply = Command::new(["git", "rev-parse", "HEAD"]).dir(dir).run().ok()?.checked().ok()?;
    Some(reply.stdout.trim().to_owned())
}
