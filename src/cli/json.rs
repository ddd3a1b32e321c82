//! The one shape that `--json` prints for `plan`, `render`, `submit`, `status` and `wait`.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Map, Value};

use super::console;
use crate::engine::Run;
use crate::error::Result;
use crate::model::{Job, JobId, Resources, Revision, SchedulerKind, State, layout};
use crate::plan::packing::cost::Cost;
use crate::project::Project;

#[derive(Serialize)]
struct Document<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<&'a Path>,
    platform: &'a str,
    #[serde(flatten)]
    packing: Option<Packing>,
    jobs: Vec<JobView<'a>>,
}

/// The most that a plan with packs comes to.
#[derive(Serialize)]
struct Packing {
    allocations: usize,
    node_hours: Option<f64>,
}

#[derive(Serialize)]
struct JobView<'a> {
    id: JobId,
    step: &'a str,
    scheduler: SchedulerKind,
    params: Cow<'a, Map<String, Value>>,
    resources: &'a Resources,
    #[serde(flatten)]
    on_disk: Option<OnDisk<'a>>,
}

#[derive(Serialize)]
struct OnDisk<'a> {
    dir: PathBuf,
    script: PathBuf,
    state: State,
    reason: Option<String>,
    scheduler_id: Option<&'a str>,
    attempt: u32,
    revision: Revision,
    stale: bool,
    dropped: bool,
    exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unconfirmed_resets: Option<Vec<&'a str>>,
}

impl<'a> JobView<'a> {
    fn new(job: &'a Job, mixed: &HashSet<String>, scheduler: SchedulerKind) -> Self {
        Self {
            id: job.id,
            step: &job.step,
            scheduler,
            params: job.params_of_one_type(mixed),
            resources: &job.resources,
            on_disk: None,
        }
    }
}

pub(super) fn print_plan(project: &Project, jobs: &[Job], cost: Cost) -> Result<()> {
    let (mixed, mut views) = (Job::mixed_columns(jobs), Vec::new());
    for job in jobs {
        let scheduler = project.step(Some(&job.step))?.scheduler;
        views.push(JobView::new(job, &mixed, scheduler));
    }
    console::print_json(&Document {
        run: None,
        packing: (cost.allocations > 0).then(|| Packing {
            allocations: cost.allocations,
            node_hours: cost.most_node_hours(),
        }),
        platform: &project.loaded.profile.name,
        jobs: views,
    })
}

pub(super) fn print_run(run: &Run, jobs: &[JobId]) -> Result<()> {
    let (stored, mut views) = (&run.stored, Vec::new());
    let (mixed, stale) = (Job::mixed_columns(&stored.jobs), run.jobs().stale());
    for &id in jobs {
        let (record, dir) = (&run.records()[id], stored.job_dir(id));
        let nodes = record.unreset_nodes().iter().map(|unreset| &*unreset.node);
        let mut view = JobView::new(&stored.jobs[id], &mixed, stored.step(id).scheduler);
        view.on_disk = Some(OnDisk {
            script: dir.join(layout::JOB_SCRIPT),
            dir,
            state: record.state,
            reason: run.jobs().explanation(id, stale[id]),
            scheduler_id: record.id.as_deref(),
            attempt: record.attempt,
            revision: stored.jobs[id].revision,
            stale: stale[id],
            dropped: stored.jobs[id].is_dropped,
            exit_code: record.exit_code,
            unconfirmed_resets: record.unreset.is_some().then(|| nodes.collect()),
        });
        views.push(view);
    }
    console::print_json(&Document {
        run: Some(&stored.dir),
        packing: None,
        platform: &stored.manifest.facts.platform,
        jobs: views,
    })
}
