//! The job script that a step fills in and submits, read like any other script.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};

use super::element::{Element, Provenance};
use super::files;
use super::parameter::SAMPLE_HOME;
use super::step::Step;
use super::sweep::Sweep;
use super::variable::Form;
use crate::error::Result;
use crate::import::findings::Findings;
use crate::import::script::{self, Request, Script};
use crate::import::{Home, holes};
use crate::input::{Source, units, yaml};
use crate::model::SchedulerKind;

/// What JUBE's stock script asks for and runs. Its checks and flag files are jobgen's business.
const STOCK_SCRIPT: &str = "\
#SBATCH --nodes=#NODES# --ntasks=#TASKS# --cpus-per-task=#NTHREADS# --time=#TIME_LIMIT# --partition=#QUEUE#
#SBATCH --gres=#GRES#
#SBATCH --mail-user=#NOTIFY_EMAIL# --mail-type=#NOTIFICATION_TYPE# --output=#STDOUTLOGFILE# --error=#STDERRLOGFILE#
#ACCOUNT_CONFIG#
#ADDITIONAL_JOB_CONFIG#
#ENV#
#PREPROCESS#
#MEASUREMENT# #STARTER# #ARGS_STARTER# #EXECUTABLE# #ARGS_EXECUTABLE#
#POSTPROCESS#
";

pub(super) struct Submission {
    /// Which of the step's `do` submits.
    pub(super) position: usize,
    pub(super) scheduler: SchedulerKind,
    pub(super) request: Request,
    /// With holes.
    pub(super) command: String,
    /// The script's name and its template's, which the job's folder no longer needs.
    pub(super) files: [String; 2],
    /// The parameters whose text went into the directives.
    pub(super) absorbed: Vec<String>,
}

pub(super) fn find(step: &mut Step, home: &Home, findings: &mut Findings) -> Result<Option<Submission>> {
    static SUBMITS: LazyLock<Regex> =
        LazyLock::new(|| units::pattern(r"(?:^|[\s;&|(/`])(sbatch|bsub|qsub|msub|llsubmit|\./chainJobs\.sh)\s"));
    let mut found = None;
    for (position, operation) in step.element.all("do").enumerate() {
        let text = step.sweep.marked(&operation.text);
        if !step.sweep.outcomes(&text).iter().take(100).any(|command| SUBMITS.is_match(command)) {
            continue;
        }
        let is_certain = found.is_none() && operation.get("active").is_none() && operation.get("work_dir").is_none();
        if is_certain && let Some(submission) = read(step, operation, position, home, findings)? {
            found = Some(submission);
        } else {
            let problem = "this submits a job that jobgen will not follow; move its script's work to `command`, \
                and its directives to `resources`";
            step.marks.push(findings.unconverted(&operation.place, problem));
        }
    }
    Ok(found)
}

