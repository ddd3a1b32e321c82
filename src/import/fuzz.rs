//! Feeds damaged input to the parsers that this project wrote. Each must give a result or an error: no panic, no
//! overflow of the stack and no hang. `JOBGEN_FUZZ_ROUNDS` multiplies the number of inputs.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use super::python::{self, Budget};
use super::{import, script};
use crate::input::{Source, Text, units, yaml};
use crate::model::SchedulerKind;
use crate::model::dialect::Directive;
use crate::results::energy;

const PIECES: &str = "\"¦'¦\\¦\n¦ ¦\t¦#¦-¦--¦=¦:¦,¦;¦%¦$¦$$¦${¦{¦}¦{{¦{%¦(¦)¦[¦]¦<¦>¦&¦!¦|¦+¦*¦/¦.¦0¦-1¦1e999¦nan¦\
    4294967296¦99999999999999999999999999999999999999999¦é¦\u{a0}¦\u{2028}¦\u{fdd0}¦😀¦\u{1b}";

/// One of `samples` after a few cuts, insertions, repeats and swaps of words.
fn damaged(samples: Vec<String>) -> impl Strategy<Value = String> {
    let edit = (0..6, any::<Index>(), any::<Index>(), 1..12_usize, select(PIECES.split('¦').collect::<Vec<_>>()));
    (select(samples), prop::collection::vec(edit, 1..4)).prop_map(|(mut text, edits)| {
        for (kind, place, other, length, piece) in edits {
            let start = text.floor_char_boundary(place.index(text.len() + 1));
            let end = text.floor_char_boundary(start + length);
            let word_end = text[start..].find(|c: char| !c.is_alphanumeric()).map_or(text.len(), |at| start + at);
            let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).collect();
            let (range, new) = match kind {
                0 => (start..end, String::new()),
                1 => (start..start, piece.to_owned()),
                2 => (start..word_end, piece.to_owned()),
                3 => (start..word_end, (*other.get(&words)).to_owned()),
                4 => (start..end, text[start..end].repeat(if length > 9 { 300 } else { 2 })),
                _ => (start..start, format!("{}\n", other.get(&text.split('\n').collect::<Vec<_>>()))),
            };
            text.replace_range(range, &new);
        }
        text
    })
}

/// `read` says whether it accepted the text. Some must pass and some fail, or the damage is not reaching far.
fn fuzz<S: Into<String>>(cases: u32, samples: impl IntoIterator<Item = S>, read: impl Fn(&str) -> bool) {
    let cases = cases * std::env::var("JOBGEN_FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let config =
        ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() };
    let accepted = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&damaged(samples.into_iter().map(Into::into).collect()), |text| {
        accepted.set(accepted.get() + u32::from(read(&text)));
        Ok(())
    });
    outcome.unwrap();
    assert!((cases / 50..cases).contains(&accepted.get()), "{} of {cases} were accepted", accepted.get());
}

/// What is imported must at least be YAML.
fn imports(path: &Path, text: &str) -> bool {
    fs::write(path, text).unwrap();
    match import(path, &[], None) {
        Ok(imported) => {
            assert!(imported.findings.warnings().all(|warning| !warning.as_warning().is_empty()));
            yaml::parse(&Source::new("the job file", &imported.text)).unwrap();
            true
        }
        Err(error) => error.to_string().is_empty(),
    }
}

const SCRIPTS: [&str; 4] = [
    "#!/bin/bash -l\n#SBATCH -N 2 -n8 --time 1-02:30 # c\n#SBATCH --gres=gpu:a:2,x:1 -J \"a b\" --mem=3G\n\
     #SBATCH --array=1-9:2%3 --signal=B:10@60 --gpus-per-task=1 -HO\necho $1 {{ x }}\n",
    "#BSUB -J 'n[1-4]%2' -n 8 -W 1:30\n#BSUB -R \"span[ptile=4] rusage[mem=2GB/host] affinity[core(2)]\" \\\n -gpu num=2:mps=yes\nrun\n",
    "#!/bin/sh\n#COBALT -n 2 -t 1:00:00 --attrs a=1:b=2 -qdebug --jobname=x\nrun\n",
    "#!/bin/csh\n#PBS -l select=2:ncpus=8:mpiprocs=4:mem=1gb,walltime=10:00\n#PBS -l nodes=1:ppn=2 -J 0-3 -V -m ae\nrun\n",
];

#[test]
fn scripts() {
    let folder = tempfile::tempdir().unwrap();
    fuzz(500, SCRIPTS, |text| imports(&folder.path().join("job.sh"), text));
}

