//! Text in which each JUBE parameter is a hole between two marks, so that a `$` that is left means only itself.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::import::HOLE;
use crate::input::units;

pub(super) enum Part<'a> {
    Text(&'a str),
    Hole(&'a str),
}

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| units::pattern(r"\$(?:\$|([A-Za-z_][A-Za-z0-9_]*)|\{([A-Za-z_][A-Za-z0-9_]*)\})"));

pub(super) fn hole(name: &str) -> String {
    format!("{HOLE}{name}{HOLE}")
}

/// Rewrites each `$name` and `${name}` for which `replacement` has something, and each `$$` as `dollar`.
pub(super) fn rewrite(written: &str, dollar: &str, replacement: impl Fn(&str) -> Option<String>) -> String {
    // The one way to say "this job's folder" that does not depend on how JUBE lays out a run.
    static OWN_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        units::pattern(r"\$(?:jube_benchmark_home|\{jube_benchmark_home\})/\$(?:jube_wp_relpath\b|\{jube_wp_relpath\})")
    });
    let written = written.replace(HOLE, "\u{fffd}");
    let written = OWN_FOLDER.replace_all(&written, "$${jube_wp_abspath}");
    let replace = |found: &Captures<'_>| match found.get(1).or(found.get(2)) {
        Some(name) => replacement(name.as_str()).unwrap_or_else(|| found[0].to_owned()),
        None => dollar.to_owned(),
    };
    REFERENCE.replace_all(&written, replace).into_owned()
}

/// The names after each `$`, whether or not they are parameters.
pub(super) fn references(written: &str) -> impl Iterator<Item = &str> {
    REFERENCE.captures_iter(written).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
}

pub(super) fn parts(text: &str) -> impl Iterator<Item = Part<'_>> {
    text.split(HOLE).enumerate().map(|(index, part)| if index % 2 == 0 { Part::Text(part) } else { Part::Hole(part) })
}

pub(super) fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(HOLE).skip(1).step_by(2)
}

/// The name, if the text is one hole and nothing else.
pub(super) fn lone(text: &str) -> Option<&str> {
    text.strip_prefix(HOLE)?.strip_suffix(HOLE).filter(|name| !name.contains(HOLE))
}

pub(super) fn map(text: &str, on_text: impl Fn(&str) -> String, mut on_hole: impl FnMut(&str) -> String) -> String {
    let convert = |part| match part {
        Part::Text(text) => on_text(text),
        Part::Hole(name) => on_hole(name),
    };
    parts(text).map(convert).collect()
}

/// Leaves the holes alone, whatever their names hold.
pub(super) fn replace(text: &str, old: &str, new: &str) -> String {
    map(text, |text| text.replace(old, new), hole)
}

/// The items of an axis, which are trimmed if there are several.
pub(super) fn split(text: &str, separator: &str) -> Vec<String> {
    if separator.is_empty() {
        return vec![text.to_owned()];
    }
    let cut = replace(text, separator, "\0");
    if cut.contains('\0') { cut.split('\0').map(|item| item.trim().to_owned()).collect() } else { vec![cut] }
}
