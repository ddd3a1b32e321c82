//! Reads a job's metrics from its logs and files.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use regex::bytes::Regex;
use serde_json::Value;

use super::Row;
use super::reduce::{Reducer, tidy};
use super::scan::{scan, scan_json};
use crate::error::{Error, Result};
use crate::input::{Engine, Scope, Template, value, words};
use crate::model::{Metric, MetricSource, Reduce, State, layout};

/// The results that a `value` may use besides other metrics.
const MEASURED: [&str; 5] = ["runtime_s", "exit_code", "energy_wh", "mean_power_w", "peak_power_w"];

/// A step's metrics, each after those that it uses.
pub(crate) struct Metrics(Vec<(String, Reader)>);

enum Reader {
    Pattern { pattern: Regex, written: String, file: Option<Template>, reduce: Reduce },
    Json { path: Template, file: Template, reduce: Reduce },
    Value(Template),
}

/// Where a job's files are.
pub(super) struct Places<'a> {
    pub(super) job_dir: &'a Path,
    /// Finds a file that the job file names.
    pub(super) reach: &'a dyn Fn(&str) -> PathBuf,
    /// Waits for a file that may still be on its way to this node.
    pub(super) await_file: &'a dyn Fn(&Path),
}

impl Metrics {
    /// `names` are those that a stored job has.
    pub(crate) fn compile(metrics: &[Metric], names: &[String], engine: &mut Engine) -> Result<Self> {
        let results = metrics.iter().map(|metric| metric.name.as_str()).chain(MEASURED);
        let all_names: Vec<&str> = names.iter().map(String::as_str).chain(results).collect();
        let mut waiting = Vec::new();
        for metric in metrics {
            let mut checked =
                |text| engine.template(text).and_then(|template| template.check_names(names).map(|()| template));
            let reader = match &metric.source {
                MetricSource::Pattern { pattern, file, reduce } => Reader::Pattern {
                    pattern: Metric::compile(pattern)?,
                    written: words::one_line(pattern.text.trim_end()),
                    file: file.as_ref().map(checked).transpose()?,
                    reduce: *reduce,
                },
                MetricSource::Json { path, file, reduce } => {
                    Reader::Json { path: checked(path)?, file: checked(file)?, reduce: *reduce }
                }
                MetricSource::Value(text) => {
                    let expression = engine.expression(text)?;
                    expression.check_names(&all_names)?;
                    Reader::Value(expression)
                }
            };
            waiting.push((metric.name.clone(), reader));
        }
        let mut ordered = Vec::new();
        while let Some((name, first)) = waiting.first() {
            let waits = |reader: &Reader| {
                reader.templates().flat_map(Template::names).any(|used| waiting.iter().any(|(name, _)| name == used))
            };
            let Some(ready) = waiting.iter().position(|(_, reader)| !waits(reader)) else {
                let place = first.templates().next().map(|template| template.source.origin.excerpt());
                return Err(Error::input(format!("the metric `{name}` depends on a cycle of metrics")).at(place));
            };
            ordered.push(waiting.remove(ready));
        }
        Ok(Self(ordered))
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        self.0.iter().flat_map(|(_, reader)| reader.templates())
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Template> {
        self.0.iter().filter_map(|(_, reader)| match reader {
            Reader::Pattern { file, .. } => file.as_ref(),
            Reader::Json { file, .. } => Some(file),
            Reader::Value(_) => None,
        })
    }

    /// Whether reading them needs the job's names in the scope.
    pub(super) fn uses_names(&self) -> bool {
        self.templates().any(|template| !template.names().is_empty())
    }

    /// Adds each metric to `row` and `scope`, and tells `complain` the metric and cause for each that is missing.
    pub(super) fn read(
        &self,
        engine: &Engine,
        scope: &mut Scope,
        places: &Places<'_>,
        row: &mut Row,
        complain: &mut dyn FnMut(&str, String),
    ) {
        // Work that was cut short would come out as the fastest and thriftiest of all.
        let is_partial =
            |name: &str| ["runtime_s", "energy_wh"].contains(&name) && row["state"] != State::Succeeded.name();
        for name in MEASURED {
            scope.insert(name, &row.get(name).filter(|_| !is_partial(name)));
        }
        let searches = self.search_logs(engine, scope, places);
        for ((name, reader), search) in self.0.iter().zip(searches) {
            let found =
                search.and_then(|reducer| reader.read(reducer, engine, scope, places)).unwrap_or_else(|cause| {
                    complain(name, cause.message().to_owned());
                    Value::Null
                });
            scope.insert_value(name.clone(), value::from_json(&found));
            row.insert(name.clone(), found);
        }
    }

    /// For each metric, what its pattern found. A file is read once, however many patterns look into it.
    fn search_logs(&self, engine: &Engine, scope: &Scope, places: &Places<'_>) -> Vec<Result<Reducer>> {
        let mut searches: Vec<Result<Reducer>> = self.0.iter().map(|(_, reader)| Ok(reader.reducer())).collect();
        // Standard error comes after standard output, as it is only for the patterns that found nothing there.
        let mut files: IndexMap<String, Vec<(usize, &Regex)>> =
            [layout::STDOUT, layout::STDERR].map(|log| (log.to_owned(), Vec::new())).into();
        for (index, (_, reader)) in self.0.iter().enumerate() {
            let Reader::Pattern { pattern, file, .. } = reader else { continue };
            match file.as_ref().map(|file| engine.text(file, scope)) {
                None => files[..2].values_mut().for_each(|patterns| patterns.push((index, pattern))),
                Some(Ok(name)) => {
                    (places.await_file)(&places.locate(&name));
                    files.entry(name).or_default().push((index, pattern));
                }
                Some(Err(error)) => searches[index] = Err(error),
            }
        }
        for (name, patterns) in files {
            let mut open: Vec<(&Regex, &mut Reducer)> = Vec::new();
            let mut members = Vec::new();
            for (index, search) in searches.iter_mut().enumerate() {
                let pattern = patterns.iter().find(|(member, _)| *member == index);
                if let Some(((_, pattern), reducer)) =
                    pattern.zip(search.as_mut().ok().filter(|so_far| !so_far.has_matched()))
                {
                    open.push((pattern, reducer));
                    members.push(index);
                }
            }
            if !open.is_empty()
                && let Err(cause) = scan(&places.locate(&name), &mut open)
            {
                for index in members {
                    searches[index] = Err(Error::file("read", Path::new(&name), &cause));
                }
            }
        }
        searches
    }
}

impl Places<'_> {
    fn locate(&self, name: &str) -> PathBuf {
        if [layout::STDOUT, layout::STDERR].contains(&name) { self.job_dir.join(name) } else { (self.reach)(name) }
    }
}

