//! How a result is read from what a job wrote.

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::input::{Node, Text, printed};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Metric {
    pub(crate) name: String,
    pub(crate) unit: Option<String>,
    pub(crate) source: MetricSource,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MetricSource {
    Pattern { pattern: Text, file: Option<Text>, reduce: Reduce },
    Json { path: Text, file: Text, reduce: Reduce },
    Value(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reduce {
    Last,
    First,
    Min,
    Max,
    Mean,
    Sum,
    Count,
    Std,
}

impl Reduce {
    fn read(node: &Node) -> Result<Self> {
        let all = [Self::Last, Self::First, Self::Min, Self::Max, Self::Mean, Self::Sum, Self::Count, Self::Std];
        Ok(all[node.one_of("reduction", &["last", "first", "min", "max", "mean", "sum", "count", "std"])?])
    }
}

impl Metric {
    /// The names of the group that holds the value, by the shorthand that it comes from.
    pub(crate) const FLOAT_GROUP: &str = "jobgen_float";
    pub(crate) const INT_GROUP: &str = "jobgen_int";
    pub(crate) const WORD_GROUP: &str = "jobgen_word";

    /// Like [`compile_pattern`], but the group is named by its shorthand, and a number may be `nan` or `inf`.
    pub(crate) fn compile(pattern: &Text) -> Result<Regex> {
        let mut is_first = true;
        let expanded = replace_shorthands(pattern.text.trim_end_matches('\n'), |group, meaning, rest| {
            let open = if std::mem::take(&mut is_first) { format!("(?P<{group}>") } else { "(?:".to_owned() };
            // `nan` has to match, or an earlier line would stand in for it. `info` must not, but `{float}ms` takes `infms`.
            let end = if rest.starts_with(char::is_alphabetic) { "" } else { r"\b" };
            if group == Metric::WORD_GROUP {
                format!("{open}{meaning})")
            } else {
                format!(r"{open}{meaning}|[-+]?\b(?i:nan|inf(?:inity)?){end})")
            }
        });
        compile_expanded(pattern, &expanded)
    }

    pub(super) fn read(name: &str, node: &Node) -> Result<Self> {
        if !node.is_map() {
            let source = pattern_source(node.text()?, None, Reduce::Last)?;
            return Ok(Self { name: name.to_owned(), unit: None, source });
        }
        let fields = node.fields(&["pattern", "value", "json", "file", "reduce", "unit"])?;
        let reduce = fields.read("reduce", Reduce::read)?.unwrap_or(Reduce::Last);
        let source = match (fields.text("pattern")?, fields.text("json")?, fields.text("value")?) {
            (Some(pattern), None, None) => pattern_source(pattern, fields.text("file")?, reduce)?,
            (None, Some(path), None) => MetricSource::Json { path, file: fields.required("file")?.text()?, reduce },
            (None, None, Some(value)) => match fields.get("file").or(fields.get("reduce")) {
                Some(extra) => return Err(extra.origin.key().error("a metric with `value` reads no file")),
                None => MetricSource::Value(value),
            },
            _ => return Err(node.error(format!("`{name}` needs exactly one of `pattern`, `json` and `value`"))),
        };
        Ok(Self { name: name.to_owned(), unit: fields.read("unit", Node::string)?, source })
    }
}

fn pattern_source(pattern: Text, file: Option<Text>, reduce: Reduce) -> Result<MetricSource> {
    if Metric::compile(&pattern)?.captures_len() < 2 && reduce != Reduce::Count {
        let error = pattern.error("this pattern captures no value");
        return Err(error.help("mark the value with {float}, {int}, {word} or a group in parentheses"));
    }
    Ok(MetricSource::Pattern { pattern, file, reduce })
}

/// A pattern with its shorthands spelt out, each as a group that starts with `open`.
pub(crate) fn expand_pattern(pattern: &str, mut open: impl FnMut() -> String) -> String {
    replace_shorthands(pattern, |_, meaning, _| format!("{}{meaning})", open()))
}

/// `replace` gets each shorthand's group name, its meaning, and the rest of the pattern.
fn replace_shorthands(pattern: &str, mut replace: impl FnMut(&str, &str, &str) -> String) -> String {
    const SHORTHANDS: [(&str, &str, &str); 3] = [
        ("{float}", Metric::FLOAT_GROUP, printed::FLOAT),
        ("{int}", Metric::INT_GROUP, printed::INT),
        ("{word}", Metric::WORD_GROUP, r"\S+"),
    ];
    let (mut expanded, mut rest) = (String::new(), pattern);
    while let Some(next) = rest.chars().next() {
        if let Some((shorthand, group, meaning)) = SHORTHANDS.iter().find(|(shorthand, ..)| rest.starts_with(shorthand))
        {
            rest = &rest[shorthand.len()..];
            expanded.push_str(&replace(group, meaning, rest));
        } else {
            expanded.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    expanded
}

/// The first shorthand becomes the group `jobgen`, so that a group of the user's own can come before it.
pub(crate) fn compile_pattern(pattern: &Text) -> Result<Regex> {
    let mut openers = std::iter::once("(?P<jobgen>");
    let expanded = expand_pattern(pattern.text.trim_end_matches('\n'), || openers.next().unwrap_or("(?:").to_owned());
    compile_expanded(pattern, &expanded)
}

fn compile_expanded(pattern: &Text, expanded: &str) -> Result<Regex> {
    if expanded.contains('\n') || expanded.replace(r"\\", "").replace(r"[^\n]", "").contains(r"\n") {
        return Err(pattern.error("a pattern is matched against one line at a time, so it cannot hold a line break"));
    }
    // Without Unicode, `.` also matches the bytes of a log that is not UTF-8.
    let compiled = RegexBuilder::new(expanded).unicode(false).build().or_else(|_| Regex::new(expanded));
    compiled.map_err(|cause| {
        let cause = cause.to_string();
        let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        pattern
            .error(format!("not a valid pattern: {cause}"))
            .help(r"the shorthands are {float}, {int} and {word}; a literal bracket needs a `\` before it")
    })
}
