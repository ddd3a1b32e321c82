//! Slurm. A job is known by its id together with its folder, which Slurm records as the working directory: that
//! finds a job whose id never reached us, and keeps a recycled id or a copied run from being taken for ours.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::array::{self, Spelling};
use super::{
    Answer, Batch, Question, SUBMIT_TIMEOUT_S, Scheduler, Sighting, Status, Submitted, Verdict, job_in, mentions,
    program,
};
use crate::error::{Error, Kind, Result, Warnings};
use crate::host::{self, Command, Replies, Reply, Withheld};
use crate::input::{units, words};
use crate::store::Stored;

/// Keeps a command line well below the 128 KiB that Linux allows one argument.
const IDS_PER_CALL: usize = 5000;

pub(super) struct Slurm<'a> {
    pub(super) run: &'a Stored,
}

/// A line of `squeue` or `sacct`.
#[derive(Clone, Debug, PartialEq)]
struct Row<'a> {
    id: String,
    status: Status,
    submitted: Option<f64>,
    dir: &'a str,
}

impl Slurm<'_> {
    fn command(&self, name: &str, cluster: Option<&str>) -> Command {
        program(&self.run.manifest.commands, name)
            .without_env(CALLERS_SETTINGS)
            .args(cluster.map(|cluster| format!("--clusters={cluster}")))
    }

    fn listing(&self, name: &str, cluster: Option<&str>, questions: &[&Question<'_>]) -> Command {
        let submitters = questions.iter().filter_map(|question| Some(question.submission?.1.uid));
        let users: BTreeSet<u32> =
            self.run.remote_user().map_or_else(|| submitters.chain([host::user_id()]).collect(), |user| [user].into());
        let users = format!("--user={}", users.iter().map(u32::to_string).collect::<Vec<_>>().join(","));
        self.command(name, cluster)
            .env("SLURM_TIME_FORMAT", "%s")
            .env("SLURM_BITSTR_LEN", "0")
            .args(["--noheader", &users])
    }

    fn squeue(&self, cluster: Option<&str>, questions: &[&Question<'_>]) -> Command {
        self.listing("squeue", cluster, questions).args(["--all", "--array", "--states=all", "--format=%i|%T|%r|%V|%Z"])
    }

    fn sacct(&self, cluster: Option<&str>, questions: &[&Question<'_>]) -> Vec<Command> {
        let ids: Vec<&str> = questions.iter().filter_map(|question| question.id).collect();
        let mut selections: Vec<String> =
            ids.chunks(IDS_PER_CALL).map(|ids| format!("--jobs={}", ids.join(","))).collect();
        let unnamed = questions.iter().filter(|question| question.id.is_none());
        if let Some(earliest) = unnamed.filter_map(|question| Some(question.submission?.1.time)).reduce(f64::min) {
            selections.push(format!("--starttime=now-{}minutes", units::round_up((host::now() - earliest) / 60.0) + 1));
        }
        let fields = ["--allocations", "--parsable2", "--format=JobID,State,ExitCode,Submit,WorkDir"];
        let command = |selection| self.listing("sacct", cluster, questions).args(fields).args([selection]);
        selections.into_iter().map(command).collect()
    }

    fn query_cluster(
        &self,
        cluster: Option<&str>,
        questions: &[&Question<'_>],
        host: &Replies<'_>,
        answer: &mut Answer,
    ) -> Result<()> {
        let queue = host.run(&self.squeue(cluster, questions))?.checked()?;
        let mut found = self.sightings(&queue.stdout, cluster, questions);

        let listed: HashSet<usize> = found.iter().map(|sighting| sighting.job).collect();
        let missing: Vec<&Question<'_>> =
            questions.iter().copied().filter(|question| !listed.contains(&question.job)).collect();
        // A remote host has been asked about all already, to save a trip.
        let asked = if self.run.host.is_remote() && !missing.is_empty() { questions } else { &missing };
        for command in self.sacct(cluster, asked) {
            let reply = match host.run(&command) {
                Err(error) if error.kind() == Kind::MissingTool => break,
                reply => reply?,
            };
            if reply.succeeded() {
                // Accounting can miss a job's end for good, so only the controller may call one queued or running.
                let accounted = self.sightings(&reply.stdout, cluster, &missing);
                found.extend(accounted.into_iter().filter(|sighting| !sighting.is_active()));
            } else if reply.status.is_none()
                || mentions(&reply.stderr, &["connect", "timed out", "talking to the database"])
            {
                answer.gap = Some(reply.complaint());
            }
        }
        answer.sightings.append(&mut found);
        Ok(())
    }

    fn sightings(&self, listing: &str, cluster: Option<&str>, questions: &[&Question<'_>]) -> Vec<Sighting> {
        const CLOCK_SLACK_S: f64 = 5.0;
        let asked: HashSet<usize> = questions.iter().map(|question| question.job).collect();
        let by_id: HashMap<&str, &Question<'_>> =
            questions.iter().filter_map(|question| Some((question.id?, *question))).collect();
        let home = self.run.home().unwrap_or_default();
        let owner = |row: &Row<'_>| {
            // Run by hand inside an allocation, a job has the id of something that began before it, elsewhere.
            let holds_claim = |question: &&&Question<'_>| {
                row.submitted
                    .zip(question.started)
                    .is_some_and(|(submitted, started)| submitted <= started + CLOCK_SLACK_S)
            };
            let in_array = || {
                let number = array::number_of(&home, row.dir)?;
                let known = by_id.get(row.id.as_str()).map(|question| question.job);
                known.or_else(|| array::job_at(self.run, number, self.element(&row.id)?.1))
            };
            let by_folder = job_in(&home, row.dir).or_else(in_array).filter(|job| asked.contains(job));
            by_folder.or_else(|| {
                Some(
                    by_id
                        .get(row.id.as_str())
                        .filter(|question| !row.dir.starts_with('/') || holds_claim(question))?
                        .job,
                )
            })
        };
        let sighting = |row: Row<'_>| {
            let cluster = cluster.map(str::to_owned);
            Some(Sighting { job: owner(&row)?, id: row.id, cluster, submitted: row.submitted, status: row.status })
        };
        listing.lines().filter_map(row).flat_map(elements).filter_map(sighting).collect()
    }
}

impl Scheduler for Slurm<'_> {
    fn check_environment(&self, warnings: &mut Warnings) {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let names: Vec<String> = names.filter(|name| name.starts_with("SBATCH_")).collect();
        if !names.is_empty() && !self.run.host.is_remote() {
            let warning = Error::input(format!("ignoring {}, which would overrule the scripts", names.join(", ")));
            warnings.add(warning.help("to keep such a setting, put it under `resources` or `directives`"));
        }
    }

    fn orders_jobs(&self) -> bool {
        true
    }

    /// Slurm would expand a `%` in the folder's name, as part of the logs' paths.
    fn has_arrays(&self) -> bool {
        !self.run.home().is_some_and(|home| home.to_string_lossy().contains('%'))
    }

    fn array_limit(&self) -> usize {
        const USUAL: usize = 1000;
        let reply = self.run.host.run(&self.command("scontrol", None).args(["show", "config"]));
        let config = reply.map(|reply| reply.stdout).unwrap_or_default();
        let setting = |name: &str| {
            let value = config.split_once(name)?.1.trim_start_matches([' ', '=']);
            value.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
        };
        // The controller takes two minutes to refuse an array that would fill it.
        let others = [setting("max_array_tasks"), setting("MaxJobCount").map(|count| count / 2)];
        others.into_iter().flatten().fold(setting("MaxArraySize").unwrap_or(USUAL), usize::min)
    }

    fn pairs_elements(&self) -> bool {
        true
    }

    fn element(&self, id: &str) -> Option<(String, usize)> {
        id.split_once('_').and_then(|(array, index)| Some((array.to_owned(), index.parse().ok()?)))
    }

    fn element_id(&self, array: &str, index: usize) -> String {
        format!("{array}_{index}")
    }

    fn dispatcher(&self, batch: &Batch<'_>) -> Option<String> {
        let (name, indices) = (words::slug(&self.run.manifest.facts.name), batch.index_ranges());
        let own = [format!("--job-name={name}"), format!("--array={indices}")];
        let logs = ["--output=%a/job.out", "--error=%a/job.err", "--open-mode=append"].map(str::to_owned);
        let spelling = Spelling {
            directives: own.into_iter().chain(logs).collect(),
            folder: "./$SLURM_ARRAY_TASK_ID",
            id: "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID",
            origin: "SLURM_SUBMIT_DIR",
        };
        Some(batch.dispatcher("#SBATCH", &spelling))
    }

    fn submit(&self, batch: &Batch<'_>) -> Command {
        let ((dir, script), after) = (batch.script(self.run), &batch.after);
        let conditions = [("afterok", &after.jobs), ("aftercorr", &after.same_index_in)];
        let conditions = conditions.into_iter().filter(|(_, ids)| !ids.is_empty());
        let conditions: Vec<String> = conditions.map(|(kind, ids)| format!("{kind}:{}", ids.join(":"))).collect();
        let mut command = self.command("sbatch", None).args(["--parsable"]);
        if !conditions.is_empty() {
            command =
                command.args([format!("--dependency={}", conditions.join(",")), "--kill-on-invalid-dep=yes".into()]);
        }
        command.args([script]).dir(&dir).uninterruptible(Duration::from_secs(SUBMIT_TIMEOUT_S))
    }

    fn read_submit(&self, batch: &Batch<'_>, reply: &Reply) -> Submitted {
        const LIMITS: [&str; 4] = ["MaxSubmit", "SubmitJobsLimit", "temporarily unavailable", "temporarily unable"];
        const NO_ANSWER: [&str; 5] = ["timed out", "send/recv", "Zero Bytes", "Unexpected message", "receive failure"];
        if let Some((id, cluster)) = submitted_id(&reply.stdout) {
            return Submitted::Accepted { ids: batch.ids(self, &id), cluster };
        }
        let complaint = reply.complaint();
        match reply.status {
            None | Some(0 | 129..=192) => Submitted::Uncertain(complaint),
            _ if mentions(&reply.stderr, &NO_ANSWER) => Submitted::Uncertain(complaint),
            _ if mentions(&reply.stderr, &LIMITS) => Submitted::AtLimit(complaint),
            _ => Submitted::Refused(complaint),
        }
    }

    fn foresee(&self, questions: &[Question<'_>]) -> Vec<Command> {
        let both = |(cluster, own): (_, Vec<_>)| [vec![self.squeue(cluster, &own)], self.sacct(cluster, &own)].concat();
        by_cluster(questions).into_iter().flat_map(both).collect()
    }

    fn query(&self, questions: &[Question<'_>], host: &Replies<'_>) -> Result<Answer> {
        let mut answer = Answer::default();
        for (cluster, own) in by_cluster(questions) {
            self.query_cluster(cluster, &own, host, &mut answer)?;
        }
        Ok(answer)
    }

    fn cancel(&self, jobs: &[&Sighting]) -> Result<()> {
        for cluster in jobs.iter().map(|job| job.cluster.as_deref()).collect::<BTreeSet<_>>() {
            let own: Vec<&&Sighting> = jobs.iter().filter(|job| job.cluster.as_deref() == cluster).collect();
            for chunk in own.chunks(IDS_PER_CALL) {
                self.run
                    .host
                    .run(&self.command("scancel", cluster).args(chunk.iter().map(|job| &job.id)))?
                    .checked()?;
            }
        }
        Ok(())
    }

    fn read_log(&self, id: &str, lines: &[String]) -> Option<Verdict> {
        // The notice names an element by a number of its own, which we never learn.
        let notice = if id.contains('_') { "*** JOB ".to_owned() } else { format!("*** JOB {id} ON ") };
        let line = lines.iter().rfind(|line| line.contains(&notice) && line.contains(" CANCELLED AT "))?;
        Some(match line.split_once(" DUE ").map(|(_, cause)| cause.to_uppercase()) {
            Some(cause) if cause.contains("TIME LIMIT") => Verdict::Timeout,
            Some(cause) if cause.contains("PREEMPTION") => Verdict::Preempted,
            Some(cause) if cause.contains("NODE FAILURE") => Verdict::NodeFailure,
            Some(cause) if cause.contains("REQUEUE") => return None,
            _ => Verdict::Cancelled,
        })
    }
}

fn by_cluster<'a, 'q>(questions: &'a [Question<'q>]) -> BTreeMap<Option<&'q str>, Vec<&'a Question<'q>>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for question in questions {
        groups.entry(question.cluster).or_default().push(question);
    }
    groups
}