impl Reader {
    fn templates(&self) -> impl Iterator<Item = &Template> {
        let (first, second) = match self {
            Self::Pattern { file, .. } => (file.as_ref(), None),
            Self::Json { path, file, .. } => (Some(path), Some(file)),
            Self::Value(expression) => (Some(expression), None),
        };
        first.into_iter().chain(second)
    }

    fn reducer(&self) -> Reducer {
        match self {
            Self::Pattern { reduce, .. } | Self::Json { reduce, .. } => Reducer::new(*reduce),
            Self::Value(_) => Reducer::new(Reduce::Last),
        }
    }

    /// For a pattern, `reducer` already holds its matches.
    fn read(&self, mut reducer: Reducer, engine: &Engine, scope: &Scope, places: &Places<'_>) -> Result<Value> {
        match self {
            Self::Pattern { reduce, .. } if reducer.has_matched() || *reduce == Reduce::Count => reducer.into_metric(),
            Self::Pattern { written, .. } => {
                let help = "correct it, and read the logs again with `jobgen collect -f JOBFILE`";
                Err(Error::input(format!("its pattern `{written}` did not match; {help}")))
            }
            Self::Json { path, file, .. } => {
                let (name, path) = (engine.text(file, scope)?, engine.text(path, scope)?);
                let file = places.locate(&name);
                (places.await_file)(&file);
                scan_json(&file, &name, &path, &mut reducer)?;
                if reducer.has_matched() {
                    reducer.into_metric()
                } else {
                    Err(Error::input(format!("`{name}` has nothing at `{path}`")))
                }
            }
            Self::Value(expression) => match engine.evaluate(expression, scope) {
                Ok(found) if found.is_f64() => Ok(found.as_f64().map_or(Value::Null, tidy)),
                Ok(found) => Ok(value::to_json(&found)),
                // What was not measured makes its results unmeasured too, and has been reported already.
                Err(_) if expression.names().iter().any(|name| scope.get(name).is_some_and(tera::Value::is_none)) => {
                    Ok(Value::Null)
                }
                Err(error) => Err(error),
            },
        }
    }
}
