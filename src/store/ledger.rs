//! What is known of each job: the journal, folded, plus what polls have seen. It is cached in one disposable file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::job_files::UnresetNode;
use super::journal::{self, Entry, Event};
use crate::error::{Error, Result, Warnings};
use crate::host::interrupt;
use crate::model::{State, layout};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub(crate) state: State,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) reason: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) exit_code: Option<i32>,
    /// The scheduler's id for the job.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) cluster: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) requested: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) cancel_requested: bool,
    /// The number of the journal entry that sent it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) submission: Option<u64>,
    /// How many answered queries in a row have not found it, and the time of the first.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) missing: Option<(u32, f64)>,
    /// `None` until the job has ended, and for one without a reset.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unreset: Option<Vec<UnresetNode>>,
    /// The last journal entry about it.
    pub(crate) revision: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Record {
    /// Attempts count from 1, and `job.sh` names its claim and done file by the number.
    pub(crate) const ATTEMPT: u32 = 1;

    pub(crate) fn unreset_nodes(&self) -> &[UnresetNode] {
        self.unreset.as_deref().unwrap_or_default()
    }

    /// The reason for its state, and any node that it may have left changed.
    pub(crate) fn explanation(&self) -> Option<String> {
        let resets = self.unreset_nodes().chunk_by(|a, b| a.status == b.status).map(|nodes| {
            let names = nodes.iter().map(|unreset| unreset.node.as_str()).collect::<Vec<_>>().join(", ");
            match nodes[0].status {
                Some(status) => format!("reset failed with {status} on {names}"),
                None => format!("reset not confirmed on {names}"),
            }
        });
        self.reason.clone().into_iter().chain(resets).reduce(|first, second| format!("{first}; {second}"))
    }

    /// Requested, but not sent yet.
    pub(crate) fn is_held(&self) -> bool {
        self.state == State::Rendered && self.requested
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Submission {
    pub(crate) time: f64,
    pub(crate) host: String,
    pub(crate) pid: u32,
    pub(crate) uid: u32,
    pub(crate) run_dir: PathBuf,
    /// Whether the submit command is known to have ended.
    pub(crate) is_over: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    version: String,
    /// How much of the journal is folded in.
    entries: u64,
    pub(crate) records: Vec<Record>,
    pub(crate) submissions: BTreeMap<u64, Submission>,
    #[serde(skip)]
    run_dir: PathBuf,
    #[serde(skip)]
    pub(crate) is_changed: bool,
    #[serde(skip)]
    pub(crate) warnings: Warnings,
}

impl Ledger {
    pub(crate) fn open(run_dir: &Path, job_count: usize) -> Result<Self> {
        let version = env!("CARGO_PKG_VERSION");
        let cached =
            fs::read(run_dir.join(layout::CACHE)).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let fits = |cache: &Self| {
            let has_journal = cache.entries == 0 || journal::path(run_dir, cache.entries).exists();
            cache.version == version && cache.records.len() == job_count && has_journal
        };
        let fresh = || Self { version: version.into(), records: vec![Record::default(); job_count], ..Self::default() };
        let mut ledger = Self { run_dir: run_dir.to_owned(), ..cached.filter(fits).unwrap_or_else(fresh) };
        ledger.catch_up()?;
        Ok(ledger)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries == 0
    }

    pub(crate) fn catch_up(&mut self) -> Result<()> {
        while let Some(entry) = journal::read(&self.run_dir, self.entries + 1)? {
            match entry {
                Ok(entry) => self.apply(&entry),
                Err(cause) => {
                    self.entries += 1;
                    let path = journal::path(&self.run_dir, self.entries);
                    let warning = Error::input(format!("skipping `{}`, which is damaged: {cause}", path.display()));
                    self.warnings.add(warning.note("its jobs are found through the queue and their own files"));
                }
            }
        }
        Ok(())
    }

    /// Publishes the events that `decide` makes of the latest state, asking it again whenever another writer was
    /// first. Returns the entry's number, unless there was nothing to publish.
    pub(crate) fn commit(&mut self, mut decide: impl FnMut(&[Record]) -> Vec<Event>) -> Result<Option<u64>> {
        loop {
            self.catch_up()?;
            let mut events = decide(&self.records);
            events.retain(|event| !event.jobs().is_empty());
            if events.is_empty() {
                return Ok(None);
            }
            let entry = Entry::new(events);
            if journal::publish(&self.run_dir, self.entries + 1, &entry)? {
                self.apply(&entry);
                return Ok(Some(self.entries));
            }
            // A network file system may take a moment to show the entry that beat ours.
            _ = interrupt::sleep(0.005);
        }
    }

    fn apply(&mut self, entry: &Entry) {
        self.entries += 1;
        self.is_changed = true;
        for event in &entry.events {
            if let Event::Submitting { run_dir, .. } = event {
                let Entry { time, pid, uid, .. } = *entry;
                let submission =
                    Submission { time, host: entry.host.clone(), pid, uid, run_dir: run_dir.clone(), is_over: false };
                self.submissions.insert(self.entries, submission);
            }
            // A refusal that waiting will not cure also ends the wish to send the jobs behind it.
            if matches!(event, Event::Unsent { send_again: false, .. }) {
                self.records.iter_mut().filter(|record| record.is_held()).for_each(|record| record.requested = false);
            }
            for job in event.jobs() {
                let Some(record) = self.records.get_mut(*job) else { continue };
                record.revision = self.entries;
                if let (Event::Uncertain { .. }, Some(number)) = (event, record.submission) {
                    self.submissions.entry(number).and_modify(|submission| submission.is_over = true);
                }
                record.apply(event, self.entries);
            }
        }
    }

    /// A run that cannot be written to can still be read, so failure is ignored.
    pub(crate) fn save(&mut self) {
        if !std::mem::take(&mut self.is_changed) {
            return;
        }
        let open = self.records.iter().filter(|record| !record.state.is_final()).filter_map(|record| record.submission);
        let open: std::collections::HashSet<u64> = open.collect();
        self.submissions.retain(|number, _| open.contains(number));
        if let Ok(bytes) = serde_json::to_vec(self) {
            _ = super::draft(&self.run_dir, &bytes).map(|file| file.persist(self.run_dir.join(layout::CACHE)));
        }
    }
}

impl Record {
    pub(crate) fn apply(&mut self, event: &Event, entry: u64) {
        match event {
            Event::Requested { .. } => self.requested = true,
            Event::CancelRequested { .. } => self.cancel_requested = true,
            Event::Accepted { id, cluster, .. } => {
                if matches!(self.state, State::Rendered | State::Unknown) {
                    (self.state, self.reason, self.missing) = (State::Queued, None, None);
                }
                if self.id.is_none() {
                    (self.id, self.cluster) = (Some(id.clone()), cluster.clone());
                }
            }
            _ if self.state == State::Succeeded => {}
            Event::Ended { state, reason, exit_code, id, .. } => {
                (self.state, self.reason, self.exit_code) = (*state, Some(reason.clone()), *exit_code);
                (self.id, self.missing) = (id.clone(), None);
            }
            _ if self.state.is_final() => {}
            Event::Submitting { .. } => {
                (self.state, self.submission, self.missing) = (State::Unknown, Some(entry), None);
                self.reason = Some("the submit command has not answered".to_owned());
            }
            Event::Uncertain { reason, .. } if self.state == State::Unknown => self.reason = Some(reason.clone()),
            Event::Uncertain { .. } => {}
            Event::Unsent { reason, send_again, .. } => {
                let (requested, revision) = (*send_again && !self.cancel_requested, self.revision);
                *self = Self { reason: Some(reason.clone()), requested, revision, ..Self::default() };
            }
        }
    }
}
