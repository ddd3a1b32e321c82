//! `--set`, `--account` and `-- COMMAND` as layers of a job file.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, Result, Warnings};
use crate::input::{Node, Shape, Source, Text, units, words, yaml};
use crate::model::{Resources, spec};

/// The layer for one `KEY=VALUE`, and the parameter's name if it is a new one.
pub(super) fn setting(argument: &str, job: &Node, warnings: &mut Warnings) -> Result<(Node, Option<Text>)> {
    let Some((key, value)) = argument.split_once('=') else {
        return Err(Error::input(format!("`--set {argument}` has no value")).help("write --set KEY=VALUE"));
    };
    let (key, label) = (key.trim(), format!("--set {key}"));
    if key == "platform" {
        return Err(Error::input("`--set` cannot choose the platform").help(format!("write --platform {value}")));
    }
    let mut path: Vec<&str> = key.split('.').collect();
    let is_param = job.get("params").is_some_and(|params| params.get(path[0]).is_some());
    if Resources::NAMES.contains(&path[0]) {
        path.insert(0, "resources");
    } else if is_param || (path.len() == 1 && !spec::KEYS.contains(&key)) {
        path.insert(0, "params");
    }
    let mut node = Node::from(Text::named(&label, value));
    if !value.trim().is_empty() && !["{{", "{%"].iter().any(|tag| value.trim_start().starts_with(tag)) {
        let is_structured = value.trim_start().starts_with(['[', '{', '"', '\'']);
        match yaml::parse(&Source::new(&label, value)) {
            parsed if is_structured => node = parsed?,
            // Text such as `a: b` or `#1` stays text, though YAML would make more or less of it.
            Ok(parsed) if parsed.string().is_ok_and(|text| text == value) || ["null", "~"].contains(&value) => {
                node = parsed;
            }
            _ => {}
        }
    }
    let is_list_like = value.contains(',') && value.split(',').all(|item| item.split_whitespace().count() == 1);
    if path[0] == "params" && is_list_like && !value.trim_start().starts_with(['[', '{', '"', '\'']) {
        let help = format!("for a job with each, write --set '{key}=[{value}]'; for one, --set '{key}=\"{value}\"'");
        warnings.add(Error::input(format!("`--set {key}={}` is one value", words::one_line(value))).help(help));
    }
    let is_new =
        path[0] == "params" && path.len() == 2 && job.get("params").and_then(|known| known.get(path[1])).is_none();
    Ok((node.under(&path), is_new.then(|| Text::named("--set", path[1]))))
}

pub(super) fn account(account: &str) -> Node {
    Node::from(Text::named("--account", account)).under(&["resources", "account"])
}

/// A lone argument is bash text, as it is to ssh. Several are a program and its arguments. It runs `here`, or
/// on a remote host in the project folder.
pub(super) fn command(arguments: &[String], here: Option<&Path>) -> Node {
    let text = match arguments {
        [only] if !here.is_some_and(|here| here.join(only).is_file()) => only.clone(),
        _ => arguments.iter().map(|argument| quote_around_tags(argument)).collect::<Vec<_>>().join(" "),
    };
    let command = Text::named("the command line", &text);
    // A `$` that a path spells would expand, but one that comes from a tag does not.
    let folder = here.map(|here| escape_tags(&here.to_string_lossy()).replace('$', r#"{{ "$" }}"#));
    let workdir = Text::named("the current folder", folder.as_deref().unwrap_or("."));
    let origin = command.origin.clone();
    Node { shape: Shape::Map([("command".into(), command.into()), ("workdir".into(), workdir.into())].into()), origin }
}

/// Quotes an argument for bash, leaving each `{{ name }}` in it to be filled in.
fn quote_around_tags(argument: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| units::pattern(r"\{\{\s*[A-Za-z_(].*?\}\}"));
    if !argument.is_empty() && argument.chars().all(|c| words::is_name_character(c) || "-./+:@%,".contains(c)) {
        return argument.to_owned();
    }
    let mut tags = TAG.find_iter(argument);
    let mut quoted = "'".to_owned();
    for literal in TAG.split(argument) {
        quoted.push_str(&escape_tags(&literal.replace('\'', r"'\''")));
        quoted.push_str(tags.next().map_or("'", |tag| tag.as_str()));
    }
    quoted
}

fn escape_tags(text: &str) -> String {
    let has_tag = ["{{", "{%", "{#"].iter().any(|opener| text.contains(opener));
    if has_tag { text.replace('{', r#"{{ "{" | raw }}"#) } else { text.to_owned() }
}

/// The program's name, to name a run after.
pub(super) fn program_name(arguments: &[String]) -> Option<String> {
    let program = arguments.first()?.split_whitespace().next()?;
    Some(Path::new(program).file_stem()?.to_string_lossy().into_owned())
}
