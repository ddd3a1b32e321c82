//! The back ends: each builds its scheduler's commands and reads their replies. None decides a job's state.

mod array;
mod cobalt;
mod detect;
mod direct;
mod login;
mod lsf;
mod named;
mod pbs;
mod slurm;
mod slurm_replies;
mod tpu;

use std::path::{Path, PathBuf};

pub(crate) use array::Header;
pub(crate) use detect::detect_profile;
pub(crate) use tpu::Tpu;

use crate::error::{Result, Warnings};
use crate::host::{Command, Host, Replies, Reply};
use crate::model::{Job, JobId, SchedulerKind, layout};
use crate::store::{Stored, Submission};

/// How long a submit command may take. `sbatch` itself retries for 120 s when the queue is full.
pub(crate) const SUBMIT_TIMEOUT_S: u64 = 150;

pub(crate) trait Scheduler {
    /// How many jobs one submit command can take, arrays aside.
    fn batch_size(&self) -> usize {
        1
    }

    /// Whether it can keep a job waiting until others have ended.
    fn orders_jobs(&self) -> bool {
        false
    }

    fn has_arrays(&self) -> bool {
        false
    }

    /// The most jobs in one array. This may ask the scheduler.
    fn array_limit(&self) -> usize {
        0
    }

    fn first_index(&self) -> usize {
        0
    }

    /// Whether each element of an array can wait for the one with its index in another.
    fn pairs_elements(&self) -> bool {
        false
    }

    /// The array's id and the index, if `id` is an element's.
    fn element(&self, _id: &str) -> Option<(String, usize)> {
        None
    }

    fn element_id(&self, array: &str, _index: usize) -> String {
        array.to_owned()
    }

    /// The script of a batch that is an array.
    fn dispatcher(&self, _batch: &Batch<'_>) -> Option<String> {
        None
    }

    /// The seconds between polls at first, and at most.
    fn poll_interval(&self) -> (f64, f64) {
        (2.0, 60.0)
    }

    /// Whether nothing follows a verdict: no requeue, and no late done file.
    fn has_last_word(&self) -> bool {
        false
    }

    /// Says what in the caller's environment would change a job, and is therefore withheld.
    fn check_environment(&self, _warnings: &mut Warnings) {}

    fn submit(&self, batch: &Batch<'_>) -> Command;

    fn read_submit(&self, batch: &Batch<'_>, reply: &Reply) -> Submitted;

    /// The commands that [`Self::query`] will most likely run, so that a remote host can be sent them all at once.
    fn foresee(&self, questions: &[Question<'_>]) -> Vec<Command>;

    /// Asks about all jobs at once. An error means that nothing was learnt.
    fn query(&self, questions: &[Question<'_>], host: &Replies<'_>) -> Result<Answer>;

    fn cancel(&self, jobs: &[&Sighting]) -> Result<()>;

    /// The file in a job's folder to which the scheduler writes its notices.
    fn log_name(&self) -> &'static str {
        layout::STDERR
    }

    /// What the end of that file says about how it was stopped, for a job that the scheduler has forgotten.
    fn read_log(&self, _id: &str, _lines: &[String]) -> Option<Verdict> {
        None
    }
}

/// For following and cancelling any of the run's jobs.
pub(crate) fn of(run: &Stored) -> Box<dyn Scheduler + '_> {
    let main = of_kind(run, run.manifest.scheduler);
    if run.manifest.steps.values().all(|step| step.scheduler == run.manifest.scheduler) {
        return main;
    }
    Box::new(login::WithLoginSteps { run, main, login: of_kind(run, SchedulerKind::Direct) })
}

pub(crate) fn of_job(run: &Stored, job: JobId) -> Box<dyn Scheduler + '_> {
    of_kind(run, run.step(job).scheduler)
}

fn of_kind(run: &Stored, kind: SchedulerKind) -> Box<dyn Scheduler + '_> {
    if let Some(tpu) = Tpu::of(run) {
        return Box::new(tpu);
    }
    match kind {
        SchedulerKind::Direct | SchedulerKind::Tpu => Box::new(direct::Direct { run }),
        SchedulerKind::Slurm => Box::new(slurm::Slurm { run }),
        SchedulerKind::Lsf => Box::new(lsf::Lsf { run }),
        SchedulerKind::Cobalt => Box::new(cobalt::Cobalt { run }),
        SchedulerKind::Pbs => Box::new(pbs::Pbs { run }),
    }
}

/// The site's words for each of the scheduler's programs.
type Renamed = indexmap::IndexMap<String, Vec<String>>;

fn program(renamed: &Renamed, name: &str) -> Command {
    renamed.get(name).map_or_else(|| Command::new([name]), Command::new)
}

/// The programs without which no job can be submitted and followed.
pub(crate) fn needed_programs(kind: SchedulerKind, renamed: &Renamed) -> Vec<String> {
    let names: &[&str] = match kind {
        SchedulerKind::Direct => &["bash", "setsid"],
        SchedulerKind::Tpu => kind.programs(),
        _ => &kind.programs()[..3],
    };
    names.iter().map(|name| program(renamed, name).program().to_owned()).collect()
}

/// Fails if a program of the right name belongs to another scheduler.
pub(crate) fn check_identity(kind: SchedulerKind, renamed: &Renamed, host: &Host) -> Result<()> {
    if kind.programs().contains(&"qsub") { named::check_qsub(kind, program(renamed, "qsub"), host) } else { Ok(()) }
}

/// A command that opens a shell with this start-up file, in an allocation with these options.
pub(crate) fn interactive(kind: SchedulerKind, renamed: &Renamed, options: Vec<String>, start_up: &str) -> Command {
    let shell = ["/bin/bash", "--rcfile", start_up, "-i"];
    match kind {
        SchedulerKind::Direct | SchedulerKind::Tpu => Command::new(shell),
        // As an interactive step, the shell leaves the whole allocation to the `srun`s typed in it.
        SchedulerKind::Slurm => {
            let step = ["srun", "--interactive", "--preserve-env", "--pty"];
            program(renamed, "salloc").without_env(slurm::CALLERS_SETTINGS).args(options).args(step).args(shell)
        }
        SchedulerKind::Lsf => {
            let words = renamed.get("bsub").into_iter().flatten().filter(|word| *word != lsf::SCRIPT_WORD);
            let bsub = if renamed.contains_key("bsub") { Command::new(words) } else { Command::new(["bsub"]) };
            bsub.args(["-Is"]).args(options).args(shell)
        }
        // Neither takes a command for an interactive job, in all of its versions.
        SchedulerKind::Cobalt | SchedulerKind::Pbs => program(renamed, "qsub").args(["-I"]).args(options),
    }
}

/// A command that asks whether the scheduler would take `script`, and queues nothing.
pub(crate) fn trial(kind: SchedulerKind, renamed: &Renamed, script: &str) -> Option<Command> {
    (kind == SchedulerKind::Slurm).then(|| slurm::trial(renamed, script))
}

pub(crate) struct Batch<'a> {
    /// The number of the journal entry that announced it.
    pub(crate) number: u64,
    pub(crate) jobs: Vec<&'a Job>,
    pub(crate) parallel: usize,
    /// The jobs' common directives, and the index of each.
    pub(crate) array: Option<(Header, Vec<usize>)>,
    pub(crate) after: After,
}

