//! From a job file to a run: loads it, walks its sweep, and renders each job.

mod remote;
mod trial;
mod walk;

use std::path::{Path, PathBuf};

pub(crate) use trial::{Allocation, Probe};
pub(crate) use walk::Totals;

use crate::engine::{Observer, Run};
use crate::error::{Error, Result};
use crate::host::Command;
use crate::input::{value, words};
use crate::load::{self, Loaded, Options};
use crate::model::{Job, MAIN_STEP, Remote, SchedulerKind, layout};
use crate::render;
use crate::store::{Manifest, Staging, Step};

/// A job file merged with its platform, ready to be rendered.
pub struct Project {
    pub(crate) loaded: Loaded,
    /// Whether only the first job is wanted, made as small as the platform allows.
    is_trial: bool,
}

impl Project {
    /// Reads the job file and the profile that `options` name.
    ///
    /// # Errors
    /// If either is missing or holds a mistake, or if a remote host must be asked for its home folder and does not answer.
    pub fn load(options: &Options) -> Result<Self> {
        Self::read(options)?.located()
    }

    pub(crate) fn read(options: &Options) -> Result<Self> {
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
        let totals = self.rehearse(observer, &mut |point| {
            jobs.push(point.job);
            Ok(())
        })?;
        Ok((jobs, totals))
    }

    pub(crate) fn write(&self, dir: Option<&Path>, observer: &mut dyn Observer) -> Result<(PathBuf, Totals)> {
        let Loaded { spec, profile, facts, tree, monitors, .. } = &self.loaded;
        let mut staging = dir.map_or_else(|| Staging::numbered(&self.run_name()), Staging::at)?;
        let remote = self.remote_run(staging.target());
        let dir = remote.as_ref().map_or_else(|| staging.target().to_owned(), Remote::absolute_dir);
        let totals = self.walk(&dir, observer, &mut |point| staging.add_job(&point.job, &point.entries))?;
        if profile.scheduler == SchedulerKind::Direct {
            staging.add_script(layout::RUNNER, render::runner_script())?;
        }
        let step = Step {
            scheduler: profile.scheduler,
            once: false,
            retries: spec.retries.clone(),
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
            git_commit: git_commit(&self.loaded.source_dir),
            dir,
            remote,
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

    fn run_name(&self) -> String {
        format!("{}-{}", words::slug(&self.loaded.facts.name), words::slug(&self.loaded.facts.platform))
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
