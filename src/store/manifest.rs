//! What a run is, fixed when it is rendered.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::mirror::Mirror;
use crate::error::{Error, OnFile, Result};
use crate::host::Host;
use crate::input::{Source, Text, yaml};
use crate::model::{
    Job, JobId, Metric, Profile, ProfilerKind, Remote, Retries, RunFacts, SampleFormat, SchedulerKind, Tpu, layout,
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) format: u32,
    pub(crate) jobgen_version: String,
    pub(crate) created: jiff::Timestamp,
    pub(crate) git_commit: Option<String>,
    /// The path that the scripts were written for.
    pub(crate) dir: PathBuf,
    /// The run's folder on the host that executes it, if that is another one.
    pub(crate) remote: Option<Remote>,
    pub(crate) tpu: Option<RunTpu>,
    #[serde(flatten)]
    pub(crate) facts: RunFacts,
    pub(crate) scheduler: SchedulerKind,
    pub(crate) commands: IndexMap<String, Vec<String>>,
    pub(crate) grace_s: f64,
    pub(crate) job_count: usize,
    pub(crate) steps: IndexMap<String, Step>,
    /// The job file's path, and its text at the render.
    pub(crate) job_file: Option<PathBuf>,
    pub(crate) job_file_text: Option<String>,
    /// The profile's file, if it was chosen by path.
    pub(crate) profile_path: Option<PathBuf>,
    /// The merged job and profile, for the record. Of these only the profile's limits are read back.
    pub(crate) job: serde_json::Value,
    pub(crate) profile: serde_json::Value,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RunTpu {
    #[serde(flatten)]
    pub(crate) wanted: Tpu,
    /// The run's folder on this machine, at the render.
    pub(crate) rendered_in: PathBuf,
}

/// What is needed of a step once it is rendered.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    /// `direct` for a login step.
    pub(crate) scheduler: SchedulerKind,
    /// Whether it has one job for the whole run.
    pub(crate) once: bool,
    pub(crate) retries: Retries,
    /// How long before the time limit its `signal` comes.
    pub(crate) warning_s: Option<u64>,
    pub(crate) metrics: Vec<Metric>,
    pub(crate) outputs: Vec<Text>,
    pub(crate) samplers: Vec<SampleFormat>,
    pub(crate) profiler: Option<ProfilerKind>,
    pub(crate) has_reset: bool,
}

impl Manifest {
    pub(crate) const FORMAT: u32 = 1;

    /// The job file, if it is still there and no longer what was rendered.
    pub(crate) fn changed_job_file(&self) -> Option<&Path> {
        let (path, rendered) = self.job_file.as_deref().zip(self.job_file_text.as_deref())?;
        Source::read(path, yaml::MOST_MEGABYTES).is_ok_and(|now| *now.text != *rendered).then_some(path)
    }

    /// The profile as it was at the render.
    pub(crate) fn platform(&self) -> Result<Profile> {
        Profile::read(&self.facts.platform, yaml::parse(&Source::new(layout::MANIFEST, &self.profile.to_string()))?)
    }

    pub(crate) fn read(run_dir: &Path) -> Result<Self> {
        let path = run_dir.join(layout::MANIFEST);
        let json: serde_json::Value = parse(&path, &fs::read(&path).on_file("read", &path)?)?;
        if let Some(format) = json["format"].as_u64().filter(|format| *format > u64::from(Self::FORMAT)) {
            let writer = json["jobgen_version"].as_str().unwrap_or("of a later version");
            let message = format!("`{}` has format {format}, written by a newer jobgen ({writer})", run_dir.display());
            return Err(
                Error::input(message).help(format!("this jobgen reads up to format {}; upgrade it", Self::FORMAT))
            );
        }
        serde_json::from_value(json).map_err(|cause| damaged(&path, &cause.to_string()))
    }
}

/// A run's fixed part, read back.
pub(crate) struct Stored {
    /// Where it is now, with links resolved.
    pub(crate) dir: PathBuf,
    pub(crate) manifest: Manifest,
    pub(crate) jobs: Vec<Job>,
    pub(crate) host: Host,
    pub(super) mirror: Mirror,
}

impl Stored {
    pub(crate) fn open(dir: &Path) -> Result<Self> {
        let dir = dir.canonicalize().on_file("open", dir)?;
        let manifest = Manifest::read(&dir)?;
        let path = dir.join(layout::JOB_LIST);
        let list = fs::read_to_string(&path).on_file("read", &path)?;
        let jobs = list.lines().map(|line| parse(&path, line.as_bytes())).collect::<Result<Vec<Job>>>()?;
        if !jobs.iter().map(|job| job.id).eq(0..manifest.job_count) {
            return Err(damaged(&path, &format!("it does not list the run's {} jobs", manifest.job_count)));
        }
        let is_sound =
            |job: &Job| manifest.steps.contains_key(&job.step) && job.needs.iter().all(|parent| *parent < job.id);
        if let Some(job) = jobs.iter().find(|job| !is_sound(job)) {
            return Err(damaged(&path, &format!("job {} names a step or a job that does not come before it", job.id)));
        }
        let remote =
            manifest.remote.as_ref().filter(|_| manifest.tpu.is_none() && !dir.join(layout::UPLOADED_FROM).exists());
        let host = remote.map_or_else(|| Host::new(None), |remote| Host::of_run(&dir, remote));
        Ok(Self { dir, manifest, jobs, host, mirror: Mirror::default() })
    }

    pub(crate) fn name(&self) -> String {
        self.dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn step(&self, job: JobId) -> &Step {
        &self.manifest.steps[&self.jobs[job].step]
    }

    pub(crate) fn job_dir(&self, id: JobId) -> PathBuf {
        layout::job_dir(&self.dir, id)
    }
}

fn parse<T: serde::de::DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|cause| damaged(path, &cause.to_string()))
}

fn damaged(path: &Path, cause: &str) -> Error {
    Error::input(format!("`{}` is damaged: {cause}", path.display())).help("restore it, or render the run again")
}
