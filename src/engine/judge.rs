//! Decides one job's state from the evidence. The done file decides; the scheduler explains, and
//! catches the jobs that could not write one.

mod shared_id;

use std::ops::ControlFlow::Break;

use crate::input::units;
use crate::model::{Cause, Job, JobId, State};
use crate::scheduler::{Sighting, Status, Verdict};
use crate::store::allocations::PackFiles;
use crate::store::job_files::{Claim, Done};
use crate::store::{Ending, Event, Record};

/// A job is believed to be gone once this many answers, over the grace period, have lacked it.
const MISSES_NEEDED: u32 = 3;

pub(super) const WRONGLY_DROPPED: &str =
    "the scheduler gave up on what it needs, which has not failed";

pub(super) struct Evidence<'a> {
    pub(super) claim: Option<&'a Claim>,
    pub(super) done: Option<&'a Done>,
    pub(super) scheduler: Reply<'a>,
    /// Whether the command that submits the job may still be at work.
    pub(super) is_being_sent: bool,
    pub(super) needs: Needs,
    /// Set if the job was sent in a pack, of which the scheduler's reply then speaks.
    pub(super) pack: Option<&'a PackFiles>,
    /// Whether that runs in an allocation of the user's own.
    pub(super) is_here: bool,
    /// Whether nothing can follow the scheduler's verdict.
    pub(super) is_last_word: bool,
    pub(super) quirks: Quirks,
    pub(super) now: f64,
    pub(super) grace_s: f64,
}

/// What the scheduler can do to this job without the job's script knowing.
#[derive(Clone, Copy, Default)]
pub(super) struct Quirks {
    /// It may kill a part of the job for its memory, and tell only when the job has ended.
    pub(super) kills_for_memory: bool,
    /// It keeps no record if the job is cancelled while it waits, and there is no sign of a start.
    pub(super) forgets_a_cancel: bool,
}

/// How the jobs stand that this one needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Needs {
    Met,
    /// None has failed, but one ended as this job was being submitted to wait for it.
    Missed,
    /// Some are still to run.
    Pending,
    /// One has left the queue, and it is not yet known how.
    Ending,
    Failed(JobId),
}

pub(super) enum Reply<'a> {
    /// No answer, which changes nothing.
    Silent,
    /// The job was sent from a folder of which this one is a copy, so the scheduler's job is not
    /// this one's.
    Foreign(&'a std::path::Path),
    /// Not listed, with what the job's log says about being stopped.
    Absent(Option<Verdict>),
    Listed(&'a Sighting),
}

/// The record as this poll leaves it, and what the journal must keep of that.
pub(super) fn judge(job: &Job, known: &Record, evidence: &Evidence<'_>) -> (Record, Option<Event>) {
    let mut case = Case {
        job,
        record: known.clone(),
        evidence,
    };
    if let Some(id) = evidence.claim.and_then(|claim| claim.id.clone()) {
        case.record.id = Some(id);
    }
    let event = case.decide();
    (case.record, event)
}

struct Case<'a> {
    job: &'a Job,
    record: Record,
    evidence: &'a Evidence<'a>,
}

