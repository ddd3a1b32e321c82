//! Compiles and evaluates the templates and expressions in users' files.

use std::fmt::Write;

use tera::{ErrorKind, Tera, Value};

use super::filters::{self, CAPTURED, MARK, UNKNOWN};
use super::tags::{self, Segment};
use super::{Text, expression, words};
use crate::error::{Error, Result};

const MOST_NESTED_TAGS: usize = 32;
/// Tera recurses on each `elif`.
const MOST_OPEN_BRANCHES: usize = 100;

/// The names that a template sees.
pub(crate) type Scope = tera::Context;

pub(crate) struct Engine {
    tera: Tera,
    compiled: usize,
}

#[derive(Clone)]
pub(crate) struct Template {
    pub(crate) source: Text,
    /// Tera's name for it; `None` for plain text.
    handle: Option<String>,
    is_expression: bool,
    /// Each tag as written, with its offset in what Tera compiled.
    tags: Vec<(usize, String)>,
    names: Vec<String>,
    optional: Vec<String>,
}

/// Part of a rendered template.
#[derive(Clone, Debug)]
pub(crate) enum Piece {
    /// What the user's file itself spells.
    Literal(String),
    Value {
        text: String,
        tag: usize,
    },
}

impl Piece {
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Literal(text) | Self::Value { text, .. } => text,
        }
    }
}

/// The text of all `pieces`, without quoting.
pub(crate) fn joined(pieces: &[Piece]) -> String {
    pieces.iter().map(Piece::text).collect()
}

impl Engine {
    pub(crate) fn new() -> Self {
        let mut tera = Tera::new();
        filters::register(&mut tera);
        Self { tera, compiled: 0 }
    }

    pub(crate) fn is_keyword(name: &str) -> bool {
        expression::is_keyword(name)
    }

    /// Text with tags in it.
    pub(crate) fn template(&mut self, source: &Text) -> Result<Template> {
        let segments = tags::split(source)?;
        let mut template = Template::plain(source);
        if !["{{", "{%", "{#"].iter().any(|opener| source.text.contains(opener)) {
            return Ok(template);
        }
        let (mut code, mut nesting) = (String::new(), Nesting::default());
        for segment in segments {
            match segment {
                Segment::Verbatim(text) => code.push_str(text),
                Segment::Brace => code.push_str(r#"{{ "{" }}"#),
                Segment::Tag(tag) => {
                    let number = template.tags.len();
                    template.tags.push((code.len(), tag.whole.to_owned()));
                    let keyword = tag.inner.trim_start().split(|c| !words::is_name_character(c)).next();
                    if !tag.prints() {
                        nesting.follow(keyword, tag.inner).map_err(|message| template.error_at(number, message))?;
                    }
                    if tag.prints() {
                        _ = write!(code, "{} (", tag.open);
                        template.rewrite(tag.inner, &mut code)?;
                        _ = write!(code, ") | printed(tag={number}) {}", tag.close);
                    } else if let Some("if" | "elif" | "for" | "set" | "set_global") = keyword {
                        _ = write!(code, "{} ", tag.open);
                        template.rewrite(tag.inner, &mut code)?;
                        code.push_str(tag.close);
                    } else {
                        code.push_str(tag.whole);
                    }
                }
            }
        }
        self.compile(template, &code)
    }

    /// Like [`Self::template`], but text that is exactly one `{{ … }}` keeps the type of its value.
    pub(crate) fn value(&mut self, source: &Text) -> Result<Template> {
        match tags::split(&source.with(source.text.trim()))?[..] {
            [Segment::Tag(tag)] if tag.prints() => self.capture(source, tag.whole, tag.inner),
            _ => self.template(source),
        }
    }

    /// An expression, which needs no braces.
    pub(crate) fn expression(&mut self, source: &Text) -> Result<Template> {
        let template = self.value(source)?;
        if template.is_expression {
            return Ok(template);
        }
        if !template.tags.is_empty() {
            return Err(template.error_at(0, "names need no braces here").help("write it as in `nodes * 2 > 4`"));
        }
        self.capture(source, source.text.trim(), &source.text)
    }

    fn capture(&mut self, source: &Text, whole: &str, inner: &str) -> Result<Template> {
        let mut template =
            Template { is_expression: true, tags: vec![(0, whole.to_owned())], ..Template::plain(source) };
        let mut code = "{{ (".to_owned();
        template.rewrite(inner, &mut code)?;
        code.push_str(") | capture }}");
        self.compile(template, &code)
    }

    fn compile(&mut self, mut template: Template, code: &str) -> Result<Template> {
        self.compiled += 1;
        let handle = self.compiled.to_string();
        self.tera.add_raw_template(&handle, code).map_err(|cause| template.explain(&cause, None))?;
        let names = self.tera.get_template_variables(&handle).map_err(|cause| template.explain(&cause, None))?;
        template.names = names.into_iter().map(str::to_owned).collect();
        template.names.sort_by_key(|name| (template.source.text.find(name.as_str()), name.clone()));
        template.handle = Some(handle);
        Ok(template)
    }

    /// The rendered text, with the values told from the text around them.
    pub(crate) fn pieces(&self, template: &Template, scope: &Scope) -> Result<Vec<Piece>> {
        let Some(handle) = &template.handle else { return Ok(vec![Piece::Literal(template.source.text.clone())]) };
        let rendered = self.tera.render(handle, scope).map_err(|cause| template.explain(&cause, Some(scope)))?;
        let pieces = rendered.split(MARK).enumerate().map(|(index, part)| match part.split_once(':') {
            Some((tag, text)) if index % 2 == 1 => {
                Piece::Value { text: text.to_owned(), tag: tag.parse().unwrap_or(0) }
            }
            _ => Piece::Literal(part.to_owned()),
        });
        Ok(pieces.collect())
    }

    pub(crate) fn text(&self, template: &Template, scope: &Scope) -> Result<String> {
        Ok(joined(&self.pieces(template, scope)?))
    }

    pub(crate) fn evaluate(&self, template: &Template, scope: &Scope) -> Result<Value> {
        let text = self.text(template, scope)?;
        if !template.is_expression {
            return Ok(text.into());
        }
        CAPTURED.take().filter(|value| !value.is_undefined()).ok_or_else(|| template.error_at(0, "this has no value"))
    }

    pub(crate) fn holds(&self, condition: &Template, scope: &Scope) -> Result<bool> {
        Ok(filters::tested(&self.evaluate(condition, scope)?).is_truthy())
    }
}

/// The number of branches in each open tag.
#[derive(Default)]
struct Nesting(Vec<usize>);

impl Nesting {
    fn follow(&mut self, keyword: Option<&str>, inner: &str) -> Result<(), String> {
        match (keyword, self.0.last_mut()) {
            (Some("if" | "for"), _) => self.0.push(1),
            (Some("elif"), Some(branches)) => *branches += 1,
            (Some("endif" | "endfor"), _) => _ = self.0.pop(),
            // In the text that a block captures, values could no longer be told from code.
            (Some("filter"), _) => return Err("filter each value by itself, as in `{{ model | upper }}`".to_owned()),
            (Some("set" | "set_global"), _) if !inner.contains('=') => {
                return Err("`set` needs a value here, as in `{% set size = 2 * nodes %}`".to_owned());
            }
            _ => {}
        }
        if self.0.len() > MOST_NESTED_TAGS || self.0.iter().sum::<usize>() > MOST_OPEN_BRANCHES {
            return Err(format!("tags are limited to {MOST_NESTED_TAGS} levels and {MOST_OPEN_BRANCHES} branches"));
        }
        Ok(())
    }
}

impl Template {
    fn plain(source: &Text) -> Self {
        let (tags, names, optional) = (Vec::new(), Vec::new(), Vec::new());
        Self { source: source.clone(), handle: None, is_expression: false, tags, names, optional }
    }

