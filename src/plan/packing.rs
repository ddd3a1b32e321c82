//! How large a pack's allocations are, and how many it needs if every job runs to its time limit.
//! `templates/lib/slots.sh` divides the nodes in the same way when the pack runs.

mod by_size;
pub(crate) mod cost;

use std::cmp::Reverse;
use std::fmt;

use crate::model::{Limits, Pack, PackEngine, PackKind, Profile, Resources};

/// Allowed for the start and the end of an allocation, and of each job in it.
const ALLOCATION_MARGIN_S: u64 = 60;
const JOB_MARGIN_S: u64 = 2;
/// A pack without `nodes` and `time` gets enough nodes to end within this.
const AIMED_TIME_S: u64 = 4 * 3600;

/// What a job takes of an allocation. 0 stands for what it does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    has_launcher: bool,
    nodes: u32,
    tasks: u32,
    cpus_per_task: u32,
    gpus_per_node: u32,
    memory_per_node_mib: u64,
    is_alone: bool,
}

/// A job as a pack sees it. They sort in the order in which they run: wide and long ones first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Demand(Reverse<(Shape, u64)>);

impl Demand {
    pub(crate) fn new(job: &Resources, has_launcher: bool) -> Self {
        let shape = Shape {
            has_launcher,
            nodes: if has_launcher && job.may_spread() {
                0
            } else {
                job.node_count()
            },
            tasks: job.task_count(),
            cpus_per_task: job.cpus_per_task.unwrap_or(1),
            gpus_per_node: job.gpus_per_node.unwrap_or(0),
            memory_per_node_mib: job.memory_per_node_mib.unwrap_or(0),
            is_alone: job.exclusive == Some(true),
        };
        Self(Reverse((shape, job.time_limit_s.unwrap_or(0))))
    }

    fn shape(&self) -> Shape {
        self.0.0.0
    }

    fn seconds(&self) -> u64 {
        self.0.0.1
    }
}

/// As in a line of a pack's queue, after the job and its attempt.
impl fmt::Display for Demand {
    fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, seconds) = self.0.0;
        let part = if shape.has_launcher {
            "launched"
        } else {
            "workers"
        };
        let Shape {
            nodes,
            tasks,
            cpus_per_task: cpus,
            gpus_per_node: gpus,
            ..
        } = shape;
        let (memory, is_alone) = (shape.memory_per_node_mib, u8::from(shape.is_alone));
        write!(
            output,
            "{seconds} {part} {nodes} {tasks} {cpus} {gpus} {memory} {is_alone}"
        )
    }
}

/// What a pack has of each of its nodes, as far as that is known beforehand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NodeSize {
    pub(crate) cpus: Option<u32>,
    pub(crate) gpus: u32,
    pub(crate) memory_mib: Option<u64>,
}

/// One allocation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Share {
    /// How many of the jobs it is sure to have time for.
    pub(crate) job_count: usize,
    pub(crate) request: Resources,
    pub(crate) node: NodeSize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sizer {
    pack: Pack,
    limits: Limits,
    /// The queue, the account and the like, which all of the jobs have in common.
    common: Resources,
    pub(crate) max_steps: u32,
    pub(crate) max_running: Option<usize>,
    has_steps: bool,
    zero_is_all_memory: bool,
    /// With fewer jobs than this, the pack asks for no more nodes than they can use.
    rendered_for: usize,
    /// The nodes of the pack's first allocation, or 0 before that is sized.
    rendered_nodes: u32,
}

/// The resources in which the jobs of an allocation must agree.
pub(crate) fn common_request(job: &Resources) -> Resources {
    let mut common = job.clone();
    common.keep_only(|name| ["queue", "account", "qos", "reservation", "mail"].contains(&name));
    common
}

impl Sizer {
    pub(crate) fn new(pack: &Pack, profile: &Profile, job: &Resources) -> Self {
        let can = profile.scheduler.capabilities();
        // Flux shares nodes between launchers, and the scheduler sees no steps for them.
        let is_flux = pack.engine == PackEngine::Flux;
        Self {
            pack: pack.clone(),
            limits: profile.limits_under(job.queue.as_deref(), job.qos.as_deref()),
            common: common_request(job),
            max_steps: if is_flux { u32::MAX } else { profile.max_steps },
            max_running: None,
            has_steps: can.has_steps || is_flux,
            zero_is_all_memory: can.zero_is_all_memory,
            rendered_for: 0,
            rendered_nodes: 0,
        }
    }