impl Case<'_> {
    fn decide(&mut self) -> Option<Event> {
        let Evidence { claim, done, .. } = *self.evidence;
        if let Some(done) = done.filter(|done| done.succeeded()) {
            return self.when_script_succeeded(done);
        }
        if let Some(done) = done.filter(|done| done.goes_on) {
            return Some(Event::WentOn {
                ending: self.ending(own_verdict(done).as_ref()),
                next_id: done.next_id.clone().or_else(|| self.record.id.clone()),
            });
        }
        if self.record.state.is_final() {
            let is_late = done.is_some() && self.record.state != State::Succeeded;
            return is_late.then(|| self.end(None));
        }
        // A job whose needs have failed is dropped by the scheduler, or is never sent.
        let is_dropped = match &self.evidence.scheduler {
            Reply::Listed(sighting) => matches!(sighting.status, Status::Ended(_)),
            Reply::Absent(_) => self.record.id.is_some() || self.record.is_held(),
            Reply::Silent | Reply::Foreign(_) => false,
        };
        match self.evidence.needs {
            _ if !is_dropped || claim.is_some() || self.record.cancel_requested => {}
            Needs::Failed(parent) => {
                return Some(skipped(self.job.id, parent, self.record.id.clone()));
            }
            Needs::Ending => return None,
            // A listing is no snapshot: the needed job may have failed between its row and this
            // one's.
            Needs::Pending if self.record.id.is_some() && self.record.missing.is_none() => {
                self.record.missing = Some((0, self.evidence.now));
                return None;
            }
            Needs::Met | Needs::Missed | Needs::Pending => {}
        }
        if let Break(event) = self.when_sharing_its_id() {
            return event;
        }
        match &self.evidence.scheduler {
            Reply::Silent if self.record.is_unsent() && claim.is_some() => self.show(
                State::Unknown,
                "it has started, but the scheduler does not answer",
            ),
            Reply::Silent => None,
            Reply::Foreign(_) if done.is_some() => Some(self.end(None)),
            Reply::Foreign(dir) => self.show(
                State::Unknown,
                &format!("it was submitted from {}", dir.display()),
            ),
            Reply::Absent(logged) => self.when_absent(logged.as_ref()),
            Reply::Listed(sighting) => self.when_listed(sighting),
        }
    }

    fn when_script_succeeded(&mut self, done: &Done) -> Option<Event> {
        let Evidence { now, grace_s, .. } = *self.evidence;
        let (status, logged) = match &self.evidence.scheduler {
            Reply::Listed(sighting) => (Some(&sighting.status), None),
            Reply::Absent(logged) => (None, logged.as_ref()),
            Reply::Silent | Reply::Foreign(_) => (None, None),
        };
        let is_unconfirmed = match (status, logged) {
            _ if !self.evidence.quirks.kills_for_memory || self.record.is_settled() => false,
            (Some(Status::Ended(Verdict::OutOfMemory)), _) | (_, Some(Verdict::OutOfMemory)) => {
                return Some(self.end(Some(&Verdict::OutOfMemory)));
            }
            (Some(Status::Running(_)), _) => {
                // The wait is bounded, since an epilogue can take long, and a job that was run by
                // hand does not end its allocation.
                let is_recent = done.end.is_some_and(|end| (now - end).abs() < grace_s);
                if is_recent && self.record.state != State::Succeeded {
                    let reason = "it has ended; waiting for the scheduler's verdict";
                    return self.show(State::Running, reason);
                }
                true
            }
            _ => matches!(self.evidence.scheduler, Reply::Silent),
        };
        let ending = Ending {
            is_unconfirmed,
            ..success(self.job.id, &self.record, done)
        };
        (!(is_unconfirmed && self.record.is_unconfirmed)).then_some(Event::Ended(ending))
    }

    fn when_listed(&mut self, sighting: &Sighting) -> Option<Event> {
        let (claim, done) = (self.evidence.claim, self.evidence.done);
        let is_new = self.record.id.as_ref() != Some(&sighting.id);
        let (state, reason) = match &sighting.status {
            Status::Queued(wait) => (State::Queued, wait.as_ref().map(|wait| wait.text.clone())),
            Status::Running(_) if claim.is_none() && self.shares_its_id() => {
                (State::Queued, Some(self.reason_to_wait()))
            }
            Status::Running(reason) => (State::Running, reason.clone()),
            Status::Elsewhere(_) if done.is_some() => return Some(self.end(None)),
            Status::Elsewhere(host) if claim.is_some() => {
                (State::Running, Some(format!("on {host}")))
            }
            Status::Elsewhere(host) => (State::Queued, Some(format!("on {host}"))),
            // A job that has claimed its attempt cannot run again, whatever became of its runner.
            Status::Abandoned if claim.is_some() => return self.when_absent(None),
            Status::Abandoned if self.evidence.is_being_sent => return None,
            Status::Abandoned => {
                return Some(self.unsent("the runner ended before this job's turn"));
            }
            Status::Ended(verdict) => {
                self.record.id = Some(sighting.id.clone());
                return self.when_ended(verdict);
            }
        };
        let record = &mut self.record;
        (record.state, record.reason, record.missing) = (state, reason, None);
        (record.id, record.cluster) = (Some(sighting.id.clone()), sighting.cluster.clone());
        is_new.then(|| Event::Accepted {
            job: self.job.id,
            id: sighting.id.clone(),
            cluster: sighting.cluster.clone(),
        })
    }

    fn when_ended(&mut self, verdict: &Verdict) -> Option<Event> {
        let mut reason = "it has ended; waiting for its done file";
        let is_settled = match verdict {
            Verdict::Orphaned if self.evidence.claim.is_none() => {
                return Some(self.unsent(WRONGLY_DROPPED));
            }
            Verdict::Timeout | Verdict::Cancelled | Verdict::OutOfMemory => true,
            Verdict::NodeFailure | Verdict::Preempted => {
                reason = "stopped by the scheduler, which may requeue it";
                false
            }
            Verdict::Completed | Verdict::Failed(_) | Verdict::Orphaned => {
                self.evidence.done.is_some()
            }
        };
        if is_settled || self.evidence.is_last_word || self.has_stayed_missing() {
            return Some(self.end(Some(verdict)));
        }
        self.show(State::Running, reason)
    }

    fn when_absent(&mut self, logged: Option<&Verdict>) -> Option<Event> {
        let Evidence { needs, quirks, .. } = *self.evidence;
        let has_started = self.evidence.claim.is_some();
        match (logged, self.evidence.done) {
            (Some(end @ (Verdict::Completed | Verdict::Failed(_) | Verdict::Orphaned)), None) => {
                return self.when_ended(end);
            }
            // The log that tells a time limit from a cancel may be written after the scheduler has
            // forgotten the job.
            (None, Some(done))
                if done.signal.is_some()
                    && !self.record.cancel_requested
                    && !self.has_stayed_missing() =>
            {
                return self.show(State::Running, "it was stopped; waiting to learn why");
            }
            (Some(_), _) | (_, Some(_)) => return Some(self.end(logged)),
            (None, None) => {}
        }
        if !has_started && (self.record.is_unsent() || self.evidence.is_being_sent) {
            return None;
        }
        let has_id = self.record.id.is_some();
        if has_id && self.record.cancel_requested {
            return Some(self.end(Some(&Verdict::Cancelled)));
        }
        if self.has_stayed_missing() {
            return Some(match (has_started, has_id) {
                (false, false) => self.unsent("it never reached the scheduler"),
                (false, true) if needs == Needs::Missed => self.unsent(WRONGLY_DROPPED),
                (false, true) if quirks.forgets_a_cancel => self.end(Some(&Verdict::Cancelled)),
                _ => self.end(None),
            });
        }
        let reason = "the scheduler no longer lists it; waiting for its done file";
        match (has_started, has_id) {
            (true, _) => self.show(State::Running, reason),
            (false, true) => self.show(self.record.state, reason),
            (false, false) => None,
        }
    }

    /// Counts one more answer without the job, and tells whether that is enough to give it up.
    fn has_stayed_missing(&mut self) -> bool {
        let (misses, since) = self.record.missing.unwrap_or((0, self.evidence.now));
        self.record.missing = Some((misses + 1, since));
        misses + 1 >= MISSES_NEEDED && self.evidence.now - since >= self.evidence.grace_s
    }

    /// Gives the job a state that only the cache keeps, so there is no event.
    fn show(&mut self, state: State, reason: &str) -> Option<Event> {
        (self.record.state, self.record.reason) = (state, Some(reason.to_owned()));
        None
    }

    fn unsent(&self, reason: &str) -> Event {
        if self.record.cancel_requested {
            return self.end(Some(&Verdict::Cancelled));
        }
        Event::put_off(vec![self.job.id], reason)
    }

    fn end(&self, verdict: Option<&Verdict>) -> Event {
        Event::Ended(self.ending(verdict))
    }

    fn ending(&self, verdict: Option<&Verdict>) -> Ending {
        let (done, is_asked) = (self.evidence.done, self.record.cancel_requested);
        let limit = self.job.resources.time_limit_s.map(units::show_time);
        let limit = limit.map(|time| format!(" of {time}")).unwrap_or_default();
        let was_stopped = done.is_none_or(|done| done.signal.is_some());
        let (state, reason): (State, &str) = match (verdict, done) {
            (_, Some(done)) if done.stage == "needs" && done.signal.is_none() => {
                (State::Skipped, &failure(done))
            }
            (Some(Verdict::Timeout), _) => {
                (State::Timeout, &format!("it reached its time limit{limit}"))
            }
            (Some(Verdict::Cancelled), _) if !is_asked => {
                (State::Cancelled, "cancelled outside jobgen")
            }
            _ if is_asked && (was_stopped || verdict == Some(&Verdict::Cancelled)) => {
                (State::Cancelled, "cancelled with `jobgen cancel`")
            }
            (Some(Verdict::OutOfMemory), _) => (State::Failed, "it ran out of memory"),
            (Some(Verdict::NodeFailure), _) => (State::Failed, "a node failed"),
            (Some(Verdict::Preempted), _) => (State::Failed, "it was pre-empted"),
            (_, Some(done)) if done.was_warned => (
                State::Timeout,
                &format!("it stopped when warned of its time limit{limit}"),
            ),
            (_, Some(done)) => (State::Failed, &failure(done)),
            (Some(Verdict::Failed(words)), None) => (
                State::Failed,
                &format!("{words}, and there is no done file"),
            ),
            (Some(_), None) => (State::Lost, "it ended, but its done file never appeared"),
            (None, None) if self.evidence.claim.is_none() => (
                State::Lost,
                "it is gone without having started, and left no done file",
            ),
            (None, None) => (State::Lost, "it is gone, and left no done file"),
        };
        let cause = match (state, verdict) {
            (State::Timeout, _) => Some(Cause::Timeout),
            (State::Failed, Some(Verdict::NodeFailure)) => Some(Cause::NodeFailure),
            (State::Failed, Some(Verdict::Preempted)) => Some(Cause::Preempted),
            (State::Failed, _) => Some(Cause::Failed),
            _ => None,
        };
        let exit_code = match state {
            State::Skipped => None,
            _ => done.map(Done::exit_code),
        };
        Ending {
            cause,
            exit_code,
            id: self.record.id.clone(),
            is_overruled: done.is_some_and(Done::succeeded),
            ..Ending::new(self.job.id, state, reason)
        }
    }
}

