//! Numbers in what programs print, of which a pattern may catch only a piece.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Match, Regex};

/// Fortran prints 1.5D+03.
pub(crate) const FLOAT: &str = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:(?:[eE][-+]?|D[-+])[0-9]+)?";
pub(crate) const INT: &str = "[-+]?[0-9]+";

/// How far from a capture the rest of its number is looked for.
const REACH: usize = 64;

/// What a `{float}` or `{int}` caught in a line.
pub(crate) struct Capture<'a> {
    pub(crate) pattern: &'a Regex,
    pub(crate) group: &'a str,
    pub(crate) line: &'a [u8],
    /// What all of the pattern matched.
    pub(crate) whole: Range<usize>,
    pub(crate) span: Range<usize>,
    pub(crate) is_int: bool,
}

impl<'a> Capture<'a> {
    /// The number from its true start, or `None` if it is part of one that the shorthand cannot read.
    pub(crate) fn number(&self) -> Option<&'a [u8]> {
        let start = self.true_start();
        let text = &self.line[start..self.span.end];
        let is_whole = text.iter().all(|byte| byte.is_ascii_digit() || b"+-".contains(byte));
        let has_lost_its_kind = self.is_int && !is_whole && start < self.span.start;
        let is_cut = has_lost_its_kind || (is_whole && self.has_tail()) || self.is_among_thousands(start);
        (!is_cut).then_some(text)
    }

    /// A greedy wildcard leaves the capture only the last digit.
    fn true_start(&self) -> usize {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| compiled(&format!("^(?:{FLOAT})$")));
        let Range { start, end } = self.span;
        let can_start = |at: &usize| {
            let before = at.checked_sub(1).map_or(b' ', |before| self.line[before]);
            match self.line[*at] {
                // Not in `node-5`, `Fig.5` or a row of dots or dashes.
                first @ (b'+' | b'-' | b'.') => {
                    before != first && (before.is_ascii_whitespace() || before.is_ascii_punctuation())
                }
                _ => true,
            }
        };
        let mut starts = (self.reach_back(start, b".+-eED")..start).filter(can_start);
        starts.find(|at| NUMBER.is_match(&self.line[*at..end]) && self.is_passed_over(*at..start)).unwrap_or(start)
    }

    /// Whether a fraction or an exponent follows.
    fn has_tail(&self) -> bool {
        static TAIL: LazyLock<Regex> = LazyLock::new(|| compiled(r"^(?:\.|\.?[eE][-+]?|\.?D[-+])[0-9]"));
        let end = self.span.end;
        TAIL.find(&self.line[end..]).is_some_and(|tail| self.is_passed_over(end..end + tail.len()))
    }

    /// Whether the number is a group of `1,234,567`. Groups of other lengths make a list.
    fn is_among_thousands(&self, start: usize) -> bool {
        static GROUPED: LazyLock<Regex> =
            LazyLock::new(|| compiled(r"^[.,]*[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]*)?[.,]*$"));
        let (start, end) = (start + usize::from(b"+-".contains(&self.line[start])), self.span.end);
        let is_part = |byte: &&u8| byte.is_ascii_digit() || b".,".contains(byte);
        let first = self.reach_back(start, b".,");
        let last = end + self.line[end..].iter().take(REACH).take_while(is_part).count();
        let is_left_out =
            |part: Range<usize>| self.line[part.clone()].iter().any(u8::is_ascii_digit) && self.is_passed_over(part);
        last - first > end - start
            && GROUPED.is_match(&self.line[first..last])
            && (is_left_out(first..start) || is_left_out(end..last))
    }

    /// The start of the digits and `others` that lead up to `start`.
    fn reach_back(&self, start: usize, others: &[u8]) -> usize {
        let before = self.line[..start].iter().rev().take(REACH);
        start - before.take_while(|byte| byte.is_ascii_digit() || others.contains(byte)).count()
    }

    /// Whether the pattern does not itself ask for `part`: it then matches alike with other text in that place.
    fn is_passed_over(&self, part: Range<usize>) -> bool {
        let part = part.start.max(self.whole.start)..part.end.min(self.whole.end);
        // A byte on either side keeps anchors and word boundaries true.
        let offset = self.whole.start.saturating_sub(1);
        let window = &self.line[offset..self.line.len().min(self.whole.end + 1)];
        let in_line = |found: Match<'_>| found.start() + offset..found.end() + offset;
        part.is_empty()
            || b"_#".iter().any(|mask| {
                let mut masked = window.to_vec();
                masked[part.start - offset..part.end - offset].fill(*mask);
                self.pattern.captures_at(&masked, self.whole.start - offset).is_some_and(|found| {
                    in_line(found.get_match()) == self.whole
                        && found.name(self.group).map(in_line).as_ref() == Some(&self.span)
                })
            })
    }
}

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("built-in patterns are valid")
}