    pub(crate) fn of_kind(kind: &PackKind, profile: &Profile, job: &Resources) -> Self {
        let mut sizer = Self::new(&kind.pack, profile, job);
        sizer.rendered_nodes = kind.request.node_count();
        if kind.has_fixed_nodes {
            sizer.pack.nodes = kind.request.nodes;
        } else {
            sizer.rendered_for = kind.job_count;
        }
        sizer
    }

    /// Without it, each job counts for a node of its own.
    pub(crate) fn knows_cores(&self) -> bool {
        self.pack
            .cpus_per_node
            .or(self.limits.cpus_per_node)
            .is_some()
    }

    /// Whether the job fits into an allocation of this pack.
    pub(crate) fn has_room_for(&self, job: Demand) -> bool {
        let node = self.node_size(&[job]);
        self.slots(job.shape(), node, self.pack.nodes.unwrap_or(u32::MAX)) > 0
    }

    /// All allocations for the jobs, which are sorted.
    pub(crate) fn shares(&self, mut jobs: &[Demand]) -> Vec<Share> {
        let (mut shares, mut sizer) = (Vec::new(), self.clone());
        sizer.rendered_for = self.rendered_for.max(jobs.len());
        let node = self.node_size(jobs);
        while !jobs.is_empty() {
            let share = sizer.share_on(jobs, node);
            sizer.rendered_nodes = sizer.rendered_nodes.max(share.request.node_count());
            jobs = &jobs[share.job_count..];
            shares.push(share);
        }
        shares
    }

    /// The first allocation for the jobs, which are sorted. There is at least one.
    pub(crate) fn first_share(&self, jobs: &[Demand]) -> Share {
        self.share_on(jobs, self.node_size(jobs))
    }

    fn share_in_time(&self, jobs: &[Demand], node: NodeSize) -> Share {
        let shapes = || jobs.chunk_by(|a, b| a.shape() == b.shape());
        let longest = shapes().map(|like| like[0].seconds()).max().unwrap_or(0);
        let most_s = self.limits.max_time_s.unwrap_or(u64::MAX);
        // A retry may have given a job more time than the pack has.
        let limit_s = match self.pack.time_s {
            Some(written) if longest <= written => written,
            written => written
                .unwrap_or(AIMED_TIME_S)
                .max(longest + ALLOCATION_MARGIN_S)
                .min(most_s),
        };
        let nodes = self.node_count(jobs, node, limit_s);
        let (job_count, needed_s) = self.fill(jobs, node, nodes, limit_s);
        let has_limits = shapes().all(|like| like[like.len() - 1].seconds() > 0);
        let time_limit_s = match self.pack.time_s {
            Some(_) => Some(limit_s),
            None => has_limits.then(|| {
                let minutes = needed_s
                    .next_multiple_of(60)
                    .max(self.limits.min_time_s.unwrap_or(0));
                let is_all = job_count == jobs.len();
                if is_all { minutes.min(most_s) } else { limit_s }
            }),
        };
        let is_whole = self.pack.cpus_per_node.is_none();
        let memory = shapes()
            .map(|like| like[0].shape())
            .map(|shape| shape.memory_per_node_mib * u64::from(self.per_node(shape, node).1));
        let memory = match memory.max() {
            None | Some(0) => None,
            Some(_) if is_whole => self.zero_is_all_memory.then_some(0),
            most => most,
        };
        let request = Resources {
            nodes: Some(nodes),
            tasks_per_node: node.cpus.or(Some(1)),
            tasks: Some(nodes.saturating_mul(node.cpus.unwrap_or(1))),
            gpus_per_node: Some(node.gpus).filter(|gpus| *gpus > 0),
            memory_per_node_mib: self.pack.memory_per_node_mib.or(memory),
            exclusive: is_whole.then_some(true),
            time_limit_s,
            ..self.common.clone()
        };
        Share {
            job_count,
            request,
            node,
        }
    }

