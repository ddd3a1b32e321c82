//! `jobgen plan`

use indexmap::IndexSet;
use serde_json::Value;

use super::arguments::JobArguments;
use super::console::{self};
use super::json;
use crate::error::Result;
use crate::input::{units, value, words};
use crate::model::{Job, SchedulerKind};
use crate::plan::packing::cost::Cost;
use crate::project::{Project, Totals};
use crate::results::table::Table;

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
        let plan = project.plan()?;
        let (jobs, totals) = &*plan.details;
        if self.json {
            json::print_plan(&project, jobs, totals.cost)?;
        } else {
            print_table(jobs, project.steps.len() > 1)?;
        }
        console::say(describe(&project, totals));
        Ok(())
    }
}

/// The table has what varies within a step. The rest is said once for each step.
fn print_table(jobs: &[Job], has_steps: bool) -> Result<()> {
    let column = |cell: &dyn Fn(&Job) -> Value| jobs.iter().map(cell).collect::<Vec<_>>();
    let mut table = vec![("id", column(&|job| job.id.into()))];
    if has_steps {
        table.push(("step", column(&|job| job.step.as_str().into())));
    }
    if jobs.iter().any(|job| !job.needs.is_empty()) {
        table.push(("needs", column(&needs_cell)));
    }

    let (mut columns, mut shown, mut remarks) = (Job::table(jobs), IndexSet::new(), Vec::new());
    for step in jobs.chunk_by(|a, b| a.step == b.step) {
        let mut shared = Vec::new();
        for (name, cells) in &columns {
            let cells = &cells[step[0].id..][..step.len()];
            let is_shared = cells.iter().all(|cell| *cell == cells[0]);
            if is_shared && cells[0].is_null() {
                continue;
            }
            if is_shared && jobs.len() > 1 {
                shared.push(format!("{name}={}", value::json_text(&cells[0])));
            } else {
                shown.insert(name.clone());
            }
        }
        let values = words::one_line(&shared.join(" "));
        if !shared.is_empty() && has_steps {
            remarks.push(format!("For `{}`: {values}", step[0].step));
        } else if !shared.is_empty() {
            remarks.push(format!("For all: {values}"));
        }
    }
    for name in &shown {
        table.extend(columns.swap_remove(name).map(|cells| (&**name, cells)));
    }
    console::print(|output| Table::of_columns(&table).write_text(output))?;
    remarks.into_iter().for_each(console::say);
    Ok(())
}

/// The ids that the job needs, such as "0-3,7".
fn needs_cell(job: &Job) -> Value {
    match words::job_list(&job.needs).split_once(' ') {
        Some((_, ids)) if !job.needs.is_empty() => ids.into(),
        _ => Value::Null,
    }
}

/// Such as "6 jobs for jureca-a100, at most 3 node-hours".
pub(super) fn describe(project: &Project, totals: &Totals) -> String {
    let profile = &project.loaded.profile;
    let (tally, steps) = (&totals.tally, &project.steps);
    let mut parts = vec![words::count(tally.kept, "job")];
    if steps.len() > 1 {
        parts.push(format!(" in {} steps", steps.len()));
    }
    parts.push(format!(" for {}", profile.name));
    if steps.iter().any(|step| !step.login) {
        let has_retries = steps.iter().any(|step| step.spec.retries.max > 0);
        parts.push(cost(totals.cost, has_retries, profile.scheduler));
    }
    if tally.dropped > 0 {
        let points = words::count(tally.dropped, "point");
        parts.push(format!("; `where` dropped {points}"));
    }
    if tally.unpaired > 0 {
        let points = words::count(tally.unpaired, "point");
        parts.push(format!("; {points} had no job to follow"));
    }
    parts.concat()
}

/// Such as ", at most 3 node-hours".
pub(super) fn cost(cost: Cost, has_retries: bool, scheduler: SchedulerKind) -> String {
    let capabilities = scheduler.capabilities();
    let proviso = if has_retries { " before `retries`" } else { "" };
    let hours = match cost
        .most_node_hours()
        .map(|hours| units::round_up(hours * 100.0) as f64 / 100.0)
    {
        Some(hours) if cost.may_spread && !capabilities.is_local => format!(
            ", up to {hours} node-hours if `tasks` fit on one node, \
             and more if the scheduler spreads them{proviso}"
        ),
        Some(hours) => format!(", at most {hours} {}{proviso}", capabilities.cost_unit),
        None if capabilities.is_local => String::new(),
        None if cost.allocations > 0 => {
            return ", packed; without a `time` for each job, the cost is not known".to_owned();
        }
        None => ", with the queue's own time limit".to_owned(),
    };
    let doubt = " (counting one job to a node, as the profile has no `cpus_per_node`)";
    let doubt = if cost.lacks_cores && cost.allocations > 1 {
        doubt
    } else {
        ""
    };
    match cost.allocations {
        0 => hours,
        1 => format!(", packed into 1 allocation{hours}"),
        most => format!(", packed into at most {most} allocations{hours}{doubt}"),
    }
}