#[test]
fn directives_of_job_files() {
    let items = ["--comment=\"a -b\"", "-N2", "#BSUB -R 'span[hosts=1]'", "--attrs a=1:b=2", "-l select=a={{ b }}"];
    fuzz(2000, items, |text| {
        SchedulerKind::ALL.map(|kind| Directive::read(kind, &Text::named("an item", text)).is_ok()).contains(&true)
    });
}

#[test]
fn times_and_sizes() {
    fuzz(2000, ["1-02:03:04", "12:00:00", "1:30", "90", "1h 30min", "1.5 GiB"], |text| {
        let limits = SchedulerKind::ALL
            .map(|kind| script::seconds(kind, text))
            .into_iter()
            .chain([units::time_limit(text).ok()]);
        let shown: Vec<String> = limits.flatten().map(units::show_time).collect();
        !shown.is_empty() | units::wait_seconds(text).is_ok() | units::mebibytes(text).is_ok()
    });
}

#[test]
fn python_expressions() {
    let samples = [
        "','.join(str(2 ** i // 3) for i in range(1, 9, 2) if i % 3 != 0)",
        "{'a': [1, 2.5], 'b': (3,)}.get('a', 0)[::-1][0] if not 1 < 2 <= 3 else -7 << 2",
        "'{0:>06.2f}|{x}'.format(1e3, x=f'{3 * 4:03d}') + '%5s %d' % ('é', 2)",
        "int('12'.replace('1', '3').zfill(4).split('0')[-1]) * len([0] * 3) + round(2.5, 1)",
    ];
    fuzz(1500, samples, |text| {
        let translator = python::Translator { name_of: &str::to_owned, is_careful: false };
        let is_translated = python::parse(text).is_ok_and(|expr| translator.list(&expr, ",").is_some());
        python::evaluate(text, &mut Budget::default()).and_then(|value| value.shown()).is_ok() || is_translated
    });
}

#[test]
fn jube_files() {
    let folder = tempfile::tempdir().unwrap();
    let fixtures = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/import/jube")).unwrap();
    let mut paths: Vec<_> = fixtures.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut samples = Vec::new();
    for path in paths {
        fs::copy(&path, folder.path().join(path.file_name().unwrap())).unwrap();
        samples.extend(Some(fs::read_to_string(path).unwrap()).filter(|text| text.contains("outpath")));
    }
    fuzz(250, samples, |text| {
        imports(&folder.path().join(if text.starts_with('<') { "b.xml" } else { "b.yaml" }), text)
    });
}

#[test]
fn sampler_logs() {
    let samples = [
        "index, timestamp, power.draw [W], memory.used [MiB]\n0, 2024/02/29 23:59:55.500, 260.00 W, 1 MiB\n\
         0, 2024/03/01 00:00:05.500, 460.00 W, 5 MiB\n0, 2024/03/01 00:00:06.500, [N/A], 5 MiB\n",
        "timestamp;module_id;power.draw [W]\nSat Dec 31 23:59:58 UTC 202;0;36,5\nSun Jan  1 00:00:00 UTC 202;0;36,5\n",
        "timestamp,gpu,total_energy_consumption\n1700000000,0,50\n1700000010,0,3650\n1700000020,0,10\n",
        "1700000000:  Instantaneous power reading:  360 Watts\n1700000003: Error\n1700000010:  Instantaneous power reading:  3 Watts\n",
        "[{\"gpu\": 0, \"timestamp\": 1700000000, \"power\": {\"socket_power\": {\"value\": 360}}}]\n\
         [{\"gpu\": 0, \"timestamp\": 1700000010, \"power\": {\"socket_power\": {\"value\": 360}}}]\n",
        ",timestamps,rocm:0,rocm:1,nodename,rank\n0,1700000000.0,360,720,a,0\n1,1700000010.0,360,720,a,0\n",
        ",0\nrocm:0,1\ngh:Module Power Socket 0,5\nnodename,a\nrank,1\n",
        "1700000000.0 nvidia-smi 0, 360, 0, 0\n1700000001.0 nvidia-smi 0, 360, 0, 0\n1700000010.0 nvidia-smi 1, 360, 0, 0\n",
    ];
    let folder = tempfile::tempdir().unwrap();
    let paths = [folder.path().join("log")];
    fuzz(400, samples, |text| {
        fs::write(&paths[0], text).unwrap();
        energy::of_files(&paths, None).is_ok_and(|report| serde_json::to_string(&report).is_ok())
    });
}