    fn node_size(&self, jobs: &[Demand]) -> NodeSize {
        let gpus = jobs
            .iter()
            .map(|job| job.shape().gpus_per_node)
            .max()
            .unwrap_or(0);
        let takes_all = gpus > 0 && self.pack.cpus_per_node.is_none();
        let all = self.limits.gpus_per_node.filter(|_| takes_all);
        NodeSize {
            cpus: self.pack.cpus_per_node.or(self.limits.cpus_per_node),
            gpus: self.pack.gpus_per_node.or(all).unwrap_or(gpus),
            memory_mib: self
                .pack
                .memory_per_node_mib
                .or(self.limits.memory_per_node_mib),
        }
    }

    fn node_count(&self, jobs: &[Demand], node: NodeSize, limit_s: u64) -> u32 {
        let (mut least, mut useful) = (self.limits.min_nodes.unwrap_or(1), 0);
        for like in jobs.chunk_by(|a, b| a.shape() == b.shape()) {
            let (width, per_node) = self.per_node(like[0].shape(), node);
            let at_once = like.len().min(self.most_at_once(like[0].shape()));
            let groups = u32::try_from(at_once)
                .unwrap_or(u32::MAX)
                .div_ceil(per_node.max(1));
            (least, useful) = (least.max(width), useful.max(groups.saturating_mul(width)));
        }
        let mut most = useful
            .min(self.limits.max_nodes.unwrap_or(u32::MAX))
            .max(least);
        match self.pack.nodes {
            Some(written) if jobs.len() < self.rendered_for => return written.min(most),
            Some(written) => return written,
            None if node.cpus.is_none() => return least,
            None => {}
        }
        // The fewest nodes that have time for as many jobs as the most would.
        let best = self.fill(jobs, node, most, limit_s).0;
        while least < most {
            let middle = least.midpoint(most);
            if self.fill(jobs, node, middle, limit_s).0 >= best {
                most = middle;
            } else {
                least = middle + 1;
            }
        }
        most
    }

    /// How many of the jobs have time, and how long they take. The first round always counts.
    fn fill(&self, jobs: &[Demand], node: NodeSize, nodes: u32, limit_s: u64) -> (usize, u64) {
        let (mut count, mut seconds) = (0, ALLOCATION_MARGIN_S);
        while let Some(first) = jobs.get(count) {
            let end = seconds + first.seconds() + JOB_MARGIN_S;
            if count > 0 && end > limit_s && first.seconds() > 0 {
                break;
            }
            let like = jobs[count..].partition_point(|job| job.shape() == first.shape());
            (count, seconds) = (
                count + like.min(self.slots(first.shape(), node, nodes).max(1)),
                end,
            );
        }
        (count, seconds)
    }

    fn slots(&self, shape: Shape, node: NodeSize, nodes: u32) -> usize {
        let (width, per_node) = self.per_node(shape, node);
        ((nodes / width) as usize * per_node as usize).min(self.most_at_once(shape))
    }

    fn most_at_once(&self, shape: Shape) -> usize {
        let steps = shape.has_launcher.then_some(self.max_steps as usize);
        steps
            .into_iter()
            .chain(self.max_running)
            .min()
            .unwrap_or(usize::MAX)
    }

    /// How many nodes such a job spans, and how many of them a node can hold a part of.
    fn per_node(&self, shape: Shape, node: NodeSize) -> (u32, u32) {
        let fitting = node.cpus.map(|cpus| cpus / shape.cpus_per_task);
        let width = match (shape.nodes, fitting) {
            (0, Some(fitting @ 1..)) => shape.tasks.div_ceil(fitting),
            (nodes, _) => nodes.max(1),
        };
        let memory = node
            .memory_mib
            .and_then(|all| all.checked_div(shape.memory_per_node_mib));
        let is_alone = shape.is_alone || shape.has_launcher && !self.has_steps;
        let bounds = [
            Some(fitting.map_or(1, |fitting| fitting / shape.tasks.div_ceil(width))),
            node.gpus.checked_div(shape.gpus_per_node),
            memory.map(|jobs| u32::try_from(jobs).unwrap_or(u32::MAX)),
            is_alone.then_some(1),
        ];
        (width, bounds.into_iter().flatten().min().unwrap_or(1))
    }
}
