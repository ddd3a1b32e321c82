//! `jobgen collect`

use std::collections::HashMap;
use std::path::PathBuf;

use super::arguments::{self, Selection};
use super::console::{self, Console};
use crate::engine::{Observer, Run};
use crate::error::Result;
use crate::host::interrupt;
use crate::project;
use crate::results::table::{self, Table};
use crate::results::{Collector, Row};

#[derive(clap::Args)]
pub(super) struct Collect {
    /// Runs by path, name or number [default: the newest]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Take `metrics` and `outputs` from this job file, in place of the run's own
    #[arg(short, long, value_name = "JOBFILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct Output {
    /// A table shows what varies; CSV and JSON hold every column
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// Copy each job's `outputs` to DIR/ID/, or DIR/RUN/ID/ for several runs
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
    Md,
}

impl Collect {
    pub(super) fn run(self) -> Result<()> {
        let wanted: Vec<Option<&str>> =
            if self.runs.is_empty() { vec![None] } else { self.runs.iter().map(|run| Some(&**run)).collect() };
        let mut runs = wanted.into_iter().map(arguments::open).collect::<Result<Vec<_>>>()?;
        runs.iter_mut().try_for_each(arguments::refresh)?;
        if let Some(file) = &self.file {
            runs.iter_mut().try_for_each(|run| project::adopt_results(run, file))?;
        }
        self.output.collect(&runs, &self.selection, self.json)
    }
}

impl Output {
    pub(super) fn collect(&self, runs: &[Run], selection: &Selection, as_json: bool) -> Result<()> {
        let (mut rows, mut console) = (Vec::new(), Console::default());
        for run in runs {
            let target =
                self.to.as_ref().map(|dir| if runs.len() > 1 { dir.join(run.stored.name()) } else { dir.clone() });
            let (jobs, mut collector) = (selection.apply(run)?, Collector::new(run)?);
            for job in &jobs {
                interrupt::check()?;
                rows.push(collector.row(*job, target.as_deref())?);
            }
            collector.warnings().for_each(|warning| console.warn(&warning));
            let open = run.among(&jobs, |record| !record.state.is_final());
            if !open.is_empty() {
                console::say(format!("No results yet for {}", run.summary(&open)));
            }
            if target.is_some() && run.stored.manifest.steps.values().all(|step| step.outputs.is_empty()) {
                console::say("The job file lists no `outputs`, so --to has nothing to copy.");
            }
        }
        match if as_json { Format::Json } else { self.format } {
            Format::Json => console::print_json(&rows),
            _ if rows.is_empty() => {
                console::say("No job is selected.");
                Ok(())
            }
            Format::Csv => console::print(|output| Table::new(&rows, table::keys(&rows)).write_csv(output)),
            Format::Table => console::print(|output| for_reading(&rows, runs).write_text(output)),
            Format::Md => console::print(|output| for_reading(&rows, runs).write_markdown(output)),
        }
    }
}

/// What tells the jobs apart, then their results.
fn for_reading<'a>(rows: &'a [Row], runs: &[Run]) -> Table<'a> {
    let metrics = runs.iter().flat_map(|run| run.stored.manifest.steps.values()).flat_map(|step| &step.metrics);
    let units: HashMap<&str, Option<&str>> =
        metrics.map(|metric| (metric.name.as_str(), metric.unit.as_deref())).collect();
    let is_shown = |key: &String| match key.as_str() {
        "id" | "state" => true,
        "scheduler_id" | "exit_code" | "peak_power_w" => false,
        "runtime_s" | "reason" | "energy_wh" | "energy_scope" | "mean_power_w" => !table::is_empty(rows, key),
        _ => units.contains_key(key.as_str()) || table::varies(rows, key),
    };
    let mut keys: Vec<String> = table::keys(rows).into_iter().filter(is_shown).collect();
    keys.sort_by_key(|key| match key.as_str() {
        "runtime_s" => 1,
        "energy_wh" | "energy_scope" | "mean_power_w" => 3,
        "reason" => 4,
        _ => 2 * u8::from(units.contains_key(key.as_str())),
    });
    let mut table = Table::new(rows, keys);
    for (key, heading) in &mut table.columns {
        if let Some(Some(unit)) = units.get(key.as_str()) {
            *heading = format!("{key} [{unit}]");
        }
    }
    table
}
