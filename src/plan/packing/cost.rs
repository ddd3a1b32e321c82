//! What jobs may cost, each in its own allocation or in packs.

use indexmap::IndexMap;

use super::{Demand, Sizer, common_request};
use crate::model::{Job, PackKind, Profile, Resources};

/// What some jobs cost at most, packed or not.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub(crate) node_hours: f64,
    /// Whether a job or a pack has no time limit, and so is missing from the node-hours.
    pub(crate) is_open_ended: bool,
    /// Whether a job may get more nodes than are counted.
    pub(crate) may_spread: bool,
    /// Those of packs.
    pub(crate) allocations: usize,
    /// Whether each packed job was counted for a whole node, since the nodes' size is unknown.
    pub(crate) lacks_cores: bool,
}

impl Cost {
    /// For rendered jobs, each with what it will ask for. Packs are left out without a `profile`.
    pub(crate) fn of_jobs<'a>(
        jobs: impl Iterator<Item = (&'a Job, &'a Resources)>,
        kinds: &[PackKind],
        profile: impl Fn() -> Option<Profile>,
    ) -> Self {
        let (mut cost, mut packs) = (Self::default(), IndexMap::<_, Vec<Demand>>::new());
        for (job, asked) in jobs {
            match job.pack {
                Some(pack) => {
                    let own = packs.entry((usize::from(pack.kind), common_request(asked)));
                    own.or_default().push(Demand::new(asked, pack.has_launcher));
                }
                None => cost.add(asked),
            }
        }
        for ((kind, common), mut demands) in packs {
            demands.sort_unstable();
            if let Some(profile) = profile() {
                cost.add_pack(&Sizer::of_kind(&kinds[kind], &profile, &common), &demands);
            }
        }
        cost
    }

    pub(crate) fn add(&mut self, request: &Resources) {
        self.node_hours += request.node_hours().unwrap_or(0.0);
        self.is_open_ended |= request.time_limit_s.is_none();
        self.may_spread |= request.may_spread();
    }

    /// The jobs are sorted.
    pub(crate) fn add_pack(&mut self, sizer: &Sizer, jobs: &[Demand]) {
        for share in sizer.shares(jobs) {
            self.add(&share.request);
            self.allocations += 1;
        }
        self.is_open_ended |= jobs.iter().any(|job| job.seconds() == 0);
        self.lacks_cores |= !sizer.knows_cores();
    }

    pub(crate) fn most_node_hours(self) -> Option<f64> {
        (!self.is_open_ended).then_some(self.node_hours)
    }
}
