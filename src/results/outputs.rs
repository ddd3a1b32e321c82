//! `--to`: copies of the files that a job's `outputs` name.

use std::fs;
use std::path::Path;

use crate::error::{OnFile, Result};
use crate::load::paths;

/// Copies `file` into `folder`, under its path from `workdir` if it lies there.
pub(super) fn gather(file: &Path, workdir: &Path, folder: &Path) -> Result<()> {
    let inside = file.strip_prefix(workdir).ok().filter(|path| paths::stays_inside(path));
    copy(file, &folder.join(inside.or(file.file_name().map(Path::new)).unwrap_or(Path::new("output"))))
}

fn copy(source: &Path, target: &Path) -> Result<()> {
    if source.is_dir() {
        let entries = source.read_dir().on_file("read", source)?.flatten();
        // Neither a link to a folder nor the target itself is entered, or the copying might never end.
        let mut entries = entries
            .filter(|entry| !(entry.path().is_symlink() && entry.path().is_dir() || target.starts_with(entry.path())));
        return entries.try_for_each(|entry| copy(&entry.path(), &target.join(entry.file_name())));
    }
    if target.canonicalize().is_ok_and(|target| source.canonicalize().is_ok_and(|source| source == target)) {
        return Ok(());
    }
    target.parent().map_or(Ok(()), fs::create_dir_all).on_file("create", target)?;
    // An earlier copy may be read-only.
    _ = fs::remove_file(target);
    fs::copy(source, target).map(drop).on_file("copy", source)
}