/// Understands `sbatch OPTIONS FILE`, where the file can be read now.
fn read(
    step: &Step,
    operation: &Element,
    position: usize,
    home: &Home,
    findings: &mut Findings,
) -> Result<Option<Submission>> {
    let sweep = &step.sweep;
    let line = sweep.marked(&operation.text).replace('<', " ");
    let words: Vec<&str> = line.split_whitespace().collect();
    let [program, options @ .., file] = &words[..] else { return Ok(None) };
    let (Some(program), Some(file)) = (sweep.outcome(program), sweep.outcome(file)) else { return Ok(None) };
    let (program, fixed_options) = program.split_once(' ').unwrap_or((&program, ""));
    let file = file.trim_start_matches("./").to_owned();
    let substitution = step.substitutesets.iter().rev().find_map(|set| {
        let is_it = |iofile: &&Element| {
            iofile.get("out").and_then(|out| sweep.outcome(&sweep.marked(out))).as_ref() == Some(&file)
        };
        Some((set, sweep.outcome(&sweep.marked(set.all("iofile").filter(is_it).last()?.get("in")?))?))
    });
    let template = substitution.as_ref().map_or(&file, |(_, input)| input).clone();
    let (name, mut text, is_stock) = match original(step, &template, home) {
        Some(Original::Stock) => ("JUBE's stock job script".to_owned(), STOCK_SCRIPT.to_owned(), true),
        Some(Original::File(path)) if path.is_file() && !line.contains([';', '&', '|', '`', '(', '>']) => {
            let source = Source::read(&path, yaml::MOST_MEGABYTES)?;
            (source.name.clone(), holes::without_marks(&source.text), false)
        }
        _ => return Ok(None),
    };
    for (source, replacement) in substitution.iter().flat_map(|(set, _)| files::replacements(set, sweep)) {
        if is_stock && replacement.is_empty() {
            text =
                [" ", "\n"].iter().fold(text, |text, after| holes::replace(&text, &format!("\n{source}{after}"), "\n"));
            text = holes::replace(&text, &format!(" {source}"), "");
        }
        if text.matches(&source).count().saturating_mul(replacement.len()) > 1 << 20 {
            return Ok(None);
        }
        text = holes::replace(&text, &source, &replacement);
    }
    let scheduler = match program.rsplit('/').next() {
        Some("sbatch") => SchedulerKind::Slurm,
        Some("bsub") => SchedulerKind::Lsf,
        Some("qsub") if text.contains("#COBALT") => SchedulerKind::Cobalt,
        Some("qsub") => SchedulerKind::Pbs,
        _ => return Ok(None),
    };
    let mut absorbed = Vec::new();
    let text = with_open_directives(&text, sweep, &mut absorbed);
    let mut script = Script::read(&Source::new(name, &text), Some(scheduler), findings)?;
    script.add_options(&format!("{fixed_options} {}", options.join(" ").replace(" <", "")), &operation.place)?;
    let mut request = Request::read(&script, findings)?;
    for name in holes::names(&script.body) {
        let prefix = scheduler.directive_prefix().unwrap_or_default();
        if sweep
            .variables
            .get(name)
            .is_some_and(|variable| variable.values().iter().any(|value| value.starts_with(prefix)))
        {
            let problem =
                format!("`{name}` holds directives, which have no effect in `command`; move them to `directives`");
            request.marks.push(findings.unconverted(&sweep.definitions[name].place, &problem));
        }
    }
    if let Err(problem) = mend_time(&mut request, scheduler, sweep, &mut absorbed) {
        request.marks.push(findings.unconverted(&operation.place, &problem));
    }
    add_tasks_per_node(&mut request, sweep, &mut absorbed);
    let command = if is_stock { script.body.clone() } else { script::command(&script, &request) };
    Ok(Some(Submission { position, scheduler, request, command, files: [file, template], absorbed }))
}

enum Original {
    Stock,
    File(PathBuf),
}

/// Where a file that a step names comes from.
fn original(step: &Step, name: &str, home: &Home) -> Option<Original> {
    let real = |path: &str| Original::File(path.replacen(SAMPLE_HOME, &home.folder.to_string_lossy(), 1).into());
    if name.starts_with('/') {
        return Some(real(name));
    }
    step.files.iter().find_map(|element| {
        let is_it = |transfer: &files::Transfer| {
            transfer.target_name(&step.sweep).is_some_and(|target| Path::new(&target) == Path::new(name))
        };
        let transfer = files::transfers(element, &step.sweep, home).into_iter().find(is_it)?;
        if element.provenance == Provenance::Stock {
            Some(Original::Stock)
        } else {
            step.sweep.outcome(&transfer.source).map(|path| real(&path))
        }
    })
}

