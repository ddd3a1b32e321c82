//! Sends jobs, each at most once: a submission is in the journal before its command starts.

use super::{Observer, Run, among};
use crate::error::{Error, OnFile, Result};
use crate::host::{self, Command, interrupt};
use crate::model::{JobId, SchedulerKind, State, layout};
use crate::render::stranded_directive;
use crate::scheduler::{self, Batch, Submitted};
use crate::store::{Event, Record};

#[derive(Clone)]
pub(crate) struct Sending {
    /// How many jobs the direct runner runs at once.
    pub(crate) parallel: usize,
}

impl Default for Sending {
    fn default() -> Self {
        Self { parallel: 1 }
    }
}

#[derive(Default)]
pub(crate) struct Sent {
    pub(crate) count: usize,
    /// What the scheduler said when it would take no more for now.
    pub(crate) limit: Option<String>,
    /// What stopped the sending.
    pub(crate) failure: Option<Error>,
}

impl Sent {
    pub(crate) fn into_result(mut self) -> Result<Self> {
        self.failure.take().map_or(Ok(self), Err)
    }
}

impl Run {
    /// Sends those of `jobs` that are not sent yet, and settles earlier submissions whose outcome is unknown.
    pub(crate) fn send(&mut self, jobs: &[JobId], sending: &Sending, observer: &mut dyn Observer) -> Result<Sent> {
        // The host may have the run from another copy of this folder, and then the poll must see it.
        if self.stored.home().is_none() {
            self.check_before_sending(jobs)?;
            self.stored.upload(jobs)?;
        }
        let poll = self.poll()?;
        if let Some(stray) = poll.strays.iter().find(|stray| jobs.contains(&stray.job)) {
            let ids: Vec<&str> = poll.strays.iter().map(|stray| stray.id.as_str()).collect();
            let message = format!(
                "job {} of a deleted run is still queued for `{}`",
                stray.id,
                self.stored.job_dir(stray.job).display()
            );
            return Err(
                Error::input(message).help(format!("cancel {}, or render again for a new folder", ids.join(" ")))
            );
        }
        self.check_before_sending(jobs)?;
        self.pass_on_warnings(observer);
        let is_unasked = |record: &Record| record.state == State::Rendered && !record.requested;
        self.ledger.commit(|records| vec![Event::Requested { jobs: among(records, jobs, is_unasked) }])?;
        let mut sent = Sent::default();
        let outcome = self.send_held(jobs, sending, &mut sent, observer).and_then(|()| {
            if sent.limit.is_none() && self.settle_unknown(jobs, observer)? {
                self.send_held(jobs, sending, &mut sent, observer)?;
            }
            Ok(())
        });
        self.ledger.save();
        Ok(Sent { failure: outcome.err(), ..sent })
    }

    /// The commands that [`Self::send`] would run.
    pub(crate) fn submit_commands(&self, jobs: &[JobId], sending: &Sending) -> Vec<Command> {
        let scheduler = scheduler::of(&self.stored);
        let unsent = self.among(jobs, |record| record.state == State::Rendered);
        let number = self.records().iter().map(|record| record.revision).max().unwrap_or(0) + 2;
        unsent.chunks(scheduler.batch_size()).map(|jobs| scheduler.submit(&self.batch(number, jobs, sending))).collect()
    }

