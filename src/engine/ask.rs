//! Gathers the evidence for a poll: the jobs' own files, and the scheduler's answer.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Run;
use super::judge::succeed;
use super::poll::Poll;
use crate::error::{Error, Kind, Result};
use crate::model::{JobId, State};
use crate::scheduler::{self, Answer, Question, Scheduler, Sighting};
use crate::store::job_files::{Claim, Done};
use crate::store::{Record, Watched};

/// A job that is not settled, with what its folder holds.
pub(super) struct Open {
    pub(super) job: JobId,
    pub(super) attempt: u32,
    pub(super) dir: PathBuf,
    pub(super) claim: Option<Claim>,
    pub(super) done: Option<Done>,
}

impl Open {
    pub(super) fn read(&mut self) {
        self.claim = Claim::read(&self.dir, self.attempt);
        self.done = self.claim.as_ref().and_then(|_| Done::read(&self.dir, self.attempt));
    }

    pub(super) fn id<'a>(&'a self, record: &'a Record) -> Option<&'a str> {
        self.claim.as_ref().and_then(|claim| claim.id.as_deref()).or(record.id.as_deref())
    }
}

impl Run {
    /// Looks again at jobs that have ended, since a user may have requeued one. Returns those that are in the queue.
    pub(super) fn reconsider(&mut self, jobs: &[JobId]) -> Result<Vec<Sighting>> {
        let started = jobs.iter().map(|job| self.look_at(*job)).filter(|job| job.claim.is_some());
        let (succeeded, others): (Vec<Open>, Vec<Open>) =
            started.partition(|job| job.done.as_ref().is_some_and(Done::succeeded));
        let may_be_requeued = |job: &&Open| {
            let is_scheduled = self.stored.step(job.job).scheduler.directive_prefix().is_some();
            is_scheduled && self.records()[job.job].state != State::Skipped && self.origin_if_foreign(job).is_none()
        };
        let own = others.iter().filter(may_be_requeued);
        let questions: Vec<Question<'_>> = own.map(|job| self.question(job)).collect();
        let mut requeued = Vec::new();
        if !questions.is_empty() {
            let ids: HashSet<&str> = questions.iter().filter_map(|question| question.id).collect();
            requeued = scheduler::of(&self.stored).query(&questions, &self.stored.host.replies(&[], None))?.sightings;
            requeued.retain(|sighting| sighting.is_active() && ids.contains(sighting.id.as_str()));
        }
        for (job, done) in succeeded.into_iter().filter_map(|open| Some((open.job, open.done?))) {
            succeed(&mut self.ledger.records[job], &done);
            self.ledger.is_changed = true;
        }
        self.ledger.save();
        Ok(requeued)
    }

    pub(super) fn ask(&self, scheduler: &dyn Scheduler, open: &mut [Open], poll: &mut Poll) -> Result<Option<Answer>> {
        let outcome = if self.stored.host.is_remote() {
            self.ask_remotely(scheduler, open)
        } else {
            let questions = self.questions(open);
            (!questions.is_empty())
                .then(|| scheduler.query(&questions, &self.stored.host.replies(&[], None)))
                .transpose()
        };
        match outcome {
            Ok(answer) => {
                poll.trouble = answer.as_ref().and_then(|answer| answer.gap.clone()).map(Error::outside);
                Ok(answer)
            }
            Err(error) if error.kind() == Kind::Interrupted => Err(error),
            Err(error) => {
                // Jobs that are only rendered are asked about just in case someone has submitted them by hand.
                let is_sent = |question: &Question<'_>| question.id.is_some() || question.submission.is_some();
                poll.trouble = self.questions(open).iter().any(is_sent).then_some(error);
                Ok(None)
            }
        }
    }

    /// The queue and the jobs' files come in one trip.
    fn ask_remotely(&self, scheduler: &dyn Scheduler, open: &mut [Open]) -> Result<Option<Answer>> {
        let is_unsure = |record: &Record| record.unreset_nodes().iter().any(|node| node.status.is_none());
        let unsure = self.among(&self.all_jobs(), is_unsure);
        if open.is_empty() && unsure.is_empty() || self.stored.home().is_none() && self.ledger.entry_count() == 0 {
            return Ok(None);
        }
        if self.stored.home().is_none() {
            self.stored.find_home()?;
        }
        let watch = |job: JobId| {
            let record = &self.records()[job];
            Watched { job, attempt: record.attempt, is_missing: record.missing.is_some() || record.state.is_final() }
        };
        let watched: Vec<Watched> = open.iter().map(|job| job.job).chain(unsure).map(watch).collect();
        let ids = |open: &[Open]| -> Vec<Option<String>> {
            open.iter().map(|job| job.id(&self.records()[job.job]).map(str::to_owned)).collect()
        };
        let (questions, asked_ids) = (self.questions(open), ids(open));
        let commands = if questions.is_empty() { Vec::new() } else { scheduler.foresee(&questions) };
        let response = self.stored.look_over(&commands, &watched, scheduler.log_name())?;
        let answer = scheduler.query(&questions, &self.stored.host.replies(&commands, Some(&response)));
        open.iter_mut().for_each(Open::read);
        // A job has started under an id that the scheduler was not asked about.
        if ids(open) != asked_ids {
            return self.ask_remotely(scheduler, open);
        }
        let mut answer = answer?;
        for time in answer.sightings.iter_mut().filter_map(|sighting| sighting.submitted.as_mut()) {
            *time -= response.clock_lead;
        }
        Ok(Some(answer))
    }

    fn questions<'a>(&'a self, open: &'a [Open]) -> Vec<Question<'a>> {
        let needs_asking = |job: &&Open| {
            let is_over = self.records()[job.job].state.is_final() || job.done.as_ref().is_some_and(Done::succeeded);
            !is_over && self.origin_if_foreign(job).is_none()
        };
        open.iter().filter(needs_asking).map(|job| self.question(job)).collect()
    }

    fn question<'a>(&'a self, job: &'a Open) -> Question<'a> {
        let record = &self.records()[job.job];
        Question {
            job: job.job,
            id: job.id(record),
            cluster: record.cluster.as_deref(),
            submission: record.submission.zip(self.submission(record)),
            started: job.claim.as_ref().and_then(|claim| claim.time),
            may_be_unrecorded: self.ledger.has_gaps,
        }
    }
}