/// Fills in the holes that hide how a directive reads: those that are empty, whole lines, or a list such as `gpu:4`.
fn with_open_directives(text: &str, sweep: &Sweep, absorbed: &mut Vec<String>) -> String {
    static LISTING: LazyLock<Regex> = LazyLock::new(|| {
        units::pattern(&format!("((?:gres|mail-type)[= ]|#PBS -l |-gpu \"?)?{}", holes::hole(r"(\w+)")))
    });
    let single_text = |name: &str| match &sweep.variables.get(name)?.form {
        Form::Text(text) if sweep.variables[name].table.values().all(|values| values.len() == 1) => Some(text.clone()),
        _ => sweep.constant(name).map(str::to_owned),
    };
    let mut opened = String::new();
    for line in text.lines() {
        let whole = holes::lone(line.trim()).and_then(|name| Some((name, single_text(name)?)));
        let whole = whole.filter(|(_, text)| {
            text.starts_with('#')
                || (text.is_empty() && opened.lines().all(|line| line.is_empty() || line.starts_with('#')))
        });
        absorbed.extend(whole.iter().map(|(name, _)| (*name).to_owned()));
        for line in whole.as_ref().map_or(line, |(_, text)| text).split('\n') {
            let line = if whole.is_some() { line.trim_start() } else { line };
            let open = LISTING.replace_all(line, |found: &Captures<'_>| {
                let lead = found.get(1).map_or("", |lead| lead.as_str());
                let Some(text) = single_text(&found[2])
                    .filter(|text| line.starts_with('#') && (text.is_empty() || !lead.is_empty()))
                else {
                    return found[0].to_owned();
                };
                absorbed.push(found[2].to_owned());
                format!("{lead}{text}")
            });
            opened.extend([&open, "\n"]);
        }
    }
    opened
}

/// A parameter stays the time limit only if jobgen reads its values as the scheduler does.
fn mend_time(
    request: &mut Request,
    scheduler: SchedulerKind,
    sweep: &Sweep,
    absorbed: &mut Vec<String>,
) -> Result<(), String> {
    let Some(time) = request.resources.get_mut("time").filter(|time| holes::has_any(time)) else { return Ok(()) };
    let limits: IndexMap<_, _> =
        sweep.outcomes(time).into_iter().map(|text| (text.clone(), script::seconds(scheduler, &text))).collect();
    let Some((odd, seconds)) = limits.iter().find(|(text, seconds)| units::time_limit(text).ok() != **seconds) else {
        return Ok(());
    };
    match seconds {
        Some(seconds @ 1..) if limits.len() == 1 => {
            absorbed.extend(holes::names(time).map(str::to_owned));
            *time = units::show_time(*seconds);
            Ok(())
        }
        _ => {
            Err(format!("jobgen reads the time `{odd}` otherwise than {} does; write it as in 1h30m", scheduler.name()))
        }
    }
}

/// JUBE's platforms ask only for the product of `nodes` and `taskspernode`.
fn add_tasks_per_node(request: &mut Request, sweep: &Sweep, absorbed: &mut Vec<String>) {
    let each = request
        .resources
        .get("tasks_per_node")
        .cloned()
        .or_else(|| sweep.variables.contains_key("taskspernode").then(|| holes::hole("taskspernode")));
    let (Some(nodes), Some(each), Some(tasks)) = (request.resources.get("nodes"), each, request.resources.get("tasks"))
    else {
        return;
    };
    let is_product = |counts: &String| {
        let counts: Vec<u64> = counts.split(' ').filter_map(|count| count.parse::<u32>().ok().map(u64::from)).collect();
        matches!(counts[..], [nodes, each, tasks] if nodes * each == tasks)
    };
    let outcomes = sweep.outcomes(&format!("{nodes} {each} {tasks}"));
    if !outcomes.is_empty() && outcomes.iter().all(is_product) {
        let is_derived = |name: &&str| {
            sweep
                .variables
                .get(*name)
                .is_some_and(|own| own.inputs.iter().any(|input| holes::lone(&each) == Some(input)))
        };
        absorbed.extend(holes::lone(tasks).filter(is_derived).map(str::to_owned));
        request.resources.insert("tasks_per_node", each);
    }
}
