//! How a job's ranks are started, and how their success is judged.

use serde::Serialize;

use super::quote;
use crate::input::{Text, words};
use crate::model::{Job, SchedulerKind, Signal, expand_pattern};

/// How ranks are started, which says where each finds its number.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Launch {
    Once,
    /// By `job.sh` itself, all on one host.
    Loop,
    /// By `spread.sh`, on a TPU.
    Workers,
    Srun,
    Other,
}

#[derive(Serialize)]
pub(super) struct Check {
    pattern: String,
    reason: String,
}

#[derive(Serialize)]
pub(super) struct SignalValues {
    name: &'static str,
    before_s: u64,
    time_limit_s: u64,
    /// Whether one rank's failure would stop others.
    has_peers: bool,
}

pub(super) fn signal_values(signal: Option<&Signal>, job: &Job, launch: Launch) -> Option<SignalValues> {
    let (&Signal { name, before_s, .. }, time_limit_s) = signal.zip(job.resources.time_limit_s)?;
    // On a TPU, `spread.sh` itself waits for the other ranks.
    let has_peers = !matches!(launch, Launch::Once | Launch::Workers) && job.resources.task_count() > 1;
    Some(SignalValues { name, before_s, time_limit_s, has_peers })
}

/// How the ranks start, and the words that go before `launch.sh`.
pub(super) fn launch(
    launcher: Option<&str>,
    arguments: &[String],
    job: &Job,
    scheduler: SchedulerKind,
) -> (Launch, String) {
    match launcher {
        None if scheduler == SchedulerKind::Direct && job.resources.task_count() > 1 => (Launch::Loop, String::new()),
        None if scheduler == SchedulerKind::Tpu => (Launch::Workers, String::new()),
        None | Some("none") => (Launch::Once, String::new()),
        Some(launcher) => {
            let is_srun = launcher.split_whitespace().any(|word| word == "srun" || word.ends_with("/srun"));
            let words = std::iter::once(launcher).chain(arguments.iter().map(String::as_str));
            (if is_srun { Launch::Srun } else { Launch::Other }, words.flat_map(|text| [text, " "]).collect())
        }
    }
}

pub(super) fn checks(patterns: &[Text], complaint: &str) -> Vec<Check> {
    let check = |pattern: &Text| Check {
        pattern: quote::quoted(&expand_pattern(pattern.text.trim_end_matches('\n'), || "(?:".to_owned())),
        reason: quote::quoted(&format!("reason={complaint} pattern: {}", words::one_line(pattern.text.trim_end()))),
    };
    patterns.iter().map(check).collect()
}

/// LSF reads `#BSUB` anywhere in a script, even in a here-document.
pub(super) fn refuse_bsub_line(code: &str, source: &Text) -> crate::error::Result<()> {
    let is_directive = |line: &&str| line.strip_prefix('#').is_some_and(|rest| rest.trim_start().starts_with("BSUB"));
    let Some(line) = code.lines().map(str::trim).find(is_directive) else { return Ok(()) };
    let error = source.origin.error_in("", line, "LSF would read this line as a directive of the job");
    Err(error.help("move it under `directives`, or put the text into a file under `templates`"))
}
