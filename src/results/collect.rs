//! One flat row for each job, and the gathering of its output files.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::metrics::Places;
use super::{Metrics, energy};
use crate::engine::Run;
use crate::error::{Error, OnFile, Result};
use crate::host::{self, interrupt};
use crate::input::{Engine, Scope, Template, words};
use crate::load::paths;
use crate::model::{Job, JobId, State, layout};
use crate::store::job_files::{self, Done};
use crate::store::{Record, Step};

pub(crate) type Row = Map<String, Value>;

pub(crate) struct Collector<'a> {
    run: &'a Run,
    engine: Engine,
    steps: IndexMap<&'a str, (Metrics, Vec<Template>)>,
    /// For each warning, the jobs that it is about.
    gaps: IndexMap<String, Vec<JobId>>,
}

impl<'a> Collector<'a> {
    pub(crate) fn new(run: &'a Run) -> Result<Self> {
        let mut engine = Engine::new();
        let names = Job::names_of(&run.stored.jobs);
        let mut steps = IndexMap::new();
        for (name, step) in &run.stored.manifest.steps {
            let outputs = step.outputs.iter().map(|glob| engine.template(glob)).collect::<Result<_>>()?;
            steps.insert(name.as_str(), (Metrics::compile(&step.metrics, &names, &mut engine)?, outputs));
        }
        Ok(Self { run, engine, steps, gaps: IndexMap::new() })
    }

    /// With `gather_into`, also copies the job's `outputs` into a folder there.
    pub(crate) fn row(&mut self, id: JobId, gather_into: Option<&Path>) -> Result<Row> {
        let (stored, record) = (&self.run.stored, &self.run.records()[id]);
        let (job, dir) = (&stored.jobs[id], stored.job_dir(id));
        let done = Done::read(&dir, record.attempt).filter(|_| record.state.is_final());
        let mut row = self.outcome(job, record, done.as_ref());
        row.extend(job.columns());
        let declared = stored.manifest.steps.get(&job.step).into_iter().flat_map(|step| &step.metrics);
        row.extend(declared.map(|metric| (metric.name.clone(), Value::Null)));
        row.extend(
            ["energy_wh", "energy_scope", "mean_power_w", "peak_power_w"].map(|name| (name.to_owned(), Value::Null)),
        );
        // Half of a log would give a mean or a count that looks like a result.
        let has_run = record.state.is_final() && layout::claim_file(&dir, record.attempt).exists();
        let Some((metrics, outputs)) = self.steps.get(job.step.as_str()).filter(|_| has_run) else { return Ok(row) };

        let step = &stored.manifest.steps[&job.step];
        let mut remarks =
            done.as_ref().map(|done| measure_energy(job, step, &dir, record, done, &mut row)).unwrap_or_default();
        remarks.extend(step.profiler.map(|_| super::profiles::complaints(&dir)).unwrap_or_default());
        let mut scope = stored.manifest.facts.scope(&stored.dir);
        job.fill_scope(&mut scope, &stored.dir);
        let succeeded = record.state == State::Succeeded;
        let ended = done.as_ref().and_then(|done| done.end).filter(|_| succeeded).unwrap_or(0.0);
        let patience_end = ended.min(host::now()) + stored.manifest.grace_s;
        let await_that = |is_there: &dyn Fn() -> bool| {
            while host::now() < patience_end && !is_there() && interrupt::sleep(0.2).is_ok() {}
        };
        let workdir = done.and_then(|done| done.workdir).unwrap_or_else(|| dir.clone());
        let mut lacking = Vec::new();
        let places = Places { job_dir: &dir, workdir: &workdir, await_file: &|path| await_that(&|| path.exists()) };
        metrics.read(&self.engine, &mut scope, &places, &mut row, &mut |name, cause| {
            lacking.push(format!("no `{name}`: {cause}"));
        });
        for (pattern, target) in outputs.iter().zip(std::iter::repeat(gather_into)) {
            let Some(target) = target else { break };
            await_that(&|| self.outputs(pattern, &scope, &workdir).is_ok_and(|files| !files.is_empty()));
            let files = self.outputs(pattern, &scope, &workdir)?;
            lacking.extend(files.is_empty().then(|| format!("no output matches `{}`", pattern.source.text)));
            for file in files {
                let inside = file.strip_prefix(&workdir).ok().filter(|path| paths::stays_inside(path));
                let name = inside.or(file.file_name().map(Path::new)).unwrap_or(Path::new("output"));
                gather(&file, &target.join(id.to_string()).join(name))?;
            }
        }
        for gap in lacking.into_iter().filter(|_| succeeded).chain(remarks) {
            self.gaps.entry(gap).or_default().push(id);
        }
        Ok(row)
    }

