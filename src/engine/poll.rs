//! One round of finding out: read the jobs' files, ask the scheduler once, and record what follows.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::ask::Open;
use super::judge::{Evidence, Reply, judge};
use super::{Observer, Run};
use crate::error::{Error, Result};
use crate::host;
use crate::model::{JobId, State};
use crate::scheduler::{self, Answer, SUBMIT_TIMEOUT_S, Scheduler, Sighting, Status, Verdict};
use crate::store::{Event, Record, Submission, attempts, job_files};

/// How far the clocks of a login node and a scheduler are taken to differ.
const CLOCK_SLACK_S: f64 = 2.0;

#[derive(Default)]
pub(crate) struct Poll {
    /// Why the scheduler gave no answer about jobs that needed one.
    pub(crate) trouble: Option<Error>,
    /// What the scheduler holds of this run's jobs.
    pub(super) active: Vec<Sighting>,
    /// Jobs of a run that was in the same folder before, and has been deleted.
    pub(super) strays: Vec<Sighting>,
}

/// For each job that a poll has judged, its new record and what the journal must keep.
pub(super) type Outcomes = BTreeMap<JobId, (Record, Option<Event>)>;

impl Run {
    pub(crate) fn poll(&mut self) -> Result<Poll> {
        self.poll_with(&mut ())
    }

    pub(crate) fn poll_with(&mut self, observer: &mut dyn Observer) -> Result<Poll> {
        self.ledger.catch_up()?;
        self.adopt_attempts();
        self.apply_settings();
        // An end that was concluded without a done file is still open to a late one.
        let is_open = |record: &Record| {
            !record.state.is_final()
                || (matches!(record.state, State::Lost | State::Failed) && record.exit_code.is_none())
        };
        let (jobs, mut open) = (self.among(&self.all_jobs(), is_open), Vec::new());
        for job in &jobs {
            observer.advance(open.len(), jobs.len(), "reading states");
            open.push(self.look_at(*job));
        }

        let mut poll = Poll::default();
        let scheduler = scheduler::of(&self.stored);
        let answer = self.ask(&*scheduler, &mut open, &mut poll)?;
        let mut seen: HashMap<JobId, Vec<&Sighting>> = HashMap::new();
        let claimed_ids: HashSet<&str> = open.iter().filter_map(|job| job.claim.as_ref()?.id.as_deref()).collect();
        let created = self.stored.manifest.created.as_second() as f64;
        for sighting in answer.iter().flat_map(|answer| &answer.sightings) {
            let record = &self.records()[sighting.job];
            let is_known = record.id.as_ref() == Some(&sighting.id);
            if record.former_ids.contains(&sighting.id) && !is_known && !claimed_ids.contains(sighting.id.as_str()) {
                continue;
            }
            if !is_known && sighting.submitted.is_some_and(|time| time < created - CLOCK_SLACK_S) {
                poll.strays.extend(Some(sighting).filter(|stray| stray.is_active()).cloned());
            } else {
                seen.entry(sighting.job).or_default().push(sighting);
                poll.active.extend(Some(sighting).filter(|own| own.is_active()).cloned());
            }
        }
        let mut outcomes = Outcomes::new();
        for job in &mut open {
            let sightings = seen.get(&job.job).map_or(&[][..], Vec::as_slice);
            let record = &self.records()[job.job];
            // A job may have ended between the reading of its files and the query.
            if record.state.is_in_flight()
                && job.done.is_none()
                && !sightings.iter().any(|sighting| sighting.is_active())
            {
                job.read();
            }
            let evidence = Evidence {
                claim: job.claim.as_ref(),
                done: job.done.as_ref(),
                scheduler: self.reply(&*scheduler, job, answer.as_ref(), sightings),
                is_being_sent: self.is_being_sent(record),
                needs: self.needs(job.job, &outcomes),
                is_last_word: scheduler.has_last_word(),
                now: host::now(),
                grace_s: self.stored.manifest.grace_s,
            };
            outcomes.insert(job.job, judge(&self.stored.jobs[job.job], record, &evidence));
        }
        drop(scheduler);
        self.record(outcomes);
        self.release_tpu();
        Ok(poll)
    }

    /// Learns from the scripts of retries that the journal lacks: it is damaged, or the retry was typed elsewhere.
    fn adopt_attempts(&mut self) {
        if !self.ledger.has_gaps && (self.stored.manifest.remote.is_none() || self.stored.host.is_remote()) {
            return;
        }
        let later = |job: JobId| {
            let attempt =
                attempts::in_script(&self.stored, job).filter(|attempt| *attempt > self.records()[job].attempt)?;
            Some(Event::Retried { job, attempt, is_automatic: false, settings: BTreeMap::new() })
        };
        let events: Vec<Event> = self
            .among(&self.all_jobs(), |record| record.state != State::Succeeded)
            .into_iter()
            .filter_map(later)
            .collect();
        _ = self.ledger.commit(|_| events.clone());
    }

