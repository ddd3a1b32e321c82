//! Reads a job's metrics from its logs and files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use regex::bytes::{Captures, Regex};
use serde_json::{Map, Value};

use super::reduce::{Reducer, tidy};
use crate::error::{Error, Result};
use crate::input::printed::Capture;
use crate::input::{Engine, Scope, Template, value, words};
use crate::model::{Metric, MetricSource, Reduce, layout};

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
    pub(super) workdir: &'a Path,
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

    /// Adds each metric to `row` and `scope`, and tells `complain` the metric and cause for each that is missing.
    pub(super) fn read(
        &self,
        engine: &Engine,
        scope: &mut Scope,
        places: &Places<'_>,
        row: &mut Map<String, Value>,
        complain: &mut dyn FnMut(&str, String),
    ) {
        for name in MEASURED {
            scope.insert(name, &row.get(name));
        }
        for (name, reader) in &self.0 {
            let found = reader.read(engine, scope, places).unwrap_or_else(|cause| {
                complain(name, cause.message().to_owned());
                Value::Null
            });
            scope.insert_value(name.clone(), value::from_json(&found));
            row.insert(name.clone(), found);
        }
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

    fn read(&self, engine: &Engine, scope: &Scope, places: &Places<'_>) -> Result<Value> {
        let locate = |file: &Template| -> Result<(PathBuf, String)> {
            let name = engine.text(file, scope)?;
            let is_log = [layout::STDOUT, layout::STDERR].contains(&name.as_str());
            let path = if is_log { places.job_dir } else { places.workdir }.join(&name);
            (places.await_file)(&path);
            Ok((path, name))
        };
        let unreadable = |name: &str, cause: &io::Error| Error::file("read", Path::new(name), cause);
        match self {
            Self::Pattern { pattern, written, file, reduce } => {
                let logs =
                    || [layout::STDOUT, layout::STDERR].map(|log| (places.job_dir.join(log), log.to_owned())).to_vec();
                let mut reducer = Reducer::new(*reduce);
                for (path, name) in file.as_ref().map(locate).transpose()?.map_or_else(logs, |file| vec![file]) {
                    if !reducer.has_matched() {
                        scan(&path, pattern, &mut reducer).map_err(|cause| unreadable(&name, &cause))?;
                    }
                }
                if reducer.has_matched() || *reduce == Reduce::Count {
                    return result(reducer);
                }
                let help = "correct it, and read the logs again with `jobgen collect -f JOBFILE`";
                Err(Error::input(format!("its pattern `{written}` did not match; {help}")))
            }
            Self::Json { path, file, reduce } => {
                let ((file, name), path) = (locate(file)?, engine.text(path, scope)?);
                let text = std::fs::read_to_string(file).map_err(|cause| unreadable(&name, &cause))?;
                let mut reducer = Reducer::new(*reduce);
                // One document, or one on each line.
                for document in
                    serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter::<Value>()
                {
                    let document =
                        document.map_err(|cause| Error::input(format!("`{name}` is not valid JSON: {cause}")))?;
                    match follow(&document, &path) {
                        Some(Value::Array(items)) => items.iter().for_each(|item| reducer.add(item.clone())),
                        Some(found) => reducer.add(found.clone()),
                        None => {}
                    }
                }
                if reducer.has_matched() {
                    result(reducer)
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

fn result(reducer: Reducer) -> Result<Value> {
    match reducer.flaw() {
        Some(flaw) => Err(Error::input(flaw)),
        None => Ok(reducer.finish()),
    }
}

/// `a.b[0].c`, or a JSON pointer.
fn follow<'a>(document: &'a Value, path: &str) -> Option<&'a Value> {
    if path.starts_with('/') {
        return document.pointer(path);
    }
    let mut steps = path.trim_start_matches('$').split(['.', '[', ']']).filter(|step| !step.is_empty());
    document.get(path).or_else(|| {
        steps.try_fold(document, |inner, step| inner.get(step).or_else(|| inner.get(step.parse::<usize>().ok()?)))
    })
}

/// Streams the file. A carriage return ends a line too, as in a progress bar.
pub(super) fn scan(path: &Path, pattern: &Regex, reducer: &mut Reducer) -> io::Result<()> {
    const LONGEST_LINE: u64 = 16 << 20;
    let mut reader = BufReader::new(File::open(path)?);
    let mut buffer = Vec::new();
    while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut buffer)? > 0 {
        let text = buffer.strip_suffix(b"\n").unwrap_or(&buffer);
        let lines = text.strip_suffix(b"\r").unwrap_or(text).split(|byte| *byte == b'\r');
        for line in lines.filter(|line| pattern.is_match(line)) {
            for found in pattern.captures_iter(line) {
                add_match(pattern, line, &found, reducer);
            }
        }
        buffer.clear();
    }
    Ok(())
}

fn add_match(pattern: &Regex, line: &[u8], found: &Captures<'_>, reducer: &mut Reducer) {
    for group in [Metric::FLOAT_GROUP, Metric::INT_GROUP] {
        if let Some(number) = found.name(group) {
            let (whole, span) = (found.get_match().range(), number.range());
            let capture = Capture { pattern, group, line, whole, span, is_int: group == Metric::INT_GROUP };
            return reducer.add_number(capture.number().map(String::from_utf8_lossy).as_deref());
        }
    }
    let group = found.name(Metric::WORD_GROUP).or_else(|| found.iter().skip(1).flatten().next());
    reducer.add_text(&String::from_utf8_lossy(group.unwrap_or(found.get_match()).as_bytes()));
}