pub(super) fn trial(renamed: &super::Renamed, script: &str) -> Command {
    program(renamed, "sbatch").without_env(CALLERS_SETTINGS).args(["--test-only"]).input(script)
}

/// Variables that would overrule a script, filter a listing, or pass an enclosing job's settings on.
pub(super) const CALLERS_SETTINGS: Withheld = Withheld {
    starts: &["SBATCH_", "SALLOC_", "SLURM_", "SLURMD_", "SRUN_", "SQUEUE_", "SACCT_", "SCANCEL_", "SINFO_"],
    kept: &["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT"],
};

/// The id and cluster, if exactly one line gives them.
fn submitted_id(stdout: &str) -> Option<(String, Option<String>)> {
    static SPELT_OUT: LazyLock<Regex> =
        LazyLock::new(|| units::pattern(r"^Submitted batch job ([0-9]+)(?: on cluster (\S+))?$"));
    static PARSABLE: LazyLock<Regex> = LazyLock::new(|| units::pattern(r"^([0-9]+)(?:;(\S+))?$"));
    [&SPELT_OUT, &PARSABLE].into_iter().find_map(|shape| {
        let mut matches = stdout.lines().filter_map(|line| shape.captures(line.trim()));
        let found = matches.next().filter(|_| matches.next().is_none())?;
        Some((found[1].to_owned(), found.get(2).map(|cluster| cluster.as_str().to_owned())))
    })
}

