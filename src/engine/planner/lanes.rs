//! `--max-running N` without jobgen: the allocations form N lanes, and each waits for the end of
//! those before it in its lanes. An array takes as many lanes as it runs jobs, and a pack all.

use std::collections::BTreeMap;

use crate::engine::jobs::Jobs;
use crate::model::JobId;

/// An allocation waits for this many before it in a lane. With only the last, a cancel of that one
/// would start it beside those that still run.
const DEPTH: usize = 10;

/// A job of each allocation that a new one with `job` in it has to wait for. It takes `width` of the
/// `lanes`.
pub(crate) fn ahead(jobs: Jobs<'_>, job: JobId, lanes: usize, width: usize) -> Vec<JobId> {
    // Those further ahead may end at any moment, and some schedulers then delete what waits for them.
    let depth = if jobs.capabilities(job).drops_late_dependents {
        1
    } else {
        DEPTH
    };
    let mut allocations: BTreeMap<Option<u64>, (JobId, usize)> = BTreeMap::new();
    for job in jobs.in_flight() {
        let record = &jobs.records[job];
        if record.id.is_some() && record.missing.is_none() && !jobs.capabilities(job).uses_runner()
        {
            let own = if jobs.list[job].pack.is_some() {
                lanes
            } else {
                1
            };
            allocations.entry(record.submission).or_insert((job, 0)).1 += own;
        }
    }
    in_same_lanes(allocations.into_values().rev(), lanes, width, depth)
}

/// Picks from allocations that come with their widths, the latest first. Lanes are taken in turn, so
/// counted backwards the new one's are the last `width` of each round.
fn in_same_lanes(
    allocations: impl Iterator<Item = (JobId, usize)>,
    lanes: usize,
    width: usize,
    depth: usize,
) -> Vec<JobId> {
    let (mut taken, mut ahead) = (0, Vec::new());
    for (job, own) in allocations {
        if taken / lanes >= depth {
            break;
        }
        let own = own.min(lanes);
        if taken % lanes + own > lanes - width {
            ahead.push(job);
        }
        taken += own;
    }
    ahead
}

#[cfg(test)]
mod tests {
    use super::in_same_lanes;

    #[test]
    fn an_allocation_waits_for_those_in_its_own_lanes() {
        let ahead = |widths: &[usize], width, depth| {
            in_same_lanes(widths.iter().copied().enumerate(), 3, width, depth)
        };
        assert_eq!(ahead(&[1, 1], 1, 10), [0; 0]);
        assert_eq!(ahead(&[1; 10], 1, 1), [2]);
        assert_eq!(ahead(&[1; 10], 1, 2), [2, 5]);
        assert_eq!(ahead(&[1; 7], 2, 10), [1, 2, 4, 5]);
        assert_eq!(ahead(&[1, 50, 1, 1], 1, 10), [1, 3]);
        assert_eq!(ahead(&[3, 3, 3], 3, 2), [0, 1]);
    }
}
