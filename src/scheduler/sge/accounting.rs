//! Reads what `qacct -j` prints.

use std::collections::HashMap;

use indexmap::IndexMap;
use regex::regex;

use crate::input::units;
use crate::scheduler::named::Listed;
use crate::scheduler::sighting::{Status, Verdict};

/// Codes of the field `failed`.
const RESCHEDULED: &str = "25";
const OVER_A_LIMIT: &str = "37";
/// The status of a job's script after the USR2 that announces its end.
const NOTIFIED: &str = "140";

/// One start of a job, or of a task that it has launched on another node.
struct Record<'a>(HashMap<&'a str, &'a str>);

impl<'a> Record<'a> {
    fn read(block: &'a str) -> Self {
        let pairs = block.lines().filter_map(|line| line.split_once(' '));
        Self(pairs.map(|(name, value)| (name, value.trim())).collect())
    }

    fn text(&self, name: &str) -> &'a str {
        self.0.get(name).copied().unwrap_or_default()
    }

    /// The number with which a field begins, before any explanation.
    fn code(&self, name: &str) -> &'a str {
        self.text(name).split(' ').next().unwrap_or_default()
    }

    fn id(&self) -> String {
        match (self.text("jobnumber"), self.text("taskid")) {
            (number, "undefined") => number.to_owned(),
            (number, task) => format!("{number}.{task}"),
        }
    }

    /// Versions differ in whether a unit or a fraction follows.
    fn seconds(&self) -> u64 {
        let whole = self.text("ru_wallclock").split(['s', '.']).next();
        whole.and_then(|text| text.parse().ok()).unwrap_or(0)
    }

    /// The same code stands for the limits on time, on CPU time and on memory.
    fn exceeded_limit(&self) -> Verdict {
        let request = self.text("category");
        let time = regex!(r"h_rt=([0-9:]+)").captures(request);
        let time = time.and_then(|found| {
            let seconds = found[1].parse().ok();
            seconds.or_else(|| units::time_limit(&found[1]).ok())
        });
        match time {
            Some(limit) if self.seconds() >= limit.saturating_sub(1) => Verdict::Timeout,
            _ if request.contains("h_vmem=") && !request.contains("h_cpu=") => Verdict::OutOfMemory,
            _ => Verdict::Failed("Grid Engine stopped it at a limit on time or memory".to_owned()),
        }
    }

    /// A success tells nothing, since it may be only that of a task on another node.
    fn verdict(&self) -> Option<Verdict> {
        match (self.code("failed"), self.code("exit_status")) {
            (OVER_A_LIMIT, _) => Some(self.exceeded_limit()),
            ("0", NOTIFIED) => Some(Verdict::Cancelled),
            ("0", "0") | ("", _) | (_, "") => None,
            ("0", status) => Some(Verdict::Failed(format!(
                "Grid Engine gives the exit status {status}"
            ))),
            _ => {
                let words = self.text("failed").rsplit(": ").next().unwrap_or_default();
                Some(Verdict::Failed(format!("Grid Engine says `{words}`")))
            }
        }
    }
}

/// How each job's last start has ended, where the records tell.
pub(super) fn rows(listing: &str) -> Vec<Listed> {
    let mut jobs: IndexMap<String, Vec<Record<'_>>> = IndexMap::new();
    for record in regex!(r"(?m)^=+$").split(listing).skip(1).map(Record::read) {
        let records = jobs.entry(record.id()).or_default();
        // Another name means that the id has been given out again.
        records.retain(|earlier| earlier.text("jobname") == record.text("jobname"));
        if record.code("failed") == RESCHEDULED {
            records.clear();
        } else {
            records.push(record);
        }
    }
    let rows = jobs.into_iter().filter_map(|(id, records)| {
        // Nothing marks the record of the job's script. It is usually the longest, but tasks on
        // other nodes can outlast a script that has been stopped.
        let rank = |record: &Record<'_>| {
            let is_over_a_limit = record.code("failed") == OVER_A_LIMIT;
            let is_notified = record.code("exit_status") == NOTIFIED;
            (is_over_a_limit, is_notified, record.seconds())
        };
        let script = records.into_iter().max_by_key(rank)?;
        let (name, status) = (
            script.text("jobname").to_owned(),
            Status::Ended(script.verdict()?),
        );
        Some(Listed { id, name, status })
    });
    rows.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(records: &[(&str, &str, u32)]) -> Option<Verdict> {
        let blocks = records.iter().map(|(failed, status, seconds)| {
            format!(
                "====\njobname      a   \njobnumber    7\ntaskid       undefined\n\
                 failed       {failed}\nexit_status  {status}\nru_wallclock {seconds}s\n\
                 category     -l h_rt=600,h_vmem=1G -pe mpi 4\n"
            )
        });
        match rows(&blocks.collect::<Vec<_>>().concat()).pop()?.status {
            Status::Ended(verdict) => Some(verdict),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_scripts_record_of_the_last_start_decides() {
        let limit = "37  : qmaster enforced h_rt, h_cpu, or h_vmem limit";
        let notified = "140                  (User defined signal 2)";
        let task = ("0", "0", 5);
        assert_eq!(
            verdict(&[(limit, notified, 601), task]),
            Some(Verdict::Timeout)
        );
        assert_eq!(verdict(&[(limit, notified, 9)]), Some(Verdict::OutOfMemory));
        assert_eq!(
            verdict(&[("0", notified, 9), task]),
            Some(Verdict::Cancelled)
        );
        assert_eq!(
            verdict(&[("0", "1", 5), ("25  : rescheduling", "99", 9)]),
            None
        );
        assert_eq!(
            verdict(&[("0", notified, 5), task, ("0", "1", 6)]),
            Some(Verdict::Cancelled)
        );
        assert_eq!(verdict(&[task]), None);
    }
}
