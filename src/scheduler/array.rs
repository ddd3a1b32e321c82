//! Jobs with the same directives as one array. Its folder holds a link for each index, to a job's
//! folder, so that the scheduler writes each job's logs where a single submission would.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::allocation::Allocation;
use crate::error::{OnFile, Result};
use crate::input::words;
use crate::model::{JobId, layout};
use crate::store::Stored;

pub(super) const DISPATCHER: &str = "array.sh";

/// How one scheduler spells an array.
pub(super) struct Spelling {
    pub(super) directives: Vec<String>,
    /// Bash words for the folder of the running element, and for its id.
    pub(super) folder: &'static str,
    pub(super) id: &'static str,
    /// The variable that names the folder from which a job was submitted.
    pub(super) origin: &'static str,
}

impl Allocation<'_> {
    /// The folder from which the allocation is submitted, and the script in it.
    pub(super) fn script(&self, run: &Stored) -> (PathBuf, &'static str) {
        match self.array {
            Some(_) => (dir(&run.dir, self.number), DISPATCHER),
            None if self.pack.is_some() => (
                layout::allocation_dir(&run.dir, self.number),
                layout::JOB_SCRIPT,
            ),
            None => (run.job_dir(self.jobs[0].id), layout::JOB_SCRIPT),
        }
    }

    pub(super) fn indices(&self) -> &[usize] {
        self.array.as_ref().map_or(&[], |(_, indices)| indices)
    }

    /// The array's indices as a scheduler takes them, such as `0-4,7`.
    pub(super) fn index_ranges(&self) -> String {
        let ranges = self.indices().chunk_by(|a, b| a + 1 == *b);
        let mut ranges = ranges.map(|range| match range {
            [first, .., last] => format!("{first}-{last}"),
            _ => range[0].to_string(),
        });
        ranges.join(",")
    }

    /// What follows the indices to throttle the array, such as `%4`.
    pub(super) fn throttle_suffix(&self) -> String {
        self.throttle
            .map(|most| format!("%{most}"))
            .unwrap_or_default()
    }

    pub(super) fn dispatcher(&self, run: &Stored, prefix: &str, spelling: &Spelling) -> String {
        let (directives, folder) = (&spelling.directives, spelling.folder);
        let (id, origin) = (spelling.id, spelling.origin);
        let shared = self.array.iter().flat_map(|(header, _)| &header.lines);
        let lines = directives.iter().chain(shared);
        let header = lines.map(|line| format!("{prefix} {line}\n")).join("");
        let jobs = words::job_list(&self.jobs.iter().map(|job| job.id).collect::<Vec<_>>());
        let (manifest, rendered) = (layout::MANIFEST, run.manifest.created);
        format!(
            "#!/bin/bash\n{header}\n\
             # An array of {jobs}. Each index in this folder is a link to the folder of its job.\n\
             jobgen_link={folder}\n\
             cd \"${{jobgen_link%/*}}/$(readlink \"$jobgen_link\")\" || exit\n\
             [[ $(<../../{manifest}) == *{rendered}* ]] || exit \
             # a later run has taken the place of ours\n\
             export JOBGEN_ARRAY_ID=\"{id}\" {origin}=$PWD\n\
             exec bash job.sh\n"
        )
    }

    /// Writes the array's folder, and sends it to a remote host.
    pub(crate) fn write_array(&self, run: &Stored, dispatcher: &str) -> Result<()> {
        let dir = dir(&run.dir, self.number);
        fs::create_dir_all(&dir).on_file("create", &dir)?;
        for (job, index) in self.jobs.iter().zip(self.indices()) {
            let target = layout::job_dir(Path::new("../.."), job.id);
            symlink(target, dir.join(index.to_string())).on_file("write in", &dir)?;
        }
        fs::write(dir.join(DISPATCHER), dispatcher).on_file("write in", &dir)?;
        run.upload_folder(&dir)
    }

    /// Removes the folder of an array that was not queued, since its links use up inodes.
    pub(crate) fn discard_array(&self, run: &Stored) {
        _ = fs::remove_dir_all(dir(&run.dir, self.number));
    }
}

fn dir(run_dir: &Path, number: u64) -> PathBuf {
    run_dir.join(format!("{}/{number}", layout::ARRAYS))
}

/// The number of the array whose folder `path` is.
pub(super) fn number_of(home: &Path, path: &Path) -> Option<u64> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    (dir(home, number) == path).then_some(number)
}

/// The job to whose folder this index of an array links.
pub(super) fn job_at(run: &Stored, number: u64, index: usize) -> Option<JobId> {
    let target = fs::read_link(dir(&run.dir, number).join(index.to_string())).ok()?;
    target.file_name()?.to_str()?.parse().ok()
}
