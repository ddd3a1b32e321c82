//! Joins the planner to a scheduler: reads what decides whether jobs can share an allocation, and
//! turns the planner's choice into one.

use super::checks::text_of;
use super::jobs::Jobs;
use super::planner::packs::{self, PackFacts};
use super::planner::{self, Facts, Group, Member};
use crate::error::Result;
use crate::host::Progress;
use crate::model::{JobId, layout};
use crate::plan::packing::Sizer;
use crate::scheduler::{self, Allocation, Header};
use crate::store::allocations::Load;
use crate::store::{Ledger, Policy, Stored};

/// `step` holds at least one job, and all are of one step.
pub(super) fn gather_facts(run: &Stored, ledger: &Ledger, step: &[Member]) -> Result<Facts> {
    let jobs = Jobs::new(run, &ledger.records);
    let scheduler = scheduler::of_job(run, step[0].job);
    let (mut facts, mut progress) = (Facts::default(), Progress::begin());
    facts.may_form_arrays =
        ledger.policy.arrays && planner::may_form_arrays(jobs, step) && scheduler.allows_arrays();
    let Policy {
        max_running,
        is_here,
        ..
    } = ledger.policy;
    (facts.is_throttled, facts.is_here) = (max_running.is_some(), is_here);
    if run.jobs[step[0].job].pack.is_some() {
        facts.packs = Some(PackFacts {
            profile: run.manifest.platform()?,
            kinds: run.manifest.packs.clone(),
            max_running,
        });
    }
    for (count, &Member { job, .. }) in step.iter().enumerate() {
        progress.report(|| format!("reading directives: {count} of {}", step.len()));
        if planner::needs_directives(jobs, job, &facts) {
            let name = run.manifest.facts.scheduler_name(job);
            let script = text_of(&run.job_dir(job).join(layout::JOB_SCRIPT))?;
            facts.add_header(job, Header::read(run.step(job).scheduler, &name, &script));
        }
        for (_, parent) in jobs.parents(job) {
            let ids = parent.id.iter().chain(&parent.former_ids);
            let elements = ids.filter_map(|id| scheduler.element(id).map(|at| (id.clone(), at)));
            facts.elements.extend(elements);
        }
    }
    Ok(facts)
}

pub(super) fn job_ids(allocation: &Allocation<'_>) -> Vec<JobId> {
    allocation.jobs.iter().map(|job| job.id).collect()
}

/// The allocation for these members of the group, which journal entry `number` has announced.
pub(super) fn build<'a>(
    run: &'a Stored,
    ledger: &Ledger,
    group: &Group,
    members: &[Member],
    number: u64,
) -> Allocation<'a> {
    let (jobs, policy) = (Jobs::new(run, &ledger.records), &ledger.policy);
    let mut members = members.to_vec();
    members.sort_by_key(|member| member.index);
    let first = members[0];
    let mut allocation = Allocation {
        number,
        jobs: members.iter().map(|member| &run.jobs[member.job]).collect(),
        parallel: policy
            .parallel
            .min(policy.max_running.unwrap_or(usize::MAX)),
        array: None,
        throttle: policy.max_running.filter(|most| *most < members.len()),
        pack: group
            .sizer
            .as_ref()
            .map(|sizer| load(jobs, sizer, &members, policy)),
        after: group.after.clone(),
    };
    let arrays = run.step(first.job).scheduler.capabilities().arrays;
    if let (Some(header), Some(arrays), 2..) = (&group.header, arrays, members.len()) {
        let numbered = members.iter().zip(arrays.first_index..);
        let indices = numbered.map(|(member, next)| member.index.unwrap_or(next));
        allocation.array = Some((header.clone(), indices.collect()));
    } else if let Some(index) = first.index {
        // A job that goes by itself has no index, so it names the elements that it waits for.
        let (scheduler, after) = (scheduler::of_job(run, first.job), &mut allocation.after);
        for array in after.same_index_in.drain(..) {
            after.jobs.push(scheduler.element_id(&array, index));
        }
    }
    let can_follow =
        group.can_follow && !policy.is_here && !jobs.capabilities(first.job).uses_runner();
    if let (Some(lanes), true) = (policy.max_running, can_follow) {
        let width = if group.sizer.is_some() {
            lanes
        } else {
            lanes.min(members.len())
        };
        let scheduler = scheduler::of_job(run, first.job);
        let ahead = planner::lanes::ahead(jobs, first.job, lanes, width).into_iter();
        for id in ahead.filter_map(|job| ledger.records[job].id.clone()) {
            let whole = scheduler.element(&id).map_or(id, |(array, _)| array);
            allocation.after.behind.push(whole);
        }
    }
    allocation
}

fn load(jobs: Jobs<'_>, sizer: &Sizer, members: &[Member], policy: &Policy) -> Load {
    let queue = members
        .iter()
        .map(|own| (own.job, own.attempt, packs::demand(jobs, own.job)));
    let queue: Vec<_> = queue.collect();
    let share = sizer.first_share(&queue.iter().map(|(.., demand)| *demand).collect::<Vec<_>>());
    let first = members[0].job;
    Load {
        kind: jobs.list[first].pack.map_or(0, |pack| pack.kind.into()),
        request: share.request,
        node: share.node,
        jobs: queue,
        max_steps: sizer.max_steps,
        max_running: policy.max_running,
        may_go_on: jobs.step(first).requeues() && !policy.is_here,
        is_here: policy.is_here,
    }
}
