//! Packs on real Slurm, beside a loop of `srun`, GNU parallel and `HyperQueue`. It starts a test
//! cluster, so it needs root.

mod measure;

use std::fs;
use std::path::Path;

use measure::{JOBGEN, medians, seconds};

const CLUSTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/test-cluster");
const SLOTS: usize = 8;
const STEP: &str = "srun --exact -n1 --mem=1";

/// Runs the commands in the file `tasks` on as many cores as its argument says.
const HYPERQUEUE: &str = "
import sys
from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig
with LocalCluster() as cluster:
    cluster.start_worker(WorkerConfig(cores=int(sys.argv[1])))
    client, job = cluster.client(), Job()
    for line in open('tasks'):
        job.program(['bash', '-c', line], stdout=None, stderr=None)
    client.wait_for_jobs([client.submit(job)])
";

fn main() {
    if !rustix::process::geteuid().is_root() {
        return println!("packing: not measured, as the test cluster needs root");
    }
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let dir = folder.path();
    let venv = Path::new(&std::env::var("HOME").unwrap()).join(".cache/jobgen-peers/hyperqueue");
    let python = venv.join("bin/python").display().to_string();
    if !venv.exists() {
        seconds(dir, &["python3", "-m", "venv", venv.to_str().unwrap()]);
        seconds(dir, &[&python, "-m", "pip", "install", "-q", "hyperqueue"]);
    }
    fs::write(dir.join("hq.py"), HYPERQUEUE).unwrap();
    seconds(dir, &["env", "ACCOUNTING=1", CLUSTER, "up", "cluster"]);
    let measured = std::panic::catch_unwind(|| compare(dir, &python));
    seconds(dir, &[CLUSTER, "down", "cluster"]);
    measured.unwrap();
}

fn compare(dir: &Path, python: &str) {
    let peers = [
        (
            "`srun --exact` under `xargs`, which starts one when a slot is free",
            format!("xargs -d '\\n' -n1 -P{SLOTS} {STEP} bash -c <tasks"),
        ),
        (
            "GNU parallel",
            format!("parallel --will-cite -j{SLOTS} <tasks"),
        ),
        // Its worker finds the server by the host's name, and those of the test nodes do not resolve.
        (
            "HyperQueue",
            format!("unshare --uts sh -c 'hostname localhost && {python} hq.py {SLOTS}'"),
        ),
    ];
    // Each whole number of seconds from 5 to 15 comes as often as the others.
    let naps = (0..88).map(|job| 5 + job * 7 % 11).collect::<Vec<_>>();
    let busy = |span: f64| 100.0 * naps.iter().sum::<usize>() as f64 / (span * SLOTS as f64);
    compare_starts(dir, &peers);

    println!("\n| Runner | Slots busy |\n|---|---|");
    let napping = "params: {nap: {from: 0, to: 87}}\ncommand: sleep {{ 5 + nap * 7 % 11 }}";
    println!("| A pack | {:.0}% |", busy(pack(dir, "naps", napping).0));
    let lines = naps.iter().map(|nap| format!("sleep {nap}\n"));
    fs::write(dir.join("tasks"), lines.collect::<Vec<_>>().concat()).unwrap();
    for (name, runner) in &peers {
        println!("| {name} | {:.0}% |", busy(in_allocation(dir, runner)));
    }
}

/// The runners take turns, since the machine's speed drifts.
fn compare_starts(dir: &Path, peers: &[(&str, String); 3]) {
    // Sites allow about 100 at once. Those that find no free slot wait and ask again.
    let in_background = format!("for _ in {{1..100}}; do {STEP} bash -c true & done; wait");
    let srun_loop = format!("for _ in {{1..5}}; do {in_background}; done");
    fs::write(dir.join("tasks"), "true\n".repeat(1000)).unwrap();
    let [plain, steps, hooked, looped, by_peer @ ..] = medians::<7>(3, |round| {
        let (plain, steps) = pack(
            dir,
            &format!("plain{round}"),
            "repeat: 10000\ncommand: 'true'",
        );
        let looped = 500.0 / in_allocation(dir, &srun_loop);
        let [xargs, parallel, hyperqueue] = peers
            .each_ref()
            .map(|(_, runner)| 1000.0 / in_allocation(dir, runner));
        let with_hook = "repeat: 2000\nbefore: 'true'\ncommand: 'true'";
        let hooked = 2000.0 / pack(dir, &format!("hooked{round}"), with_hook).0;
        [
            1e4 / plain,
            steps,
            hooked,
            looped,
            xargs,
            parallel,
            hyperqueue,
        ]
    });
    let many = format!("A pack, with 10,000 jobs in 1 allocation and {steps} step");
    let own = [
        (many.as_str(), plain),
        ("A pack whose jobs have a `before` hook", hooked),
        ("A loop of `srun --exact … &`, then `wait`", looped),
    ];
    let others = peers.iter().map(|(name, _)| *name).zip(by_peer);
    println!("| Runner | Starts a second | Times the loop |\n|---|---|---|");
    for (name, rate) in own.into_iter().chain(others) {
        println!("| {name} | {rate:.0} | {:.1} |", rate / looped);
    }
}

/// Inside the cluster's namespace, where Slurm's programs are the real ones and no wrappers.
fn on_cluster(dir: &Path, script: &str) -> String {
    let script = format!("export SLURM_CONF=$PWD/cluster/slurm.conf; {{ {script}; }} >answer");
    seconds(
        dir,
        &[
            "env",
            "cluster/bin/in-cluster",
            "bash",
            "-ec",
            &script,
            JOBGEN,
        ],
    );
    fs::read_to_string(dir.join("answer"))
        .unwrap()
        .trim()
        .to_owned()
}

/// The seconds that the command takes in an allocation like the pack's.
fn in_allocation(dir: &Path, command: &str) -> f64 {
    let script =
        format!("#!/bin/bash\nset -e; date +%s.%N >times\n{command}\ndate +%s.%N >>times\n");
    fs::write(dir.join("peer.sh"), script).unwrap();
    span(&on_cluster(
        dir,
        &format!("sbatch -Q --wait -N1 -n{SLOTS} peer.sh; cat times"),
    ))
}

/// The seconds of the pack's whole script, and its steps. It fails unless one allocation ran all.
fn pack(dir: &Path, name: &str, job: &str) -> (f64, f64) {
    let pack = format!("pack: {{nodes: 1, time: 1h, cpus_per_node: {SLOTS}}}");
    fs::write(
        dir.join("jobgen.yaml"),
        format!("platform: slurm\nresources: {{time: 1m}}\n{pack}\n{job}"),
    )
    .unwrap();
    let times = on_cluster(
        dir,
        &format!(
            r#""$0" render --out {name} >&2; sync; "$0" submit {name}
            while [[ $(squeue -h) ]]; do sleep 2; done; "$0" wait {name}
            cd {name}/allocations/*; [[ ! -e started.2 ]]; grep -oP '^(start|end)=\K.*' done.1"#
        ),
    );
    let id = format!("$(head -n1 {name}/allocations/*/started.1 | cut -d' ' -f1)");
    let steps = on_cluster(
        dir,
        &format!(r"sacct -nP -o JobID -j {id} | grep -c '\.[0-9]'"),
    );
    (span(&times), steps.parse().unwrap())
}

fn span(times: &str) -> f64 {
    let (start, end) = times.split_once('\n').unwrap();
    end.parse::<f64>().unwrap() - start.parse::<f64>().unwrap()
}
