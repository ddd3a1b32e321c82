//! Streams a file past patterns, or a JSON path. A log is read as bytes, since programs print what they like.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use regex::bytes::{Captures, Regex};
use serde_json::Value;

use super::reduce::Reducer;
use crate::error::{Error, OnFile, Result};
use crate::input::printed::Capture;
use crate::model::{FLOAT_GROUP, INT_GROUP, WORD_GROUP};

/// Past any byte-order mark.
fn open(path: &Path) -> io::Result<BufReader<File>> {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    if reader.fill_buf()?.starts_with(MARK) {
        reader.consume(MARK.len());
    }
    Ok(reader)
}

/// Reads the file once for all `searches`. A carriage return ends a line too, as in a progress bar.
pub(super) fn scan(path: &Path, searches: &mut [(&Regex, &mut Reducer)]) -> io::Result<()> {
    const LONGEST_LINE: u64 = 16 << 20;
    let mut reader = open(path)?;
    let mut buffer = Vec::new();
    while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut buffer)? > 0 {
        let text = buffer.strip_suffix(b"\n").unwrap_or(&buffer);
        for line in text.strip_suffix(b"\r").unwrap_or(text).split(|byte| *byte == b'\r') {
            for (pattern, reducer) in searches.iter_mut().filter(|(pattern, _)| pattern.is_match(line)) {
                pattern.captures_iter(line).for_each(|found| add_match(pattern, line, &found, reducer));
            }
        }
        buffer.clear();
    }
    Ok(())
}

fn add_match(pattern: &Regex, line: &[u8], found: &Captures<'_>, reducer: &mut Reducer) {
    for group in [FLOAT_GROUP, INT_GROUP] {
        if let Some(number) = found.name(group) {
            let (whole, span) = (found.get_match().range(), number.range());
            let capture = Capture { pattern, group, line, whole, span, is_int: group == INT_GROUP };
            return reducer.add_number(capture.number().map(String::from_utf8_lossy).as_deref());
        }
    }
    let group = found.name(WORD_GROUP).or_else(|| found.iter().skip(1).flatten().next());
    reducer.add_text(&String::from_utf8_lossy(group.unwrap_or(found.get_match()).as_bytes()));
}

/// The file holds one document, or one on each line.
pub(super) fn scan_json(file: &Path, name: &str, path: &str, reducer: &mut Reducer) -> Result<()> {
    let reader = open(file).on_file("read", Path::new(name))?;
    for document in serde_json::Deserializer::from_reader(reader).into_iter::<Value>() {
        let document = document.map_err(|cause| Error::input(format!("`{name}` is not valid JSON: {cause}")))?;
        match follow(&document, path) {
            Some(Value::Array(items)) => items.iter().for_each(|item| reducer.add(item.clone())),
            Some(found) => reducer.add(found.clone()),
            None => {}
        }
    }
    Ok(())
}

/// `a.b[0].c`, or a JSON pointer.
fn follow<'a>(document: &'a Value, path: &str) -> Option<&'a Value> {
    if path.starts_with('/') {
        return document.pointer(path);
    }
    let mut steps = path.trim_start_matches('$').split(['.', '[', ']']).filter(|step| !step.is_empty());
    document.get(path).or_else(|| {
        steps.try_fold(document, |inner, step| inner.get(step).or_else(|| inner.get(step.parse::<usize>().ok()?)))
    })
}
