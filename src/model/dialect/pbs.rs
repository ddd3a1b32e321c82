//! `#PBS` lines.

use std::path::Path;

use indexmap::IndexMap;

use super::{Dialect, Extra, Request, Setting, cannot_follow, clock, gpus, in_double_quotes, node_count, overlay};
use crate::error::Result;
use crate::model::layout::SCHEDULER_LOG;

const GUARDED: [(&str, &str); 3] = [("-l select", "nodes"), ("-l walltime", "time"), ("-q", "queue")];

pub(super) struct Pbs;

impl Dialect for Pbs {
    fn prefix(&self) -> &'static str {
        "#PBS"
    }

    fn canonical(&self, option: &str) -> Result<String> {
        let instead = match option {
            "-o" | "-e" | "-j" => super::OWN_LOGS,
            "-N" => super::OWN_NAME,
            "-J" => super::NO_ARRAY,
            "-I" | "-z" => super::NO_BLOCKING,
            _ => return Ok(option.to_owned()),
        };
        Err(cannot_follow(option, instead))
    }

    fn subject<'a>(&self, option: &str, value: &'a str) -> &'a str {
        match option {
            _ if chunk_resources(option, value).is_some() => value,
            "-l" | "-W" | "-v" => value.split('=').next().unwrap_or(value),
            _ => "",
        }
    }

    fn settings(&self, request: &Request<'_>, extra: &[Extra<'_>]) -> Result<Vec<Setting>> {
        let resources = request.resources;
        // With every resource left out, the site's default chunk applies.
        let ranks = resources.ranks_per_node().or(resources.tasks).filter(|_| !request.counts_gpus);
        let own = [
            (
                "ncpus",
                resources
                    .cpus_per_task
                    .map(|cores| cores.saturating_mul(ranks.unwrap_or(1)))
                    .or(ranks.filter(|ranks| *ranks > 1))
                    .map(|n| n.to_string()),
            ),
            ("mpiprocs", ranks.map(|ranks| ranks.to_string())),
            ("ngpus", gpus(resources).map(|gpus| gpus.to_string())),
            ("mem", resources.memory_per_node_mib.map(|mib| format!("{mib}mb"))),
        ];
        let own = own.into_iter().filter(|_| !request.counts_gpus);
        let mut chunk: IndexMap<&str, String> = own.filter_map(|(name, value)| Some((name, value?))).collect();
        let mut others = Vec::new();
        for written in extra {
            match chunk_resources(&written.0.option, written.0.text()) {
                Some(pairs) => chunk.extend(
                    pairs
                        .split(':')
                        .filter_map(|pair| pair.split_once('='))
                        .map(|(name, value)| (name, value.to_owned())),
                ),
                None => others.push(written),
            }
        }
        let chunk = chunk.iter().map(|(name, value)| format!("{name}={value}"));
        let select: Vec<String> = [format!("select={}", node_count(request))].into_iter().chain(chunk).collect();
        // Without `scatter`, several chunks may land on one node.
        let place = match (resources.node_count() > 1, resources.exclusive == Some(true)) {
            (true, true) => Some("place=scatter:excl"),
            (true, false) => Some("place=scatter"),
            (false, is_exclusive) => is_exclusive.then_some("place=excl"),
        };
        let settings = [
            Some(Setting::new("-N", request.name)),
            Setting::optional("-A", resources.account.as_ref()),
            Setting::optional("-q", resources.queue.as_ref()),
            (select.len() > 1 || request.counts_gpus).then(|| Setting::new("-l", select.join(":"))),
            Setting::optional("-l", place),
            Setting::optional("-l", resources.time_limit_s.map(|seconds| format!("walltime={}", clock(seconds)))),
            Setting::optional("-M", resources.mail.as_ref()),
            resources.mail.as_ref().map(|_| Setting::new("-m", "ae")),
        ];
        let mut settings: Vec<Setting> = settings.into_iter().flatten().collect();
        for (setting, source) in others {
            // Another placement must not cost the job its whole nodes.
            let drops_exclusive = resources.exclusive == Some(true)
                && setting
                    .text()
                    .strip_prefix("place=")
                    .is_some_and(|place| !place.contains("excl") && !place.contains("shared"));
            let setting =
                if drops_exclusive { Setting::new("-l", format!("{}:excl", setting.text())) } else { setting.clone() };
            overlay(self, &mut settings, &(setting, source), &GUARDED)?;
        }
        Ok(settings)
    }

    /// PBS may bring this file back only when the job ends, so the script keeps its own logs.
    fn logs(&self, _: &Path) -> Result<Vec<Setting>> {
        Ok(vec![Setting::new("-j", "oe"), Setting::new("-o", SCHEDULER_LOG)])
    }

    fn quote(&self, value: &str) -> Option<String> {
        Some(in_double_quotes(value))
    }
}

/// The pairs of a `select` that has no count, which are added to each of the job's chunks.
fn chunk_resources<'a>(option: &str, value: &'a str) -> Option<&'a str> {
    value.strip_prefix("select=").filter(|pairs| option == "-l" && !pairs.starts_with(|c: char| c.is_ascii_digit()))
}
