//! `--to`: copies of the files that a job's `outputs` name.

use std::fs;
use std::path::Path;

use crate::error::{OnFile, Result};
use crate::load::paths;
use crate::model::JobId;

/// Copies `file` into the job's folder in `target`, under its path from `workdir` if it lies there.
pub(super) fn gather(file: &Path, workdir: &Path, target: &Path, job: JobId) -> Result<()> {
    // A glob such as `*` may match what has been gathered.
    if is_same(file, target) {
        return Ok(());
    }
    let inside = file.strip_prefix(workdir).ok().filter(|path| paths::stays_inside(path));
    let name = inside.or(file.file_name().map(Path::new)).unwrap_or(Path::new("output"));
    copy(file, &target.join(job.to_string()).join(name))
}

fn copy(source: &Path, target: &Path) -> Result<()> {
    if source.is_dir() {
        return copy_folder(source, target);
    }
    // A link that leads nowhere has nothing to copy, and a pipe would never end.
    if !source.is_file() || is_same(source, target) {
        return Ok(());
    }
    target.parent().map_or(Ok(()), fs::create_dir_all).on_file("create", target)?;
    // An earlier copy may be read-only.
    _ = fs::remove_file(target);
    fs::copy(source, target).map(drop).on_file("copy", source)
}

fn copy_folder(source: &Path, target: &Path) -> Result<()> {
    let real_target = fs::create_dir_all(target).and_then(|()| target.canonicalize()).on_file("create", target)?;
    for entry in source.canonicalize().and_then(fs::read_dir).on_file("read", source)?.flatten() {
        let path = entry.path();
        // Neither a link to a folder nor the target itself is entered, or the copying might never end.
        if !(path.is_symlink() && path.is_dir() || real_target.starts_with(&path)) {
            copy(&path, &target.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
