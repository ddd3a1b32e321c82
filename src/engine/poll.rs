//! One round of finding out: read the jobs' files, ask the scheduler once, and record what follows.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Run;
use super::judge::{Evidence, Needs, Reply, judge};
use crate::error::{Error, Kind, Result};
use crate::host;
use crate::model::{JobId, State};
use crate::scheduler::{self, Answer, Question, SUBMIT_TIMEOUT_S, Scheduler, Sighting, Verdict};
use crate::store::job_files::{self, Claim, Done};
use crate::store::{Event, Record, Submission, Watched, attempts};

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
type Outcomes = BTreeMap<JobId, (Record, Option<Event>)>;

/// A job that is not settled, with what its folder holds.
struct Open {
    job: JobId,
    attempt: u32,
    dir: PathBuf,
    claim: Option<Claim>,
    done: Option<Done>,
}

impl Open {
    fn read(&mut self) {
        self.claim = Claim::read(&self.dir, self.attempt);
        self.done = self.claim.as_ref().and_then(|_| Done::read(&self.dir, self.attempt));
    }

    fn id<'a>(&'a self, record: &'a Record) -> Option<&'a str> {
        self.claim.as_ref().and_then(|claim| claim.id.as_deref()).or(record.id.as_deref())
    }
}

impl Run {
    pub(crate) fn poll(&mut self) -> Result<Poll> {
        self.ledger.catch_up()?;
        self.adopt_attempts();
        self.apply_settings();
        // An end that was concluded without a done file is still open to a late one.
        let is_open = |record: &Record| {
            !record.state.is_final()
                || (matches!(record.state, State::Lost | State::Failed) && record.exit_code.is_none())
        };
        let mut open: Vec<Open> =
            self.among(&self.all_jobs(), is_open).into_iter().map(|job| self.look_at(job)).collect();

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

    /// Needed jobs have lower ids, so this poll has judged them already.
    fn needs(&self, job: JobId, outcomes: &Outcomes) -> Needs {
        let mut needs = Needs::Hopeful;
        for parent in &self.stored.jobs[job].needs {
            match outcomes
                .get(parent)
                .map_or((&self.records()[*parent], None), |(record, event)| (record, event.as_ref()))
            {
                (_, Some(Event::Ended { .. })) => return Needs::Failed(*parent),
                (record, _) if record.has_failed() => return Needs::Failed(*parent),
                (record, _)
                    if record.missing.is_some() || record.state == State::Running && record.reason.is_some() =>
                {
                    needs = Needs::Ending;
                }
                _ => {}
            }
        }
        needs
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

    fn ask(&self, scheduler: &dyn Scheduler, open: &mut [Open], poll: &mut Poll) -> Result<Option<Answer>> {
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
        }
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
        let is_ours =
            |sighting: &&&Sighting| sent.is_some_and(|sent| sighting.submitted.is_none_or(|time| time >= sent));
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

    fn submission(&self, record: &Record) -> Option<&Submission> {
        self.ledger.submissions.get(&record.submission?)
    }

    /// Whether the job is in flight for the run of which this one is a copy.
    pub(crate) fn is_foreign(&self, job: JobId) -> bool {
        self.records()[job].state == State::Unknown && self.origin_if_foreign(&self.look_at(job)).is_some()
    }

    fn look_at(&self, job: JobId) -> Open {
        let mut open =
            Open { job, attempt: self.records()[job].attempt, dir: self.stored.job_dir(job), claim: None, done: None };
        open.read();
        open
    }

    fn origin_if_foreign<'a>(&'a self, job: &'a Open) -> Option<&'a Path> {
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
        for (job, record) in run.jobs.iter().zip(&mut self.ledger.records) {
            let is_settled =
                record.unreset.as_ref().is_some_and(|nodes| nodes.iter().all(|node| node.status.is_some()));
            if record.state.is_final()
                && !is_settled
                && run.manifest.steps.get(&job.step).is_some_and(|step| step.has_reset)
            {
                let found = Some(job_files::unreset_nodes(&run.job_dir(job.id), record.attempt));
                self.ledger.is_changed |= found != record.unreset;
                record.unreset = found;
            }
        }
    }
}