/// The third field is the reason in `squeue`, and the exit code in `sacct`.
fn row(line: &str) -> Option<Row<'_>> {
    let mut fields = line.splitn(5, '|');
    let (id, state) = (fields.next()?.trim(), fields.next()?.split(' ').next()?);
    let detail = fields.next().filter(|detail| !["", "None", "0:0"].contains(detail));
    let status = match state {
        "PENDING" | "REQUEUED" | "REQUEUE_HOLD" | "REQUEUE_FED" | "RESV_DEL_HOLD" | "SPECIAL_EXIT" => {
            Status::Queued(detail.map(pending_reason))
        }
        "RUNNING" => Status::Running(None),
        "COMPLETED" => Status::Ended(Verdict::Completed),
        "TIMEOUT" | "DEADLINE" => Status::Ended(Verdict::Timeout),
        "CANCELLED" => Status::Ended(Verdict::Cancelled),
        "OUT_OF_MEMORY" => Status::Ended(Verdict::OutOfMemory),
        "NODE_FAIL" | "BOOT_FAIL" => Status::Ended(Verdict::NodeFailure),
        "PREEMPTED" => Status::Ended(Verdict::Preempted),
        "FAILED" => {
            Status::Ended(Verdict::Failed(format!("Slurm says FAILED ({})", detail.unwrap_or("no reason given"))))
        }
        // The list of states grows, and a new one is no proof of an end.
        other => Status::Running(Some(other.to_lowercase())),
    };
    Some(Row {
        id: id.to_owned(),
        status,
        submitted: fields.next().and_then(|time| time.parse().ok()),
        dir: fields.next().unwrap_or_default(),
    })
}