    fn outcome(&self, job: &Job, record: &Record, done: Option<&Done>) -> Row {
        let facts = &self.run.stored.manifest.facts;
        let runtime = done.and_then(Done::window).map(|(start, end)| ((end - start) * 1000.0).round() / 1000.0);
        let row = json!({
            "run": self.run.stored.name(), "platform": facts.platform, "variants": facts.variants, "step": job.step,
            "id": job.id, "attempt": record.attempt, "state": record.state, "reason": record.explanation(),
            "exit_code": record.exit_code, "scheduler_id": record.id, "runtime_s": runtime,
        });
        if let Value::Object(row) = row { row } else { Row::new() }
    }

    fn outputs(&self, pattern: &Template, scope: &Scope, workdir: &Path) -> Result<Vec<PathBuf>> {
        paths::glob(workdir, &self.engine.text(pattern, scope)?)
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = Error> {
        const MOST: usize = 10;
        self.gaps.iter().take(MOST).map(|(gap, jobs)| Error::input(format!("{gap} ({})", words::job_list(jobs))))
    }
}

/// Fills in the row's energy, and returns what there is to say about it.
fn measure_energy(job: &Job, step: &Step, dir: &Path, record: &Record, done: &Done, row: &mut Row) -> Vec<String> {
    let Some(window) = done.window().filter(|_| !step.samplers.is_empty()) else { return Vec::new() };
    let mut energy =
        energy::of_job(&layout::nodes_dir(dir, record.attempt), &job_files::hosts(dir), &step.samplers, window);
    let rounded = |number: Option<f64>| number.and_then(|number| crate::input::value::number(&format!("{number:.5e}")));
    row["energy_wh"] = rounded(energy.wh).into();
    row["energy_scope"] = energy.wh.and(energy.scope).into();
    row["mean_power_w"] = rounded(energy.mean_w).into();
    row["peak_power_w"] = rounded(energy.peak_w).into();
    let asked = job.resources.gpus_per_node.filter(|asked| (*asked as usize) < energy.most_gpus_per_node);
    match (energy.wh.and(energy.scope), asked) {
        _ if job.resources.exclusive == Some(true) => {}
        (Some("node"), _) => energy
            .warnings
            .push("the energy is the whole node's, which other jobs may have shared; set `exclusive: true`".to_owned()),
        (Some(_), Some(asked)) => {
            energy.warnings.push(format!(
                "the energy covers {} GPUs per node, but the job asked for {asked}",
                energy.most_gpus_per_node
            ));
        }
        _ => {}
    }
    energy.warnings
}

fn gather(source: &Path, target: &Path) -> Result<()> {
    if source.is_dir() {
        let entries = source.read_dir().on_file("read", source)?.flatten();
        // Neither a link to a folder nor the target itself is entered, or the copying might never end.
        let mut entries = entries
            .filter(|entry| !(entry.path().is_symlink() && entry.path().is_dir() || target.starts_with(entry.path())));
        return entries.try_for_each(|entry| gather(&entry.path(), &target.join(entry.file_name())));
    }
    if target.canonicalize().is_ok_and(|target| source.canonicalize().is_ok_and(|source| source == target)) {
        return Ok(());
    }
    target.parent().map_or(Ok(()), fs::create_dir_all).on_file("create", target)?;
    // An earlier copy may be read-only.
    _ = fs::remove_file(target);
    fs::copy(source, target).map(drop).on_file("copy", source)
}