    fn reply<'a>(
        &'a self,
        scheduler: &dyn Scheduler,
        job: &'a Open,
        answer: Option<&Answer>,
        sightings: &[&'a Sighting],
    ) -> Reply<'a> {
        if let Some(dir) = self.origin_if_foreign(job) {
            return Reply::Foreign(dir);
        }
        let Some(answer) = answer else { return Reply::Silent };
        let record = &self.records()[job.job];
        let id = job.id(record);
        let own = sightings.iter().rfind(|sighting| Some(sighting.id.as_str()) == id);
        let sent = self.submission(record).map(|submission| submission.time - CLOCK_SLACK_S);
        let is_ours = |sighting: &&&Sighting| {
            // What ran without claiming this attempt was a second copy of an earlier one.
            let has_run = matches!(sighting.status, Status::Ended(Verdict::Completed | Verdict::Failed(_)));
            (job.claim.is_some() || !has_run)
                && sent.is_some_and(|sent| sighting.submitted.is_none_or(|time| time >= sent))
        };
        // Once the job has started only that id counts. Until then any submission of it may be the one that runs.
        let chosen = if job.claim.is_some() && id.is_some() {
            own
        } else {
            let active = own.into_iter().chain(sightings).find(|sighting| sighting.is_active());
            active.or(own).or_else(|| sightings.iter().rfind(is_ours).filter(|_| id.is_none()))
        };
        if let Some(sighting) = chosen {
            return Reply::Listed(sighting);
        }
        let log = id.map(|id| (id, job_files::tail(&job.dir.join(scheduler.log_name()), usize::MAX)));
        // The log spans requeues, so its notice is out of date if the job has since ended of its own accord.
        let ended_itself = job.done.as_ref().is_some_and(|done| done.signal.is_none() && done.status < 128);
        let is_stale = |verdict: &Verdict| ended_itself && matches!(verdict, Verdict::Preempted | Verdict::NodeFailure);
        let logged = log.and_then(|(id, lines)| scheduler.read_log(id, &lines)).filter(|verdict| !is_stale(verdict));
        let is_plain = logged.is_some() || job.done.as_ref().is_some_and(|done| done.signal.is_none());
        if answer.gap.is_some() && !is_plain { Reply::Silent } else { Reply::Absent(logged) }
    }

    pub(super) fn submission(&self, record: &Record) -> Option<&Submission> {
        self.ledger.submissions.get(&record.submission?)
    }

    /// Whether the job is in flight for the run of which this one is a copy.
    pub(crate) fn is_foreign(&self, job: JobId) -> bool {
        self.records()[job].state == State::Unknown && self.origin_if_foreign(&self.look_at(job)).is_some()
    }

    pub(super) fn look_at(&self, job: JobId) -> Open {
        let mut open =
            Open { job, attempt: self.records()[job].attempt, dir: self.stored.job_dir(job), claim: None, done: None };
        open.read();
        open
    }

    pub(super) fn origin_if_foreign<'a>(&'a self, job: &'a Open) -> Option<&'a Path> {
        let claimed = job.claim.as_ref().and_then(|claim| claim.dir.as_deref()?.parent()?.parent());
        let sent = self.submission(&self.records()[job.job]).map(|submission| submission.run_dir.as_path());
        // Every copy of a remote run is a view of the one folder on its host.
        sent.or(claimed).filter(|dir| *dir != self.stored.dir && !self.stored.host.is_remote())
    }

    pub(super) fn is_being_sent(&self, record: &Record) -> bool {
        let Some(submission) = self.submission(record).filter(|_| record.state == State::Unknown) else { return false };
        let may_live = submission.host != host::name() || host::is_alive(submission.pid);
        !submission.is_over && may_live && host::now() - submission.time < SUBMIT_TIMEOUT_S as f64
    }

    fn record(&mut self, outcomes: Outcomes) {
        let mut events = Vec::new();
        for (job, (record, event)) in outcomes {
            events.extend(event.map(|event| (job, record.revision, event)));
            self.ledger.is_changed |= self.ledger.records[job] != record;
            self.ledger.records[job] = record;
        }
        // What another process has recorded of a job since this poll began is newer than our conclusion.
        let still_true = |records: &[Record]| {
            let unchanged = events.iter().filter(|(job, revision, _)| records[*job].revision == *revision);
            unchanged.map(|(.., event)| event.clone()).collect()
        };
        let is_recorded = self.ledger.commit(still_true).is_ok();
        if !is_recorded {
            // Someone else's run, or a full disk: what was found can still be shown. But a job may be sent again
            // only on the journal's word.
            for (job, revision, event) in events.iter().filter(|(.., event)| !matches!(event, Event::Unsent { .. })) {
                self.ledger.records[*job].apply(event, *revision);
            }
        }
        self.look_for_resets();
        if is_recorded {
            self.ledger.save();
        }
    }

    /// A reset that is not confirmed may yet be, so it is looked for again.
    fn look_for_resets(&mut self) {
        let run = &self.stored;
        for (job, record) in self.ledger.records.iter_mut().enumerate() {
            let is_settled =
                record.unreset.as_ref().is_some_and(|nodes| nodes.iter().all(|node| node.status.is_some()));
            if record.state.is_final() && !is_settled && run.step(job).has_reset {
                let found = Some(job_files::unreset_nodes(&run.job_dir(job), record.attempt));
                self.ledger.is_changed |= found != record.unreset;
                record.unreset = found;
            }
        }
    }
}
