//! jobgen beside JUBE, Maestro, row and the file system's floor, on one sweep of three parameters and a derived one.
//! It takes about ten minutes, most of it the peers'. `cargo bench --bench peers -- alone` leaves them out.

#[path = "../measure/mod.rs"]
mod measure;

mod floor;
mod others;
mod ours;

use std::path::Path;

use measure::{JOBGEN, medians, peak_megabytes, seconds};
use others::Peers;

const ROUNDS: usize = 5;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let dir = folder.path();
    let peers = (!std::env::args().any(|word| word == "alone")).then(|| Peers::install(dir));
    println!("| Work | jobgen | Beside | Ratio |\n|---|---|---|---|");
    rendering(dir, peers.as_ref());
    reading(dir, peers.as_ref());
    println!(
        "\n| Command | 10,000 jobs | 100,000 jobs | Growth | File operations for each job |\n|---|---|---|---|---|"
    );
    growth(dir);
}

fn compare(work: &str, ours: f64, peer: &str, theirs: Option<f64>) {
    match theirs {
        Some(theirs) if theirs > ours => {
            println!("| {work} | {} | {peer}: {} | {:.1} times faster |", time(ours), time(theirs), theirs / ours);
        }
        Some(theirs) => {
            println!("| {work} | {} | {peer}: {} | {:.2} times as long |", time(ours), time(theirs), ours / theirs);
        }
        None => println!("| {work} | {} | {peer}: not measured | |", time(ours)),
    }
}

fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.0} ms", seconds * 1000.0) } else { format!("{seconds:.2} s") }
}

/// Otherwise each command would pay for writing back the one before.
fn settled(dir: &Path, words: &[&str]) -> f64 {
    seconds(dir, &["sync"]);
    seconds(dir, words)
}

fn rendering(dir: &Path, peers: Option<&Peers>) {
    let render = |size, out: &str| settled(dir, &[JOBGEN, "render", "-f", &ours::job_file(dir, size), "--out", out]);
    let [small] = medians(ROUNDS, |round| [render(100, &format!("small{round}"))]);
    compare("Render 100", small, "JUBE", peers.map(|peers| peers.jube_run(dir)));

    let [large, floor] = medians(ROUNDS, |round| {
        let run = format!("large{round}");
        [render(10_000, &run), floor::write_again(&dir.join(run), &dir.join(format!("floor{round}")))]
    });
    compare("Render 10,000", large, "Writing the same files", Some(floor));
    let maestro = peers.map(|peers| peers.maestro(dir));
    compare("Render 10,000", large, "Maestro", maestro.map(|(seconds, _)| seconds));
    if let Some((_, theirs)) = maestro {
        let memory = peak_megabytes(dir, &[JOBGEN, "render", "-f", &ours::job_file(dir, 10_000), "--out", "peak-run"]);
        println!("| Memory for that | {memory:.0} MB | Maestro: {theirs:.0} MB | |");
    }
}

fn reading(dir: &Path, peers: Option<&Peers>) {
    let (file, run) = (ours::job_file(dir, 10_000), ours::finished_run(dir, 10_000));
    let in_turns = |own: &[&str], other: Option<(&Path, &[&str])>| {
        let [own, theirs] =
            medians(ROUNDS, |_| [seconds(dir, own), other.map_or(0.0, |(dir, words)| seconds(dir, words))]);
        (own, other.map(|_| theirs))
    };
    let [open, done] = [false, true].map(|is_done| peers.map(|peers| (peers.row_project(dir, is_done), &*peers.row)));
    let dry_run = open.as_ref().map(|(dir, row)| (dir.as_path(), [row, "submit", "--dry-run"]));
    let (plan, theirs) =
        in_turns(&[JOBGEN, "plan", "-f", &file], dry_run.as_ref().map(|(dir, words)| (*dir, &words[..])));
    compare("Plan 10,000", plan, "row's dry run", theirs);
    let show = done.as_ref().map(|(dir, row)| (dir.as_path(), [row, "show", "status"]));
    let (status, theirs) = in_turns(&[JOBGEN, "status", &run], show.as_ref().map(|(dir, words)| (*dir, &words[..])));
    compare("Status of 10,000 settled", status, "row", theirs);
    if let Some((project, words)) = &show {
        let [own, theirs] = [peak_megabytes(dir, &[JOBGEN, "status", &run]), peak_megabytes(project, words)];
        println!("| Memory for that | {own:.0} MB | row: {theirs:.0} MB | |");
    }
    let jube = peers.map(|peers| peers.jube_results(dir));
    compare("Status of 10,000 settled", status, "JUBE", jube.map(|[status, _]| status));
    let (collect, _) = in_turns(&[JOBGEN, "collect", &run, "--format", "csv"], None);
    compare("Collect 10,000, one metric", collect, "JUBE", jube.map(|[_, collect]| collect));
}

fn growth(dir: &Path) {
    let sizes = [10_000, 100_000].map(|size| (ours::job_file(dir, size), ours::finished_run(dir, size)));
    for command in ["plan", "render", "status", "collect"] {
        let words = |index: usize| match command {
            "plan" | "render" => vec![JOBGEN, command, "-f", &sizes[index].0],
            _ => vec![JOBGEN, command, &sizes[index].1],
        };
        let [small, large] = medians(3, |_| [0, 1].map(|index| settled(dir, &words(index))));
        let [little, much] = [0, 1].map(|index| peak_megabytes(dir, &words(index)));
        let operations = measure::file_operations(dir, &words(0)) / 10_000.0;
        let figures = format!("{}, {little:.0} MB | {}, {much:.0} MB", time(small), time(large));
        println!("| `{command}` | {figures} | {:.1} and {:.1} times | {operations:.1} |", large / small, much / little);
        _ = std::fs::remove_dir_all(dir.join("jobgen-runs"));
    }
}
