//! Sorts the packed jobs of a run by what their allocation must be like, and renders a pack for
//! each kind.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::error::{Error, Result, Warnings};
use crate::input::{Engine, Scope, units, words};
use crate::load::StepSpec;
use crate::model::{Job, Pack, PackKind, Packed, Profile, Resources, Revision, layout};
use crate::plan::check_resources;
use crate::plan::packing::cost::Cost;
use crate::plan::packing::{Demand, Sizer, common_request};
use crate::render::{Entry, Renderer};

/// More would undo the packing.
const MOST_KINDS_IN_A_STEP: usize = 100;

#[derive(Default)]
pub(super) struct Packs {
    /// All that the run has had so far, since its jobs name them by their place.
    pub(super) kinds: Vec<PackKind>,
    /// Those of the new kinds, by their paths in the revision's folder.
    pub(super) scripts: Vec<Entry>,
    /// The time of the render, and the revision that is being made.
    stamp: (String, Revision),
    /// The kinds of the step that is being walked, by their digests.
    open: IndexMap<u64, Draft>,
}

struct Draft {
    place: usize,
    first: Job,
    scope: Scope,
    sizer: Sizer,
    jobs: Vec<Demand>,
}

/// What is the same for all jobs of a step.
#[derive(Clone, Copy)]
pub(super) struct PackedStep<'a> {
    pub(super) step: &'a StepSpec,
    pub(super) pack: &'a Pack,
    pub(super) profile: &'a Profile,
    pub(super) renderer: &'a Renderer<'a>,
    pub(super) engine: &'a Engine,
    pub(super) run_dir: &'a Path,
}

impl Packs {
    pub(super) fn new(known: &[PackKind], rendered: String, revision: Revision) -> Self {
        Self {
            kinds: known.to_vec(),
            stamp: (rendered, revision),
            ..Self::default()
        }
    }

    pub(super) fn add(
        &mut self,
        step: PackedStep<'_>,
        job: &Job,
        scope: &Scope,
        has_launcher: bool,
    ) -> Result<Packed> {
        let mut common = common_request(&job.resources);
        let limits = step.profile.limits_of(common.queue.as_deref());
        common.gpus_per_node = step.pack.gpus_per_node.or(limits.gpus_per_node);
        let digest = step
            .renderer
            .pack_digest(step.engine, job, scope, &common)?;
        let new = self
            .open
            .values()
            .filter(|draft| draft.place >= self.kinds.len());
        let next = self.kinds.len() + new.count();
        let draft = self.open.entry(digest).or_insert_with(|| Draft {
            place: self
                .kinds
                .iter()
                .position(|kind| kind.digest == digest)
                .unwrap_or(next),
            first: job.clone(),
            scope: scope.clone(),
            sizer: Sizer::new(step.pack, step.profile, &job.resources),
            jobs: Vec::new(),
        });
        let demand = Demand::new(&job.resources, has_launcher);
        step.refuse_misfit(job, has_launcher, draft.sizer.has_room_for(demand))?;
        draft.jobs.push(demand);
        match u16::try_from(draft.place) {
            Ok(kind) if self.open.len() <= MOST_KINDS_IN_A_STEP => {
                Ok(Packed { kind, has_launcher })
            }
            _ => {
                let message =
                    format!("these jobs would need over {MOST_KINDS_IN_A_STEP} different packs");
                Err(step.error(message).help(
                    "jobs share one only if their queue, directives, modules, `setup`, `reset` and \
                     samplers are the same; move what differs to `before` and `after`",
                ))
            }
        }
    }

    /// Sizes and renders the packs of the step, and adds them to the cost.
    pub(super) fn finish_step(
        &mut self,
        step: PackedStep<'_>,
        cost: &mut Cost,
        warnings: &mut Warnings,
    ) -> Result<()> {
        for (digest, mut draft) in std::mem::take(&mut self.open) {
            draft.jobs.sort_unstable();
            cost.add_pack(&draft.sizer, &draft.jobs);
            let request = draft.sizer.first_share(&draft.jobs).request;
            step.check_request(&request, warnings)?;
            if draft.place < self.kinds.len() {
                continue;
            }
            let (rendered, revision) = (&*self.stamp.0, self.stamp.1);
            let pack = Job {
                resources: request,
                ..draft.first
            };
            let stamp = (rendered, revision);
            let scripts = step.renderer.pack_scripts(
                step.engine,
                &pack,
                &draft.scope,
                step.run_dir,
                stamp,
            )?;
            let dir = PathBuf::from(format!("{}/{}", layout::PACKS, draft.place));
            self.scripts.extend(scripts.into_iter().map(|script| Entry {
                path: dir.join(script.path),
                ..script
            }));
            self.kinds.push(PackKind {
                revision,
                digest,
                pack: step.pack.clone(),
                request: pack.resources,
                job_count: draft.jobs.len(),
                has_fixed_nodes: step.renderer.has_sized_directives(),
            });
        }
        Ok(())
    }
}

impl PackedStep<'_> {
    fn error(self, message: String) -> Error {
        match &self.step.spec.pack_origin {
            Some(origin) => origin.error(message),
            None => Error::input(message),
        }
    }

    fn refuse_misfit(self, job: &Job, has_launcher: bool, has_room: bool) -> Result<()> {
        let (id, asked) = (job.id, &job.resources);
        let too_long = asked
            .time_limit_s
            .zip(self.pack.time_s)
            .filter(|(own, all)| own > all);
        let (message, help) = if let Some(times) = too_long {
            let [own, all] = <[u64; 2]>::from(times).map(units::show_time);
            (
                format!("job {id} may take {own}, but its pack has only {all}"),
                "set `time` under `resources` to what one job needs",
            )
        } else if !has_launcher && asked.node_count() > 1 {
            (
                format!(
                    "job {id} has several nodes, but no launcher that a pack could keep to them"
                ),
                "set a `launcher`, or `pack: false`",
            )
        } else if !has_room {
            let nodes = words::count(asked.node_count() as usize, "node");
            let tasks = words::count(asked.task_count() as usize, "task");
            let mut needs = vec![format!("{tasks} on {nodes}")];
            needs.extend(asked.cpus_per_task.map(|n| format!("`cpus_per_task: {n}`")));
            needs.extend(asked.gpus_per_node.map(|n| format!("`gpus_per_node: {n}`")));
            needs.extend((asked.memory_per_node_mib).map(|n| format!("`memory_per_node: {n}M`")));
            let needs = needs.join(", ");
            (
                format!("job {id}, with {needs}, does not fit into its pack"),
                "give the pack at least that, by its `nodes`, `cpus_per_node`, `gpus_per_node` \
                 and `memory_per_node`",
            )
        } else {
            return Ok(());
        };
        Err(self.error(message).help(help))
    }

    fn check_request(self, request: &Resources, warnings: &mut Warnings) -> Result<()> {
        let note = "here the job is the whole `pack`";
        check_resources(self.profile, request, false, warnings)
            .map_err(|error| error.note(note))?;
        let has_no_way =
            self.step.scheduler.job_script.needs_job_env && self.profile.node_launcher.is_none();
        if has_no_way && request.node_count() > 1 {
            let message = format!(
                "`{}` has no `node_launcher` to reach a pack's other nodes",
                self.profile.name
            );
            return Err(self
                .error(message)
                .help("add one to the profile, or set `pack: {nodes: 1}`"));
        }
        Ok(())
    }
}
