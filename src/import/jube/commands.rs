//! A step's `do` elements as bash text.

use std::sync::LazyLock;

use regex::Regex;

use super::element::Element;
use super::spelling::Condition;
use super::writer::Writer;
use super::{files, holes, parameter};
use crate::import::document::{Entry, Value};
use crate::input::units;

impl Writer<'_> {
    /// The keys that say what the job does.
    pub(super) fn work(&mut self) -> Vec<Entry> {
        let step = self.step;
        let (listed, preparation) = self.preparation();
        let mut before = self.links_to_parents();
        before.extend(preparation);
        let operations: Vec<&Element> = step.element.all("do").collect();
        let submitted = step.submission.as_ref().map_or(operations.len(), |submission| submission.position);
        let last = operations.iter().rposition(|operation| !operation.text.is_empty());
        let mut after = Vec::new();
        for (position, operation) in operations.iter().enumerate().filter(|(position, _)| *position != submitted) {
            let line = self.operation(operation, Some(position) == last);
            if position < submitted { before.extend(line) } else { after.extend(line) }
        }
        let mut entries: Vec<Entry> =
            (!listed.is_empty()).then(|| Entry::new("files", Value::List(listed))).into_iter().collect();
        entries.extend(self.workdir().map(|folder| Entry::text("workdir", folder)));
        let Some(submission) = &step.submission else {
            entries.push(Entry::text("command", text_of(&before).unwrap_or_else(|| "true".to_owned())));
            return entries;
        };
        entries.extend(
            text_of(&before).map(|text| {
                Entry::text("before", text).beside("JUBE ran this on the login node; here it starts the job")
            }),
        );
        entries.extend(submission.request.signal());
        entries.push(Entry::text("launcher", "none").beside("the command runs once, as the job script did"));
        let command = self.code(submission.command.trim());
        entries.push(Entry::text("command", text_of(&[command]).unwrap_or_else(|| "true".to_owned())));
        entries.extend(text_of(&after).map(|text| Entry::text("after", text)));
        entries
    }

    fn workdir(&mut self) -> Option<String> {
        let sweep = &self.step.sweep;
        let own = self
            .step
            .element
            .get("work_dir")
            .map(|folder| files::joined(&holes::hole(parameter::HOME), &sweep.marked(folder), sweep));
        let asked = self.step.submission.as_ref().and_then(|submission| submission.request.workdir.as_ref());
        let base = own.clone().unwrap_or_else(|| holes::hole("jube_wp_abspath"));
        asked.map(|folder| files::joined(&base, folder, sweep)).or(own).map(|folder| self.expanding(&folder))
    }

    /// JUBE shows a job the folder of each that it depends on, under the step's name.
    fn links_to_parents(&self) -> Vec<String> {
        let written = super::element::listed(self.step.element.get("depend").unwrap_or_default());
        let link = |(name, parent)| format!("ln -sfn {{{{ steps.{parent}.dir }}}} {}", crate::render::word(name));
        written.zip(&self.step.parents).map(link).collect()
    }

    /// A `do` or a `prepare`. JUBE starts a shell for each, in the job's folder, and stops if it ends in failure.
    pub(super) fn operation(&mut self, element: &Element, is_last: bool) -> Option<String> {
        static MOVES: LazyLock<Regex> = LazyLock::new(|| units::pattern(r"(?:^|[\s;&|{])(?:cd|pushd)\s"));
        let sweep = &self.step.sweep;
        let text = self.with_our_logs(&sweep.marked(&element.text));
        let text = unindented(text.trim_matches([';', ' ']));
        if element.is_on("shared") {
            self.unconverted(
                &element.place,
                "this `do` runs once for all jobs; give it a step of its own with `once: true`",
            );
            return None;
        }
        if let Some(indirect) = sweep.open_indirection(&element.text) {
            self.unconverted(&element.place, &format!("the name in `{indirect}` is itself computed"));
        }
        if element.get("done_file").is_some() && self.step.submission.is_none() {
            self.unconverted(&element.place, "JUBE waits here for a `done_file`, but a job ends with its command");
        }
        if text.is_empty() {
            return None;
        }
        let moves =
            MOVES.is_match(&text) || sweep.outcomes(&text).iter().take(100).any(|command| MOVES.is_match(command));
        let mut line = self.code(&text);
        let redirections = [("stdout", ">>"), ("stderr", "2>>")].into_iter().filter_map(|(stream, sign)| {
            Some(format!(" {sign}{}", self.path(&sweep.marked(element.get(stream).filter(|file| *file != stream)?))))
        });
        let redirections: String = redirections.collect();
        let folder = element.get("work_dir").map(|folder| self.path(&sweep.marked(folder)));
        if let Some(folder) = &folder {
            line = format!("mkdir -p {folder}; cd {folder}\n{line}");
        }
        // To `set -e`, the failure of `a` in `a && b` is none.
        let is_chain = line.contains("&&") && !text.contains(['\n', '#']) && !line.ends_with('&') && !is_last;
        line += if is_chain { " || exit" } else { "" };
        if !redirections.is_empty() {
            line = if line.contains(['\n', '#']) || line.ends_with('&') {
                format!("{{\n{line}\n}}{redirections}")
            } else {
                format!("{{ {line}; }}{redirections}")
            };
        }
        if (moves || folder.is_some()) && !is_last {
            line = format!("here=$PWD\n{line}\ncd \"$here\"");
        }
        self.if_active(element, line)
    }

    /// `first/stdout` is `first/job.out` here.
    fn with_our_logs(&self, text: &str) -> String {
        let parents = super::element::listed(self.step.element.get("depend").unwrap_or_default());
        let pairs =
            parents.flat_map(|parent| [("stdout", "job.out"), ("stderr", "job.err")].map(|names| (parent, names)));
        pairs.fold(text.to_owned(), |text, (parent, (theirs, ours))| {
            holes::replace(&text, &format!("{parent}/{theirs}"), &format!("{parent}/{ours}"))
        })
    }

    pub(super) fn if_active(&mut self, element: &Element, line: String) -> Option<String> {
        match element.get("active").map_or(Condition::Always, |active| self.condition(active, &element.place)) {
            Condition::Always => Some(line),
            Condition::Never => None,
            Condition::When(condition) => Some(format!("{{% if {condition} %}}{line}{{% endif %}}")),
        }
    }
}

/// Without the indentation of the XML around it, unless a quotation or here-document may span lines.
fn unindented(text: &str) -> String {
    let may_span =
        |line: &str| line.contains("<<") || ['"', '\''].iter().any(|quote| line.matches(*quote).count() % 2 == 1);
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let common = if text.lines().any(may_span) { 0 } else { common };
    text.lines().map(|line| &line[common.min(indent(line))..]).collect::<Vec<_>>().join("\n")
}

fn text_of(lines: &[String]) -> Option<String> {
    let text = lines.join("\n");
    if text.contains('\n') { Some(text + "\n") } else { Some(text).filter(|text| !text.trim().is_empty()) }
}