impl Batch<'_> {
    /// The id of each job, if the scheduler calls the batch `id`.
    pub(crate) fn ids(&self, scheduler: &dyn Scheduler, id: &str) -> Vec<String> {
        let elements =
            |(_, indices): &(_, Vec<usize>)| indices.iter().map(|index| scheduler.element_id(id, *index)).collect();
        self.array.as_ref().map_or_else(|| vec![id.to_owned()], elements)
    }
}

/// The scheduler's ids of what must have succeeded before a batch starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct After {
    pub(crate) jobs: Vec<String>,
    pub(crate) same_index_in: Vec<String>,
}

impl After {
    pub(crate) fn is_blamed_in(refusal: &str) -> bool {
        mentions(refusal, &["dependency", "no matching job", "unknown job id", "job has finished"])
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Submitted {
    /// An id for each job of the batch.
    Accepted {
        ids: Vec<String>,
        cluster: Option<String>,
    },
    /// Nothing was queued, because of a limit that frees up as jobs end.
    AtLimit(String),
    Refused(String),
    /// The jobs may or may not have been queued.
    Uncertain(String),
}

impl Submitted {
    /// Whether a refusal only says that the server could not be reached.
    pub(crate) fn is_outage(refusal: &str) -> bool {
        mentions(refusal, &["unable to contact", "cannot connect to server", "failed to connect"])
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub(crate) job: JobId,
    pub(crate) id: Option<&'a str>,
    pub(crate) cluster: Option<&'a str>,
    pub(crate) submission: Option<(u64, &'a Submission)>,
    /// When the job claimed its attempt, if it has.
    pub(crate) started: Option<f64>,
    /// Whether the journal may have lost its submission.
    pub(crate) may_be_unrecorded: bool,
}

#[derive(Default)]
pub(crate) struct Answer {
    pub(crate) sightings: Vec<Sighting>,
    /// Why the record of ended jobs could not be read. A job without a sighting may then still be in it.
    pub(crate) gap: Option<String>,
}

/// Something in the scheduler that belongs to a job of this run, by its id or by its folder.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sighting {
    pub(crate) job: JobId,
    pub(crate) id: String,
    pub(crate) cluster: Option<String>,
    pub(crate) submitted: Option<f64>,
    pub(crate) status: Status,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Status {
    Queued(Option<String>),
    Running(Option<String>),
    /// On a host from which we cannot tell more.
    Elsewhere(String),
    /// Accepted, but sure never to start.
    Abandoned,
    Ended(Verdict),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    Completed,
    /// In the scheduler's words.
    Failed(String),
    Timeout,
    Cancelled,
    OutOfMemory,
    NodeFailure,
    Preempted,
    /// Removed from the queue, because what it waited for did not succeed in the scheduler's eyes.
    Orphaned,
}

impl Sighting {
    pub(crate) fn is_active(&self) -> bool {
        !matches!(self.status, Status::Ended(_) | Status::Abandoned)
    }

    /// Whether the scheduler has given up on what the job waits for.
    pub(crate) fn is_stranded(&self) -> bool {
        let is_final = |reason: &String| mentions(reason, &["dep_fail", "DependencyNever", "never satisfied"]);
        matches!(&self.status, Status::Queued(Some(reason)) if is_final(reason))
    }
}

/// The job whose folder `dir` is.
fn job_in(run_dir: &Path, dir: &str) -> Option<JobId> {
    let dir = PathBuf::from(dir);
    let job = dir.file_name()?.to_str()?.parse().ok()?;
    (layout::job_dir(run_dir, job) == dir).then_some(job)
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(&phrase.to_lowercase()))
}

/// A reply of a real scheduler.
#[cfg(test)]
fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../shared/samples/schedulers/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