/// What the done file itself says that a scheduler would.
fn own_verdict(done: &Done) -> Option<Verdict> {
    match done.cause? {
        Cause::Timeout if done.signal.is_some() || !done.was_warned => Some(Verdict::Timeout),
        Cause::NodeFailure => Some(Verdict::NodeFailure),
        _ => None,
    }
}

pub(super) fn success(job: JobId, record: &Record, done: &Done) -> Ending {
    let reason = done.reason.as_deref().unwrap_or_default();
    Ending {
        exit_code: Some(done.exit_code()),
        id: record.id.clone(),
        ..Ending::new(job, State::Succeeded, reason)
    }
}

pub(super) fn skipped(job: JobId, parent: JobId, id: Option<String>) -> Event {
    let reason = format!("job {parent}, which it needs, did not succeed");
    Event::Ended(Ending {
        id,
        ..Ending::new(job, State::Skipped, &reason)
    })
}

fn failure(done: &Done) -> String {
    let code = done.exit_code();
    match (&done.reason, &done.signal, done.stage.as_str()) {
        (Some(reason), ..) => reason.clone(),
        (_, Some(signal), _) => format!("it was ended by SIG{signal}"),
        (.., "command") if done.has_ended_early && done.command_status.is_some() => {
            "job.sh ended before `jobgen_end`".to_owned()
        }
        (.., "command") if code == 0 => {
            "the command exited with 0, which `success.exit_codes` does not list".to_owned()
        }
        (.., "command") => format!("the command exited with {code}"),
        (.., stage) if done.has_ended_early => {
            format!("an `exit 0` in `{stage}` ended the job before its work")
        }
        (.., "environment") => format!("setting up the environment failed with {code}"),
        (.., "checks") => "grep could not check the `success` patterns".to_owned(),
        (.., "finished") => format!("a line after `jobgen_end` failed with {}", done.status),
        (.., hook) => format!("`{hook}` ended the job with {code}"),
    }
}

#[cfg(test)]
mod tests;
