//! Rewrites a Tera expression so that a misspelt name cannot pass in silence, and so that a value such as `1e-3` or
//! `False` is text where it is printed but a number or a boolean where it is computed with.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::{built_in_regex, value, words};

/// Tera recurses on operators and brackets.
const MOST_TOKENS: usize = 2000;
const MOST_DEPTH: usize = 32;

const KEYWORDS: [&str; 17] = [
    "and",
    "or",
    "not",
    "in",
    "is",
    "if",
    "elif",
    "else",
    "for",
    "set",
    "set_global",
    "true",
    "True",
    "false",
    "False",
    "none",
    "None",
];
const ARITHMETIC: [&str; 11] = ["+", "-", "*", "/", "//", "%", "**", "<", ">", "<=", ">="];
const LOGIC: [&str; 5] = ["if", "elif", "not", "and", "or"];
const TEXT_TESTS: [&str; 2] = ["starting_with", "ending_with"];
const NUMERIC_FILTERS: [&str; 4] = ["int", "float", "round", "abs"];

pub(super) fn is_keyword(name: &str) -> bool {
    KEYWORDS.contains(&name) || ["null", "loop"].contains(&name)
}

/// Appends the rewritten `expression` to `output`, and the names that it allows to be undefined to `optional`.
pub(super) fn rewrite(expression: &str, output: &mut String, optional: &mut Vec<String>) -> Result<(), String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        built_in_regex(concat!(
            r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"#,
            r"|[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|[A-Za-z_][A-Za-z0-9_]*|\*\*|//|[<>=!]=|\?[.\[]|\.\.\.|[^ \t\n]"
        ))
    });
    let tokens: Vec<&str> = TOKEN.find_iter(expression).map(|token| token.as_str()).take(MOST_TOKENS + 1).collect();
    let deepest = tokens.iter().scan(0, |depth, token| Some(*track(depth, token))).max().unwrap_or(0);
    if tokens.len() > MOST_TOKENS || deepest > MOST_DEPTH {
        return Err(format!("an expression is limited to {MOST_TOKENS} parts and {MOST_DEPTH} levels of brackets"));
    }
    let tokens = Tokens(tokens);
    let mut closers: Vec<(usize, String)> = Vec::new();
    let mut binding = false;
    for (index, token) in tokens.0.iter().enumerate() {
        binding = (binding || *token == "for") && *token != "in";
        if !binding && tokens.starts_reference(index) {
            let end = tokens.reference_end(index);
            if tokens.is_guarded(index, end) {
                optional.push((*token).to_owned());
            } else {
                let path = tokens.0[index..end].concat().replace(['"', '\\'], "'");
                output.push('(');
                closers.push((end, format!("| known(path=\"{path}\"){}) ", tokens.conversion(index, end))));
            }
        }
        if let Some(end) = tokens.computed_group_end(index) {
            output.push('(');
            closers.push((end, "| typed) ".to_owned()));
        }
        match value::number(token) {
            // Tera has no exponent notation.
            Some(number) if token.contains(['e', 'E']) && number.fract() == 0.0 => _ = write!(output, "{number}.0"),
            Some(number) if token.contains(['e', 'E']) => _ = write!(output, "{number}"),
            _ => output.push_str(token),
        }
        output.push(' ');
        while let Some((_, closer)) = closers.pop_if(|(end, _)| *end == index + 1) {
            output.push_str(&closer);
        }
    }
    Ok(())
}

fn track<'a>(depth: &'a mut usize, token: &str) -> &'a usize {
    match token {
        "(" | "[" | "?[" | "{" => *depth += 1,
        ")" | "]" | "}" => *depth = depth.saturating_sub(1),
        _ => {}
    }
    depth
}

struct Tokens<'a>(Vec<&'a str>);

impl Tokens<'_> {
    fn at(&self, index: usize) -> &str {
        self.0.get(index).copied().unwrap_or_default()
    }

    fn before(&self, index: usize, distance: usize) -> &str {
        index.checked_sub(distance).map_or("", |index| self.at(index))
    }

    /// Whether a variable stands here, rather than a keyword, attribute, filter, test, function or argument name.
    fn starts_reference(&self, index: usize) -> bool {
        let (token, previous) = (self.at(index), self.before(index, 1));
        let negated_test = previous == "not" && self.before(index, 2) == "is";
        words::is_identifier(token)
            && !is_keyword(token)
            && !negated_test
            && ![".", "?.", "|", "is"].contains(&previous)
            && !["(", "="].contains(&self.at(index + 1))
    }

    /// The index after `name.attribute[index]`.
    fn reference_end(&self, start: usize) -> usize {
        let (mut end, mut depth) = (start + 1, 0);
        while end < self.0.len() {
            match self.at(end) {
                "." | "?." if depth == 0 && end + 1 < self.0.len() => end += 1,
                token if depth > 0 || token == "[" || token == "?[" => _ = track(&mut depth, token),
                _ => break,
            }
            end += 1;
        }
        end
    }

    /// The index after the parentheses that open here, if they hold an operand of arithmetic.
    fn computed_group_end(&self, start: usize) -> Option<usize> {
        let previous = self.before(start, 1);
        if self.at(start) != "(" || (words::is_identifier(previous) && !is_keyword(previous)) {
            return None;
        }
        let mut depth = 0;
        let end = start + 1 + self.0[start..].iter().position(|token| *track(&mut depth, token) == 0)?;
        let is_operand = ARITHMETIC.contains(&previous) || ARITHMETIC.contains(&self.at(end));
        (is_operand && !["|", "[", "."].contains(&self.at(end))).then_some(end)
    }

    /// The name of the test after the `is` at `index`.
    fn test_at(&self, index: usize) -> &str {
        self.at(index + if self.at(index + 1) == "not" { 2 } else { 1 })
    }

    fn is_guarded(&self, start: usize, end: usize) -> bool {
        (self.at(end) == "is" && ["defined", "undefined"].contains(&self.test_at(end)))
            || (self.at(end) == "|" && self.at(end + 1) == "default")
            || self.0[start..end].iter().any(|token| token.starts_with('?'))
    }

    /// The filter that the reference's neighbours call for.
    fn conversion(&self, start: usize, end: usize) -> &'static str {
        const TYPED: &str = " | typed";
        let (previous, next) = (self.before(start, 1), self.at(end));
        let is_text = |token: &str| token.starts_with(['"', '\'', '`']);
        let like = |other: &str| match other {
            "true" | "True" | "false" | "False" => " | switched",
            _ if is_text(other) => " | str",
            _ => TYPED,
        };
        let after_in = if next == "not" { end + 2 } else { end + 1 };
        match (previous, next) {
            (_, "|") if NUMERIC_FILTERS.contains(&self.at(end + 1)) => TYPED,
            (_, "|" | "~") | ("~" | "in", _) => "",
            _ if ARITHMETIC.contains(&previous) || ARITHMETIC.contains(&next) => TYPED,
            (_, "==" | "!=") => like(self.at(end + 1)),
            ("==" | "!=", _) => like(self.before(start, 2)),
            (_, "in" | "not") if self.at(after_in) == "[" => like(self.at(after_in + 1)),
            (_, "in" | "not") => "",
            (_, "is") if TEXT_TESTS.contains(&self.test_at(end)) => " | str",
            (_, "is") if self.test_at(end) == "containing" => "",
            (_, "is") => TYPED,
            _ if LOGIC.contains(&previous) || ["and", "or"].contains(&next) => " | tested",
            _ => "",
        }
    }
}
