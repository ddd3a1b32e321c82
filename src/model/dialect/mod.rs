//! How each scheduler is asked for resources.

mod slurm;

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Resources;
use crate::error::{Error, Result};
use crate::input::{Node, Text, units, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SchedulerKind {
    Direct,
    Slurm,
}

/// One option as the user wrote it; its value may be a template.
#[derive(Clone)]
pub(crate) struct Directive {
    /// In its canonical spelling.
    pub(crate) option: String,
    pub(crate) value: Option<Text>,
    pub(crate) source: Text,
}

/// One option of a job's header.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setting {
    pub(crate) option: String,
    pub(crate) value: Option<String>,
}

/// What a job's header is made from.
pub(crate) struct Request<'a> {
    pub(crate) name: &'a str,
    pub(crate) job_dir: &'a Path,
    pub(crate) resources: &'a Resources,
    /// Whether `tasks` was written, not derived.
    pub(crate) tasks_given: bool,
}

impl SchedulerKind {
    pub(crate) const ALL: [Self; 2] = [Self::Direct, Self::Slurm];

    pub(super) fn read(node: &Node) -> Result<Self> {
        Ok(Self::ALL[node.one_of("scheduler", &Self::ALL.map(Self::name))?])
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Slurm => "slurm",
        }
    }

    pub(crate) fn directive_prefix(self) -> Option<&'static str> {
        match self {
            Self::Direct => None,
            Self::Slurm => Some("#SBATCH"),
        }
    }

    /// The programs that a profile can rename.
    pub(super) fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Direct => &[],
            Self::Slurm => &["sbatch", "squeue", "sacct", "scancel"],
        }
    }

    /// The resources that have no effect here, although a user may count on them.
    pub(crate) fn ignored_resources(self) -> &'static [&'static str] {
        match self {
            Self::Direct => &["memory_per_node", "mail"],
            Self::Slurm => &[],
        }
    }

    /// The directives of a job, without their prefix. Each of `extra` comes with the text that it was written as.
    pub(crate) fn header(self, request: &Request<'_>, extra: &[(Setting, &Text)]) -> Result<Vec<String>> {
        for (setting, source) in extra {
            if let Some(value) = setting.value.as_ref().filter(|value| value.contains(char::is_control)) {
                return Err(source.error(format!("a directive cannot hold `{}`", words::one_line(value))));
            }
        }
        match self {
            Self::Direct => Ok(Vec::new()),
            Self::Slurm => slurm::header(request, extra),
        }
    }
}

impl Directive {
    pub(crate) fn read(kind: SchedulerKind, source: &Text) -> Result<Self> {
        let text = source.text.trim();
        let text = kind.directive_prefix().and_then(|prefix| text.strip_prefix(prefix)).unwrap_or(text).trim_start();
        let (option, value) = split_option(text).ok_or_else(|| {
            source.error(format!("`{}` is not an option", words::one_line(text))).help("write `--name=value`")
        })?;
        let quoted = ['"', '\''].into_iter().find_map(|quote| value?.strip_prefix(quote)?.strip_suffix(quote));
        if quoted.is_none() && has_second_option(text) {
            return Err(source.error("this holds more than one option").help("give each its own item in the list"));
        }
        let option = slurm::canonical(option).map_err(|error: Error| error.at(Some(source.origin.excerpt())))?;
        Ok(Self { option, value: quoted.or(value).map(|value| source.with(value)), source: source.clone() })
    }
}

fn has_second_option(text: &str) -> bool {
    static TAG: LazyLock<Regex> = LazyLock::new(|| units::pattern(r"\{\{.*?\}\}|\{%.*?%\}"));
    static OPTION: LazyLock<Regex> = LazyLock::new(|| units::pattern(r"\s--?[A-Za-z]"));
    OPTION.is_match(&TAG.replace_all(text, "_"))
}

/// `--name=value`, `--name value`, `-N 2` or `-N2`.
fn split_option(text: &str) -> Option<(&str, Option<&str>)> {
    let name = text.strip_prefix('-')?;
    let length = match name.strip_prefix('-') {
        Some(long) => 2 + long.find(|c| !words::is_name_character(c) && c != '-').unwrap_or(long.len()),
        None if name.starts_with(|c: char| c.is_ascii_alphabetic()) => 2,
        None => return None,
    };
    let (option, rest) = text.split_at(length);
    let is_whole = option != "--" && (length == 2 || rest.is_empty() || rest.starts_with(['=', ' ']));
    let value = rest.strip_prefix('=').unwrap_or(rest).trim_start();
    is_whole.then_some((option, Some(value).filter(|_| !rest.is_empty())))
}

impl Setting {
    fn new(option: &str, value: impl std::fmt::Display) -> Self {
        Self { option: option.to_owned(), value: Some(value.to_string()) }
    }

    fn optional(option: &str, value: Option<impl std::fmt::Display>) -> Option<Self> {
        value.map(|value| Self::new(option, value))
    }

    fn flag(option: &str) -> Self {
        Self { option: option.to_owned(), value: None }
    }
}

/// `HH:MM:SS`, rounded up to a whole minute.
fn clock(seconds: u64) -> String {
    let minutes = seconds.div_ceil(60);
    format!("{:02}:{:02}:00", minutes / 60, minutes % 60)
}