/// Elements that never started share a row, such as `123_[2,4-12%5]`.
fn elements(row: Row<'_>) -> Vec<Row<'_>> {
    const MOST: usize = 4_000_001;
    let Some((array, written)) = row.id.split_once("_[") else { return vec![row] };
    let indices = |range: &str| {
        let (range, step) = range.split_once(':').unwrap_or((range, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some((first.parse().ok()?..=last.parse::<usize>().ok()?.min(MOST)).step_by(step.parse::<usize>().ok()?.max(1)))
    };
    let ranges = written.split(['%', ']']).next().unwrap_or_default().split(',');
    ranges.filter_map(indices).flatten().map(|index| Row { id: format!("{array}_{index}"), ..row.clone() }).collect()
}

fn pending_reason(reason: &str) -> String {
    let meaning = match reason {
        "Resources" => "waiting for nodes to free up",
        "Priority" => "other jobs are ahead",
        "Dependency" => "waiting for another job",
        "BeginTime" => "its start time has not come",
        "JobHeldUser" => "held; `scontrol release` lets it go",
        "JobHeldAdmin" => "held by an administrator",
        "PartitionConfig"
        | "PartitionNodeLimit"
        | "PartitionTimeLimit"
        | "BadConstraints"
        | "DependencyNeverSatisfied"
        | "InvalidAccount"
        | "InvalidQOS" => "it cannot start as requested; cancel it",
        _ => return reason.to_owned(),
    };
    format!("{reason}: {meaning}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_never_guessed() {
        let id = |text| submitted_id(text).map(|(id, cluster)| format!("{id} {cluster:?}"));
        assert_eq!(id("note: 64 GB needs a big node\n5120\nquota 81% used\n").unwrap(), "5120 None");
        assert_eq!(id("64\nSubmitted batch job 5120 on cluster north\n").unwrap(), "5120 Some(\"north\")");
        assert_eq!(id("64\n5120\n"), None);
        assert_eq!(id("quota 81\n"), None);
    }

    #[test]
    fn a_row_of_waiting_elements_is_split() {
        let ids = |line| elements(row(line).unwrap()).into_iter().map(|row| row.id).collect::<Vec<_>>();
        assert_eq!(ids("7_[2,4-8:2%25]|PENDING|None|0|/a"), ["7_2", "7_4", "7_6", "7_8"]);
        assert_eq!(ids("7_3|RUNNING|None|0|/a"), ["7_3"]);
    }

    #[test]
    fn rows_keep_odd_folders_and_new_states() {
        let cancelled = row("7|CANCELLED by 1234|0:0|1700000000|/a|b/jobs/0").unwrap();
        assert_eq!((cancelled.status, cancelled.dir), (Status::Ended(Verdict::Cancelled), "/a|b/jobs/0"));
        assert_eq!(row("7|EXPEDITING|None|0|/a").unwrap().status, Status::Running(Some("expediting".into())));
        assert_eq!(row("CLUSTER: north"), None);
    }
}
