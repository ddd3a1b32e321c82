//! What an import has to tell, and where in the imported files it is.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::holes;
use crate::error::{Error, Excerpt};
use crate::input::{Origin, Source};

const MOST_WARNINGS: usize = 200;

#[derive(Clone)]
pub(super) enum Place {
    Span(Arc<Source>, Range<usize>),
    Yaml(Origin),
}

impl Place {
    pub(super) fn excerpt(&self) -> Excerpt {
        match self {
            Self::Span(source, span) if holes::has_any(&source.text) => {
                Source::new(&source.name, &holes::shown(&source.text)).excerpt(span.clone())
            }
            Self::Span(source, span) => source.excerpt(span.clone()),
            Self::Yaml(origin) => origin.excerpt(),
        }
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Error {
        Error::input(holes::shown(&message.into())).at(Some(self.excerpt()))
    }

    /// `bench.xml:12`
    fn file_and_line(&self) -> String {
        let Excerpt { file, text, span } = self.excerpt();
        format!("{}:{}", file.rsplit('/').next().unwrap_or(&file), text[..span.start].matches('\n').count() + 1)
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    /// Steps share their sets, so the same thing is found again and again.
    warnings: IndexMap<String, Error>,
    unconverted: usize,
}

impl Findings {
    pub(crate) fn warnings(&self) -> impl Iterator<Item = &Error> {
        self.warnings.values()
    }

    pub(crate) fn unconverted_count(&self) -> usize {
        self.unconverted
    }

    /// Placing a warning in a YAML file is slow, so `complete` runs only for a new message.
    pub(super) fn warn_with(&mut self, message: String, complete: impl FnOnce(String) -> Error) {
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains_key(&message) {
            self.warnings.insert(message.clone(), complete(message));
        }
    }

    pub(super) fn warn(&mut self, warning: Error) {
        self.warn_with(warning.message().to_owned(), |_| warning);
    }

    /// Lists something that the job file lacks, and returns the comment that marks it there.
    pub(super) fn unconverted(&mut self, place: &Place, problem: &str) -> String {
        let problem = holes::shown(problem);
        if self.unconverted >= MOST_WARNINGS {
            return format!("TODO {problem}");
        }
        let mark = format!("TODO {}: {problem}", place.file_and_line());
        if self.warnings.insert(mark.clone(), place.error(format!("not converted: {problem}"))).is_none() {
            self.unconverted += 1;
        }
        mark
    }
}
