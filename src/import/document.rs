//! A job file as a person would type it: comments, short lists on one line, and quotes only where YAML needs them.

use std::fmt::{self, Write};
use std::sync::LazyLock;

use regex::Regex;

use crate::input::{units, words};

const WIDTH: usize = 120;

/// Paragraphs of top-level keys, under a comment and above another.
#[derive(Default)]
pub(super) struct Document {
    pub(super) opening: Vec<String>,
    pub(super) paragraphs: Vec<Vec<Entry>>,
    pub(super) closing: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) key: String,
    pub(super) value: Value,
    pub(super) above: Vec<String>,
    pub(super) beside: Option<String>,
    /// A comment that a run of entries share.
    pub(super) heading: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Value {
    Text(String),
    List(Vec<Value>),
    /// A small map, written in braces.
    Fields(Vec<(&'static str, String)>),
    Map(Vec<Entry>),
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (&self.key, &self.value) == (&other.key, &other.value)
    }
}

impl Entry {
    pub(super) fn new(key: &str, value: Value) -> Self {
        Self { key: key.to_owned(), value, above: Vec::new(), beside: None, heading: None }
    }

    pub(super) fn text(key: &str, text: impl Into<String>) -> Self {
        Self::new(key, Value::Text(text.into()))
    }

    /// Nothing, for an empty map.
    pub(super) fn map(key: &str, entries: Vec<Self>) -> Option<Self> {
        (!entries.is_empty()).then(|| Self::new(key, Value::Map(entries)))
    }

    /// The entries of its map.
    pub(super) fn inner(&self) -> &[Self] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    pub(super) fn beside(self, comment: impl Into<String>) -> Self {
        Self { beside: Some(comment.into()), ..self }
    }
}

impl Value {
    pub(super) fn list(items: Vec<String>) -> Self {
        Self::List(items.into_iter().map(Self::Text).collect())
    }

    /// An axis of these values, as a range if they are many and evenly spaced.
    pub(super) fn axis(mut items: Vec<String>) -> Self {
        let whole =
            |item: &String| item.parse::<i32>().ok().filter(|number| number.to_string() == *item).map(i64::from);
        match items.iter().map(whole).collect::<Option<Vec<_>>>().as_deref() {
            Some(all @ [first, second, _, _, .., last])
                if first != second && all.windows(2).all(|pair| pair[1] - pair[0] == second - first) =>
            {
                let step = Some(("step", (second - first).to_string())).filter(|_| second - first != 1);
                Self::Fields([("from", first.to_string()), ("to", last.to_string())].into_iter().chain(step).collect())
            }
            _ if items.len() == 1 => Self::Text(items.remove(0)),
            _ => Self::list(items),
        }
    }

    fn on_one_line(&self, is_nested: bool) -> String {
        let braced = |fields: Vec<(&str, String)>| {
            let fields: Vec<_> = fields.iter().map(|(key, value)| format!("{}: {value}", scalar(key, true))).collect();
            format!("{{{}}}", fields.join(", "))
        };
        match self {
            Self::Text(text) => scalar(text, is_nested),
            Self::List(items) => {
                format!("[{}]", items.iter().map(|item| item.on_one_line(true)).collect::<Vec<_>>().join(", "))
            }
            Self::Fields(fields) => braced(fields.iter().map(|(key, text)| (*key, scalar(text, true))).collect()),
            Self::Map(entries) => {
                braced(entries.iter().map(|entry| (&*entry.key, entry.value.on_one_line(true))).collect())
            }
        }
    }
}

/// Text as a template that gives just that text.
pub(super) fn literal(text: &str) -> String {
    static OPENER: LazyLock<Regex> = LazyLock::new(|| units::pattern(r"\{[{%]|(?:^|[^$])\{#"));
    if !OPENER.is_match(text) {
        text.to_owned()
    } else if text.contains("endraw") || text.ends_with('{') {
        text.replace('{', "{{ '{' | raw }}")
    } else {
        let body = text.trim_end_matches('\n');
        format!("{{% raw %}}{body}{{% endraw %}}{}", &text[body.len()..])
    }
}

/// Whether YAML refuses the character, or takes it for the end of a line.
fn needs_escape(character: char) -> bool {
    character.is_control() || ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'].contains(&character)
}

fn scalar(text: &str, is_nested: bool) -> String {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| units::pattern(r"^(?:[\w$./(+=^\\]|-[\w.-])(?:.*[^\s:])?$"));
    let is_plain = PLAIN.is_match(text)
        && !text.contains(needs_escape)
        && ![": ", " #"].iter().any(|mark| text.contains(mark))
        && !text.eq_ignore_ascii_case("null")
        && !(is_nested && text.contains([',', '[', ']', '{', '}', '?', ':']));
    if is_plain {
        return text.to_owned();
    }
    if text.contains(['"', '\\']) && !text.contains(needs_escape) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\t' => quoted.extend(character.escape_default()),
            _ if needs_escape(character) => _ = write!(quoted, "\\u{:04x}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// The indicator and lines of a block, for text that is long or has several lines.
fn block(text: &str, room: usize) -> Option<(String, Vec<&str>)> {
    if text.contains(|character| needs_escape(character) && !"\n\t".contains(character)) {
        return None;
    }
    if text.contains('\n') {
        let body = text.strip_suffix('\n').unwrap_or(text);
        let indent = if text.starts_with(char::is_whitespace) { "2" } else { "" };
        let end = if body.len() == text.len() { "-" } else { "" };
        return (!body.is_empty() && !body.ends_with('\n'))
            .then(|| (format!("|{indent}{end}"), body.split('\n').collect()));
    }
    let lines = wrap(text, room);
    (lines.len() > 1 && text.trim() == text).then(|| (">-".to_owned(), lines))
}

/// Breaks only at a lone space, which is what YAML puts back, and not inside `{{ … }}`.
fn wrap(text: &str, room: usize) -> Vec<&str> {
    let (mut lines, mut start, mut last_gap, mut is_in_tag) = (Vec::new(), 0, None, false);
    for (at, character) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        is_in_tag = (is_in_tag || before.ends_with("{{")) && !before.ends_with("}}");
        if let Some(gap) = last_gap.take_if(|_| at - start >= room) {
            lines.push(&text[start..gap]);
            start = gap + 1;
        }
        if character == ' '
            && !is_in_tag
            && !before.ends_with(char::is_whitespace)
            && !rest[1..].starts_with(char::is_whitespace)
        {
            last_gap = Some(at);
        }
    }
    lines.push(&text[start..]);
    lines
}

fn comment(text: &str) -> String {
    let line = words::one_line(&text.replace('\t', " ")).replace(needs_escape, " ");
    if line.starts_with('#') { line } else { format!("# {line}") }.trim_end().to_owned()
}

fn write_entries(output: &mut fmt::Formatter<'_>, entries: &[Entry], depth: usize) -> fmt::Result {
    let indent = "  ".repeat(depth);
    let mut heading = None;
    for entry in entries {
        let new_heading = entry.heading.as_ref().filter(|own| heading.replace(*own) != Some(*own));
        for line in new_heading.into_iter().chain(&entry.above) {
            writeln!(output, "{indent}{}", comment(line))?;
        }
        let start = format!("{indent}{}:", scalar(&entry.key, true));
        let beside = entry.beside.as_ref().map(|text| format!("  {}", comment(text))).unwrap_or_default();
        let line = format!("{start} {}", entry.value.on_one_line(false));
        let fits = line.len() <= WIDTH;
        match &entry.value {
            Value::Map(inner) => {
                writeln!(output, "{start}{beside}")?;
                write_entries(output, inner, depth + 1)?;
            }
            Value::Fields(fields) if !fits => {
                writeln!(output, "{start}{beside}")?;
                let fields: Vec<Entry> = fields.iter().map(|(key, text)| Entry::text(key, text)).collect();
                write_entries(output, &fields, depth + 1)?;
            }
            Value::List(items) if !fits => {
                writeln!(output, "{start}{beside}")?;
                items.iter().try_for_each(|item| writeln!(output, "{indent}  - {}", item.on_one_line(false)))?;
            }
            Value::Text(text) => match block(text, WIDTH - indent.len() - 2) {
                Some((indicator, lines)) => {
                    writeln!(output, "{start} {indicator}{beside}")?;
                    for line in lines {
                        if line.is_empty() { writeln!(output) } else { writeln!(output, "{indent}  {line}") }?;
                    }
                }
                None => writeln!(output, "{line}{beside}")?,
            },
            _ => writeln!(output, "{line}{beside}")?,
        }
    }
    Ok(())
}

impl fmt::Display for Document {
    fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.opening.iter().try_for_each(|line| writeln!(output, "{}", comment(line)))?;
        for paragraph in self.paragraphs.iter().filter(|paragraph| !paragraph.is_empty()) {
            writeln!(output)?;
            write_entries(output, paragraph, 0)?;
        }
        if !self.closing.is_empty() {
            writeln!(output)?;
        }
        self.closing.iter().try_for_each(|line| writeln!(output, "{}", comment(line)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::input::{Engine, Scope, Source, yaml};

    const AWKWARD: &str = r#"([ \t\n]|[-:#'"\\{}%$\[\],?~!&*|>.]|a|1|null|endraw|\u{2028}|\u{1b}|é|( word){30}){0,12}"#;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_back(text in AWKWARD) {
            let alone = Entry { above: vec![text.clone()], ..Entry::text("alone", literal(&text)).beside(&text) };
            let listed = Entry::new("listed", Value::list(vec![literal(&text); 2]));
            let paragraphs = vec![Entry::map("inner", vec![alone, listed]).into_iter().collect()];
            let written = Document { paragraphs, ..Document::default() }.to_string();
            let tree = yaml::parse(&Source::new("test", &written)).unwrap();
            for (_, node) in tree.get("inner").unwrap().all_entries().unwrap() {
                let mut engine = Engine::new();
                let template = engine.template(&node.items()[0].text().unwrap()).unwrap();
                prop_assert_eq!(&engine.text(&template, &Scope::new()).unwrap(), &text, "{}", written);
            }
        }
    }
}
