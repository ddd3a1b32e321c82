//! A user's variable reaches the job whatever its name, also if jobgen's scripts use that name too.

use std::collections::BTreeSet;
use std::fs;

use itertools::Itertools;
use regex::Regex;

use crate::site::{Scheduler, Site};

/// Every lower-case name that a script of jobgen may assign, short of its own prefix.
fn names_in_scripts() -> BTreeSet<String> {
    let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    let files = ["templates/**/*.sh", "templates/*.tera", "src/**/*.sh"]
        .into_iter()
        .flat_map(|pattern| glob::glob(&format!("{root}/{pattern}")).unwrap());
    let used = Regex::new(r"\$\{?[#!]?([a-z]\w*)|\b([a-z]\w*)\+?=").unwrap();
    let mut names = BTreeSet::new();
    for file in files {
        let text = fs::read_to_string(file.unwrap()).unwrap();
        names.extend(
            used.captures_iter(&text)
                .map(|it| it.extract::<1>().1[0].to_owned()),
        );
    }
    names.retain(|name| !name.starts_with("jobgen"));
    assert!(names.contains("job") && names.contains("nodes"));
    names
}

/// Has the hooks and the command note their variables, and returns those that any of them has lost.
fn lost(scheduler: Scheduler, yaml: &str, is_in_job_file: bool) -> Vec<String> {
    let names = names_in_scripts();
    let places = ["setup", "before", "command", "after", "reset"];
    let mut job = places
        .map(|place| format!("{place}: env >HERE/{place}.env\n"))
        .concat();
    job += "monitors: [mine]
samplers:
  mine:
    command: cd HERE; env >part.$$; mv part.$$ sampler.env; echo 1
    pattern: '(?P<power>1)'
";
    if is_in_job_file {
        let entries = names.iter().map(|name| format!("'{name}': mine"));
        job = format!("{job}env: {{{}}}\n", entries.format(", "));
    }
    let site = Site::new(scheduler, "");
    // On a TPU `project_dir` would be another folder.
    let job = job.replace("HERE", site.dir().to_str().unwrap());
    site.write("jobgen.yaml", job + yaml);
    site.render("").ok();
    let given = names.iter().map(|name| format!("{name}=mine"));
    let given = given.filter(|_| !is_in_job_file).join(" ");
    let jobgen = env!("CARGO_BIN_EXE_jobgen");
    site.bash(&format!("env {given} '{jobgen}' submit")).ok();
    site.wait().ok();
    let mut lost = Vec::new();
    for place in places.into_iter().chain(["sampler"]) {
        let seen = site.await_lines(&format!("{place}.env"), names.len() / 2);
        let is_lost = |name: &&String| !seen.contains(&format!("{name}=mine"));
        lost.extend(
            names
                .iter()
                .filter(is_lost)
                .map(|name| format!("{place}: {name}")),
        );
    }
    lost
}

const RANKS: &str = "resources: {tasks_per_node: 2}\n";
const PACK: &str = "pack: {nodes: 1, time: 20m, cpus_per_node: 2}\n";

#[test]
fn env_reaches_hooks_and_command() {
    let warned = format!("{RANKS}signal: {{before: 1m}}");
    for (scheduler, yaml) in [
        (Scheduler::Direct, RANKS),
        (Scheduler::Direct, &warned),
        (Scheduler::Tpu, RANKS),
    ] {
        assert_eq!(lost(scheduler, yaml, true), [""; 0], "{scheduler:?}");
    }
}

#[test]
fn the_submitters_variables_reach_a_job_on_a_plain_host() {
    assert_eq!(lost(Scheduler::Direct, "", false), [""; 0]);
}

#[test]
#[ignore = "needs real Slurm"]
fn the_submitters_variables_reach_a_job_under_slurm() {
    for yaml in ["repeat: 2", RANKS, PACK, &format!("{PACK}{RANKS}")] {
        assert_eq!(lost(Scheduler::Slurm, yaml, false), [""; 0], "{yaml}");
    }
}
