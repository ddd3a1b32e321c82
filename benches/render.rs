//! Rendering 10,000 jobs, beside `cp -r` of the result.

mod measure;

use measure::{JOBGEN, medians, peak_megabytes, seconds};

const JOB: &str = r#"
platform: slurm
resources: {nodes: {from: 1, to: 10}, time: 10m}
params:
  batch: [16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192]
  seed: {from: 0, to: 99}
  per_node: "{{ batch // nodes }}"
command: ./train --batch {{ batch }} --per-node {{ per_node }} --seed {{ seed }}
"#;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let dir = folder.path();
    std::fs::write(dir.join("jobgen.yaml"), JOB).unwrap();
    let [render, copy] = medians(5, |round| {
        let (run, copy) = (format!("run{round}"), format!("copy{round}"));
        let timed = |words: &[&str]| {
            // Otherwise each command would pay for writing back the one before.
            seconds(dir, &["sync"]);
            seconds(dir, words)
        };
        [timed(&[JOBGEN, "render", "--out", &run]), timed(&["cp", "-r", &run, &copy])]
    });
    let memory = peak_megabytes(dir, &[JOBGEN, "render"]);
    println!("render 10,000 jobs: {render:.2} s, {memory:.0} MB; cp -r: {copy:.2} s; ratio {:.2}", render / copy);
}
