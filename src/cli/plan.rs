//! `jobgen plan`

use indexmap::IndexSet;

use super::arguments::JobArguments;
use super::console::{self, Console};
use super::json;
use crate::error::Result;
use crate::input::{value, words};
use crate::model::{Job, SchedulerKind};
use crate::plan::Tally;
use crate::project::{Project, Totals};
use crate::results::Row;
use crate::results::table::{self, Table};

/// The space keeps this column apart from a parameter of the same name.
const NEEDS: &str = "needs ";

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
        let (jobs, totals) = project.list_jobs(&mut Console::default())?;
        if self.json {
            json::print_plan(&project, &jobs)?;
        } else {
            print_table(&jobs, project.steps.len() > 1)?;
        }
        console::say(describe(&project, &totals));
        Ok(())
    }
}

/// The table has what varies within a step. The rest is said once for each step.
fn print_table(jobs: &[Job], has_steps: bool) -> Result<()> {
    let (mut rows, mut shown, mut remarks) = (Vec::new(), IndexSet::from(["id".to_owned()]), Vec::new());
    shown.extend(has_steps.then(|| "step".to_owned()));
    shown.extend(jobs.iter().any(|job| !job.needs.is_empty()).then(|| NEEDS.to_owned()));
    for step in jobs.chunk_by(|a, b| a.step == b.step) {
        let own: Vec<Row> = step.iter().map(Job::columns).collect();
        let keys = table::keys(&own).into_iter().filter(|key| !table::is_empty(&own, key));
        let (varying, shared): (Vec<String>, Vec<String>) =
            keys.partition(|key| jobs.len() == 1 || table::varies(&own, key));
        let shared: Vec<String> =
            shared.iter().map(|key| format!("{key}={}", value::json_text(&own[0][key]))).collect();
        let whom = if has_steps { format!("`{}`", step[0].step) } else { "all".to_owned() };
        remarks.extend((!shared.is_empty()).then(|| format!("For {whom}: {}", words::one_line(&shared.join(" ")))));
        shown.extend(varying);
        rows.extend(own);
    }
    for (row, job) in rows.iter_mut().zip(jobs) {
        row.extend([("id".to_owned(), job.id.into()), ("step".to_owned(), job.step.as_str().into())]);
        let list = Some(&job.needs).filter(|needs| !needs.is_empty()).map(|needs| words::job_list(needs));
        row.extend(list.and_then(|list| Some((NEEDS.to_owned(), list.split_once(' ')?.1.into()))));
    }
    let table = Table::new(&rows, shown);
    console::print(|output| table.write_text(output))?;
    remarks.into_iter().for_each(console::say);
    Ok(())
}

/// "6 jobs for jureca-a100, at most 3 node-hours".
pub(super) fn describe(project: &Project, totals: &Totals) -> String {
    let profile = &project.loaded.profile;
    let Tally { kept, dropped, unpaired, .. } = totals.tally;
    let mut text = words::count(kept, "job");
    text.extend((project.steps.len() > 1).then(|| format!(" in {} steps", project.steps.len())));
    text.extend([" for ", &profile.name]);
    if project.steps.iter().any(|step| !step.login) {
        text.push_str(&cost(totals.node_hours, totals.may_spread, profile.scheduler));
    }
    text.extend((dropped > 0).then(|| format!("; `where` dropped {}", words::count(dropped, "point"))));
    text.extend((unpaired > 0).then(|| format!("; {} had no job to follow", words::count(unpaired, "point"))));
    text
}

pub(super) fn cost(node_hours: Option<f64>, may_spread: bool, scheduler: SchedulerKind) -> String {
    match node_hours.map(|hours| (hours * 100.0 - 1e-6).ceil() / 100.0) {
        Some(hours) if may_spread && scheduler != SchedulerKind::Direct => {
            format!(", up to {hours} node-hours if `tasks` fit on one node, and more if the scheduler spreads them")
        }
        Some(hours) if scheduler == SchedulerKind::Tpu => format!(", at most {hours} TPU-hours in jobs"),
        Some(hours) => format!(", at most {hours} node-hours"),
        None if scheduler == SchedulerKind::Direct => String::new(),
        None => ", with the queue's own time limit".to_owned(),
    }
}
