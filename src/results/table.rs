//! Rows as aligned text, Markdown or CSV.

use std::io::{self, Write};

use indexmap::IndexSet;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::Row;
use crate::input::{value, words};

pub(crate) struct Table<'a> {
    pub(crate) rows: &'a [Row],
    /// Each column's key and heading.
    pub(crate) columns: Vec<(String, String)>,
}

/// The keys of all rows, in order of appearance.
pub(crate) fn keys(rows: &[Row]) -> Vec<String> {
    rows.iter().flat_map(Row::keys).collect::<IndexSet<_>>().into_iter().cloned().collect()
}

pub(crate) fn varies(rows: &[Row], key: &str) -> bool {
    rows.iter().any(|row| row.get(key) != rows[0].get(key))
}

pub(crate) fn is_empty(rows: &[Row], key: &str) -> bool {
    rows.iter().all(|row| row.get(key).is_none_or(Value::is_null))
}

impl<'a> Table<'a> {
    pub(crate) fn new<S: AsRef<str>>(rows: &'a [Row], keys: impl IntoIterator<Item = S>) -> Self {
        Self { rows, columns: keys.into_iter().map(|key| (key.as_ref().to_owned(), key.as_ref().to_owned())).collect() }
    }

    fn lines(&self, show: impl Fn(&Value) -> String) -> impl Iterator<Item = Vec<String>> {
        let headings = self.columns.iter().map(|(_, heading)| show(&heading.as_str().into())).collect();
        let cells =
            move |row: &Row| self.columns.iter().map(|(key, _)| show(row.get(key).unwrap_or(&Value::Null))).collect();
        std::iter::once(headings).chain(self.rows.iter().map(cells))
    }

    fn is_numeric(&self, key: &str) -> bool {
        let is_number = |cell: &Value| cell.is_null() || value::number(&value::json_text(cell)).is_some();
        !is_empty(self.rows, key) && self.rows.iter().filter_map(|row| row.get(key)).all(is_number)
    }

    pub(crate) fn write_text(&self, output: &mut dyn Write) -> io::Result<()> {
        let lines: Vec<Vec<String>> =
            self.lines(|cell| if cell.is_null() { "-".to_owned() } else { words::one_line(&text(cell)) }).collect();
        let width = |column: usize| lines.iter().map(|line| line[column].width()).max().unwrap_or(0);
        let layout: Vec<(usize, bool)> =
            self.columns.iter().enumerate().map(|(index, (key, _))| (width(index), self.is_numeric(key))).collect();
        for line in &lines {
            let padded = line.iter().zip(&layout).map(|(cell, (width, is_numeric))| {
                let padding = " ".repeat(width - cell.width());
                if *is_numeric { padding + cell } else { format!("{cell}{padding}") }
            });
            writeln!(output, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }

    pub(crate) fn write_markdown(&self, output: &mut dyn Write) -> io::Result<()> {
        let escape =
            |c: char| ["\\"; 1].into_iter().filter(move |_| "\\|*`<[&".contains(c)).flat_map(str::chars).chain([c]);
        for (index, line) in
            self.lines(|cell| words::one_line(&text(cell)).chars().flat_map(escape).collect()).enumerate()
        {
            writeln!(output, "| {} |", line.join(" | "))?;
            if index == 0 {
                let rules: Vec<&str> =
                    self.columns.iter().map(|(key, _)| if self.is_numeric(key) { "--:" } else { "---" }).collect();
                writeln!(output, "| {} |", rules.join(" | "))?;
            }
        }
        Ok(())
    }

    pub(crate) fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        // A spreadsheet would run text that starts like a formula; the apostrophe keeps it text.
        let harmless = |cell: &Value| match text(cell) {
            text if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && value::number(&text).is_none() => {
                format!("'{text}")
            }
            text => text,
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        self.lines(harmless).try_for_each(|line| writer.write_record(line))?;
        output.write_all(&writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

fn text(cell: &Value) -> String {
    match cell {
        Value::Array(items) => items.iter().map(value::json_text).collect::<Vec<_>>().join(" "),
        other => value::json_text(other),
    }
}