    fn batch(&self, number: u64, jobs: &[JobId], sending: &Sending) -> Batch<'_> {
        Batch { number, jobs: jobs.iter().map(|job| &self.stored.jobs[*job]).collect(), parallel: sending.parallel }
    }

    /// Finds what hand edits, a move or the caller's environment would spoil, before the first job goes.
    pub(crate) fn check_before_sending(&mut self, jobs: &[JobId]) -> Result<()> {
        let unsent = self.among(jobs, |record| record.state == State::Rendered);
        let (run, warnings) = (&self.stored, &mut self.ledger.warnings);
        let has_moved = run.manifest.remote.is_none() && run.manifest.dir != run.dir;
        let old_home = has_moved.then(|| format!("{}/", run.manifest.dir.display()));
        for job in &unsent {
            // The job's other files are read only for a run that has moved.
            let names = if old_home.is_some() {
                scripts_and_decks(&run.job_dir(*job))
            } else {
                vec![layout::JOB_SCRIPT.into()]
            };
            for path in names.into_iter().map(|name| run.job_dir(*job).join(name)) {
                let script = String::from_utf8_lossy(&std::fs::read(&path).on_file("read", &path)?).into_owned();
                let names_home = |home: &&String| {
                    let spellings = [(*home).clone(), home.replace('%', "%%"), home.replace('\'', r"'\''")];
                    spellings.iter().any(|spelling| {
                        script.contains(spelling) || script.contains(&format!("{}'", spelling.trim_end_matches('/')))
                    })
                };
                if let Some(home) = old_home.as_ref().filter(names_home) {
                    let message =
                        format!("this run was rendered in `{home}`, and `{}` still names that folder", path.display());
                    return Err(Error::input(message).help("move the run back, or render it again"));
                }
                if path.ends_with(layout::JOB_SCRIPT) && script.contains("\r\n") {
                    let error =
                        Error::input(format!("`{}` has Windows line ends, which bash cannot run", path.display()));
                    return Err(error.help("save it with LF line ends"));
                }
                // LSF reads its directives anywhere.
                let stranded = stranded_directive(&script, run.manifest.scheduler)
                    .filter(|_| run.manifest.scheduler != SchedulerKind::Lsf);
                if let Some((number, line)) = stranded {
                    let message = format!("`{line}` comes after a command, so it has no effect");
                    warnings.add(Error::input(message).note(format!("at {}:{number}", path.display())));
                }
            }
        }
        if !unsent.is_empty() {
            scheduler::of(run).check_environment(warnings);
            scheduler::check_identity(run.manifest.scheduler, &run.manifest.commands, &run.host)?;
        }
        Ok(())
    }

    pub(super) fn send_held(
        &mut self,
        jobs: &[JobId],
        sending: &Sending,
        sent: &mut Sent,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let size = scheduler::of(&self.stored).batch_size();
        let waiting = self.among(jobs, Record::is_held);
        if !waiting.is_empty() {
            self.stored.upload(&waiting)?;
        }
        let (run_dir, mut rest, mut results) = (self.stored.dir.clone(), &waiting[..], Vec::new());
        loop {
            // One entry holds the last submission's result and announces the next, which halves the journal.
            let stop = interrupt::check();
            let mut members = Vec::new();
            let number = self.ledger.commit(|records| {
                members =
                    rest.iter().copied().filter(|job| stop.is_ok() && records[*job].is_held()).take(size).collect();
                [&results[..], &[Event::Submitting { jobs: members.clone(), run_dir: run_dir.clone() }]].concat()
            })?;
            let (Some(number), Some(last)) = (number, members.last()) else { return stop };
            rest = &rest[rest.iter().position(|job| job == last).map_or(rest.len(), |index| index + 1)..];
            let outcome = {
                let (scheduler, batch) = (scheduler::of(&self.stored), self.batch(number, &members, sending));
                let reply = self.stored.host.run(&scheduler.submit(&batch));
                reply.map_or_else(
                    |error| Submitted::Refused(error.message().to_owned()),
                    |reply| scheduler.read_submit(&batch, &reply),
                )
            };
            let (first, count) = (members[0], members.len());
            results.clear();
            match outcome {
                Submitted::Accepted { ids, cluster } => {
                    results.extend(members.into_iter().zip(ids).map(|(job, id)| Event::Accepted {
                        job,
                        id,
                        cluster: cluster.clone(),
                    }));
                }
                Submitted::AtLimit(reason) => {
                    sent.limit = Some(reason.clone());
                    return self.note(&Event::Unsent { jobs: members, reason, send_again: true });
                }
                Submitted::Refused(reason) => {
                    let error = Error::outside(format!("job {first} was not submitted: {reason}"));
                    self.note(&Event::Unsent { jobs: members, reason, send_again: false })?;
                    return Err(
                        error.help("if the request is at fault, correct it and render again; else `jobgen submit` sends what is left")
                    );
                }
                Submitted::Uncertain(reason) => {
                    let error = Error::outside(format!("job {first} may or may not have been submitted: {reason}"));
                    self.note(&Event::Uncertain { jobs: members, reason })?;
                    self.poll()?;
                    if self.records()[first].state == State::Unknown {
                        return Err(
                            error.help("run `jobgen submit` again; it looks for the job before it sends it anew")
                        );
                    }
                }
            }
            sent.count += count;
            observer.advance(waiting.len() - rest.len(), waiting.len(), "submitted");
        }
    }

    fn note(&mut self, event: &Event) -> Result<()> {
        self.ledger.commit(|_| vec![event.clone()]).map(drop)
    }

    /// Polls until each submission that nobody is making any more has been found or given up. Returns whether there
    /// were any.
    fn settle_unknown(&mut self, jobs: &[JobId], observer: &mut dyn Observer) -> Result<bool> {
        let unknown = |run: &Self| run.among(jobs, |record| record.state == State::Unknown && record.missing.is_some());
        let is_abandoned = |record: &Record| record.state == State::Unknown && !self.is_being_sent(record);
        if self.among(jobs, is_abandoned).is_empty() {
            return Ok(false);
        }
        let (grace_s, began) = (self.stored.manifest.grace_s, host::now());
        loop {
            if let Some(trouble) = self.poll()?.trouble {
                return Err(trouble.note("an earlier submission's outcome is unknown, so it is not sent again yet"));
            }
            let left = unknown(self).len();
            if left == 0 || host::now() - began > 2.0 * grace_s + 10.0 {
                return Ok(true);
            }
            observer.warn(&Error::input(format!(
                "an earlier submission got no answer; looking for it for up to {grace_s} s"
            )));
            interrupt::sleep((grace_s / 4.0).clamp(0.1, 5.0))?;
        }
    }
}

/// The text files that were rendered into a job's folder.
fn scripts_and_decks(dir: &std::path::Path) -> Vec<std::ffi::OsString> {
    const LARGEST: u64 = 16 << 20;
    let is_rendered =
        |entry: &std::fs::DirEntry| entry.metadata().is_ok_and(|facts| facts.is_file() && facts.len() <= LARGEST);
    dir.read_dir().into_iter().flatten().flatten().filter(is_rendered).map(|entry| entry.file_name()).collect()
}
