//! Remembers which of the user's files went into a run, to tell when one has been edited since.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::model::layout;

/// Each costs a look at the file system at every submit.
const MOST_PATHS: usize = 1000;

#[derive(Default)]
pub(super) struct Sources {
    seen: HashSet<PathBuf>,
    modified: BTreeMap<String, Timestamp>,
}

impl Sources {
    /// A file, or the files in a folder.
    pub(super) fn add(&mut self, path: &Path) {
        if self.seen.len() >= MOST_PATHS || path.ends_with(layout::RUNS) || !self.seen.insert(path.to_owned()) {
            return;
        }
        match path.read_dir() {
            Ok(entries) => entries.flatten().take(MOST_PATHS).for_each(|entry| self.add(&entry.path())),
            Err(_) => self.modified.extend(path.to_str().map(str::to_owned).zip(modified(path))),
        }
    }

    /// The content of [`layout::SOURCES`], if there is anything to remember.
    pub(super) fn to_json(&self) -> Option<Vec<u8>> {
        serde_json::to_vec_pretty(&self.modified).ok().filter(|_| !self.modified.is_empty())
    }
}

/// Those that are still there, and have been written since the render.
pub(super) fn changed(run_dir: &Path) -> Vec<PathBuf> {
    let json = fs::read(run_dir.join(layout::SOURCES)).unwrap_or_default();
    let rendered: BTreeMap<PathBuf, Timestamp> = serde_json::from_slice(&json).unwrap_or_default();
    let has_changed = |(path, then): &(PathBuf, Timestamp)| modified(path).is_some_and(|now| now != *then);
    rendered.into_iter().filter(has_changed).map(|(path, _)| path).collect()
}

fn modified(path: &Path) -> Option<Timestamp> {
    path.metadata().and_then(|facts| facts.modified()).ok()?.try_into().ok()
}
