//! Regular expressions with the shorthands `{float}`, `{int}` and `{word}`, as metrics, samplers and `success` have them.

use regex::bytes::{Regex, RegexBuilder};

use crate::error::Result;
use crate::input::{Text, printed};

/// The names of the group that holds a metric's value, by the shorthand that it comes from.
pub(crate) const FLOAT_GROUP: &str = "jobgen_float";
pub(crate) const INT_GROUP: &str = "jobgen_int";
pub(crate) const WORD_GROUP: &str = "jobgen_word";

/// A pattern with its shorthands spelt out, each as a group that starts with `open`.
pub(crate) fn expand_pattern(pattern: &str, mut open: impl FnMut() -> String) -> String {
    replace_shorthands(pattern, |_, meaning, _| format!("{}{meaning})", open()))
}

/// `replace` gets each shorthand's group name, its meaning, and the rest of the pattern.
pub(super) fn replace_shorthands(pattern: &str, mut replace: impl FnMut(&str, &str, &str) -> String) -> String {
    const SHORTHANDS: [(&str, &str, &str); 3] =
        [("{float}", FLOAT_GROUP, printed::FLOAT), ("{int}", INT_GROUP, printed::INT), ("{word}", WORD_GROUP, r"\S+")];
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

pub(super) fn compile_expanded(pattern: &Text, expanded: &str) -> Result<Regex> {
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
