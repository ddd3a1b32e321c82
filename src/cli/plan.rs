//! `jobgen plan`

use super::arguments::JobArguments;
use super::console::{self, Console};
use super::json;
use crate::error::Result;
use crate::input::words;
use crate::model::SchedulerKind;
use crate::project::{Project, Totals};
use crate::results::Row;
use crate::results::table::{self, Table};

#[derive(clap::Args)]
pub(super) struct Plan {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    job: JobArguments,
}

impl Plan {
    pub(super) fn run(self) -> Result<()> {
        let project = self.job.read()?;
        let (jobs, totals) = project.plan(&mut Console::default())?;
        if self.json {
            json::print_plan(&project.loaded.profile, &jobs)?;
        } else {
            let row =
                |job: &crate::model::Job| [("id".to_owned(), job.id.into())].into_iter().chain(job.columns()).collect();
            let rows: Vec<Row> = jobs.iter().map(row).collect();
            let keys = table::keys(&rows).into_iter().filter(|key| !table::is_empty(&rows, key));
            let (shown, shared): (Vec<String>, Vec<String>) =
                keys.partition(|key| key == "id" || rows.len() == 1 || table::varies(&rows, key));
            console::print(|output| Table::new(&rows, shown).write_text(output))?;
            if !shared.is_empty() {
                let shared: Vec<String> = shared
                    .iter()
                    .map(|key| format!("{key}={}", crate::input::value::json_text(&rows[0][key])))
                    .collect();
                console::say(format!("For all: {}", words::one_line(&shared.join(" "))));
            }
        }
        console::say(describe(&project, &totals));
        Ok(())
    }
}

/// "6 jobs for jureca-a100, at most 3 node-hours".
pub(super) fn describe(project: &Project, totals: &Totals) -> String {
    let profile = &project.loaded.profile;
    let dropped = Some(totals.tally.dropped).filter(|count| *count > 0);
    let dropped =
        dropped.map(|count| format!("; `where` dropped {}", words::count(count, "point"))).unwrap_or_default();
    format!(
        "{} for {}{}{dropped}",
        words::count(totals.tally.kept, "job"),
        profile.name,
        cost(totals.node_hours, totals.may_spread, profile.scheduler)
    )
}

pub(super) fn cost(node_hours: Option<f64>, may_spread: bool, scheduler: SchedulerKind) -> String {
    match node_hours.map(|hours| (hours * 100.0 - 1e-6).ceil() / 100.0) {
        Some(hours) if may_spread && scheduler != SchedulerKind::Direct => {
            format!(", up to {hours} node-hours if `tasks` fit on one node, and more if the scheduler spreads them")
        }
        Some(hours) => format!(", at most {hours} node-hours"),
        None if scheduler == SchedulerKind::Direct => String::new(),
        None => ", with the queue's own time limit".to_owned(),
    }
}