    /// The top-level names that it reads.
    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    /// Refuses a name that is not `known`, even in a branch that no job takes.
    pub(crate) fn check_names<S: AsRef<str>>(&self, known: &[S]) -> Result<()> {
        let is_known = |name: &String| self.optional.contains(name) || known.iter().any(|other| other.as_ref() == name);
        let Some(name) = self.names.iter().find(|name| !is_known(name)) else { return Ok(()) };
        let mentions = |tag: &str| tag.split(|c| !words::is_name_character(c)).any(|word| word == name);
        let tag = self.tags.iter().map(|(_, tag)| tag.as_str()).find(|tag| mentions(tag)).unwrap_or_default();
        Err(self.source.origin.error_in(tag, name, format!("unknown name `{name}`")).help(words::suggest(name, known)))
    }

    /// The tag as the user wrote it.
    pub(crate) fn tag(&self, number: usize) -> &str {
        self.tags.get(number).map_or("", |(_, tag)| tag)
    }

    pub(crate) fn error_at(&self, number: usize, message: impl Into<String>) -> Error {
        self.source.origin.error_in("", self.tag(number), message)
    }

    fn rewrite(&mut self, inner: &str, code: &mut String) -> Result<()> {
        expression::rewrite(inner, code, &mut self.optional).map_err(|message| self.source.error(message))
    }

    fn explain(&self, cause: &tera::Error, scope: Option<&Scope>) -> Error {
        let (ErrorKind::SyntaxError(report) | ErrorKind::RenderingError(report)) = cause.kind() else {
            // An unknown filter, test or function comes as a finished report, of which only the title is of use.
            let text = cause.to_string();
            let title = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            return self.source.origin.error_in("", title.split('`').nth(1).unwrap_or(self.tag(0)), lowercased(title));
        };
        let number = self.tags.partition_point(|(start, _)| *start <= report.span().range.start).saturating_sub(1);
        if let Some((_, path)) = report.message().split_once(UNKNOWN) {
            let (parent, name) = path.rsplit_once('.').unwrap_or(("", path));
            let error = self.source.origin.error_in(self.tag(number), name, format!("unknown name `{path}`"));
            return match scope.and_then(|scope| keys_at(scope, parent)) {
                Some(keys) => error.help(words::suggest(name, keys)),
                None => error,
            };
        }
        let error = self.error_at(number, lowercased(report.message()));
        let has_foreign_operator = [" = ", "&&", "||", "! "].iter().any(|operator| self.tag(number).contains(operator));
        match cause.kind() {
            ErrorKind::SyntaxError(_) if !self.is_expression => error.help(tags::RAW_HELP),
            ErrorKind::SyntaxError(_) if has_foreign_operator => {
                error.help("compare with `==`, and combine with `and`, `or` and `not`")
            }
            _ => error,
        }
    }
}

fn keys_at(scope: &Scope, path: &str) -> Option<Vec<String>> {
    let parent = match path.split_once('.') {
        Some((root, rest)) => scope.get(root)?.get_from_path(rest)?,
        None => scope.get(path)?,
    };
    Some(parent.as_map()?.keys().map(ToString::to_string).collect())
}

fn lowercased(message: &str) -> String {
    let mut characters = message.trim_end_matches('.').chars();
    characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect()
}
