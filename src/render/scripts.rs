//! Gathers what the script templates need for one job.

use std::path::Path;

use serde::Serialize;

use super::environment::{self, Export};
use super::files::Files;
use super::layouts::Layouts;
use super::{Content, Entry, bash, quote, review};
use crate::error::{Result, Warnings};
use crate::input::{Engine, Piece, Scope, Template, Text, words};
use crate::load::Loaded;
use crate::model::dialect::{Directive, Request, Setting};
use crate::model::{Job, SchedulerKind, expand_pattern, layout};

/// A job's templates, compiled once for all of its points.
pub(crate) struct Renderer<'a> {
    loaded: &'a Loaded,
    layouts: Layouts,
    files: Files,
    directives: Vec<(&'a Directive, Option<Template>)>,
    command: Vec<Template>,
    launcher: Option<Template>,
    launcher_args: Vec<Template>,
    modules: Vec<Template>,
    conda: Option<Template>,
    conda_root: Option<Template>,
    venv: Option<Template>,
    env: Vec<Template>,
    before: Vec<Template>,
    after: Vec<Template>,
    workdir: Option<Template>,
    blocks: Vec<Vec<Template>>,
}

/// All text in here is ready to stand in a script.
#[derive(Serialize)]
struct Values {
    title: String,
    scheduler: SchedulerKind,
    header: Vec<String>,
    modules: Vec<String>,
    conda: Option<String>,
    conda_root: Option<String>,
    venv: Option<String>,
    env: Vec<Export>,
    rank_env: Vec<Export>,
    workdir: Option<String>,
    before: Vec<String>,
    after: Vec<String>,
    launch: Launch,
    launcher: String,
    tasks: u32,
    command: String,
    exit_codes: String,
    require: Vec<Check>,
    forbid: Vec<Check>,
    blocks: Vec<Vec<String>>,
    has_launch_block: bool,
}

/// How ranks are started, which says where each finds its number.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Launch {
    Once,
    /// By `job.sh` itself, all on one host.
    Loop,
    Srun,
    Other,
}

#[derive(Serialize)]
struct Check {
    pattern: String,
    reason: String,
}

impl<'a> Renderer<'a> {
    pub(crate) fn compile(loaded: &'a Loaded, engine: &mut Engine) -> Result<Self> {
        let spec = &loaded.spec;
        let files = Files::compile(spec, &loaded.facts.project_dir, engine)?;
        let mut all = |texts: &[Text]| texts.iter().map(|text| engine.template(text)).collect::<Result<Vec<_>>>();
        let env = all(&spec.env.iter().map(|(_, value)| value.clone()).collect::<Vec<_>>())?;
        let blocks = loaded.blocks.iter().map(|block| all(&block.parts)).collect::<Result<_>>()?;
        let (command, launcher_args) = (all(spec.command.as_slice())?, all(&spec.launcher_args)?);
        let (modules, before, after) = (all(&spec.modules)?, all(&spec.before)?, all(&spec.after)?);
        let mut one = |text: Option<&Text>| text.map(|text| engine.template(text)).transpose();
        let own_directives = spec.directives.iter().filter(|(kind, _)| *kind == loaded.profile.scheduler);
        let directives = own_directives.flat_map(|(_, directives)| directives);
        Ok(Self {
            loaded,
            layouts: Layouts::new(&loaded.blocks)?,
            directives: directives
                .map(|directive| Ok((directive, one(directive.value.as_ref())?)))
                .collect::<Result<_>>()?,
            launcher: one(spec.launcher.as_ref().or(loaded.profile.launcher.as_ref()))?,
            conda: one(spec.conda.as_ref().map(|conda| &conda.environment))?,
            conda_root: one(spec.conda.as_ref().and_then(|conda| conda.root.as_ref()))?,
            venv: one(spec.venv.as_ref())?,
            workdir: one(spec.workdir.as_ref())?,
            files,
            command,
            launcher_args,
            modules,
            env,
            before,
            after,
            blocks,
        })
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        let single = [&self.launcher, &self.conda, &self.conda_root, &self.venv, &self.workdir].into_iter().flatten();
        let lists = [&self.command, &self.launcher_args, &self.modules, &self.env, &self.before, &self.after];
        let directives = self.directives.iter().filter_map(|(_, value)| value.as_ref());
        lists.into_iter().chain(&self.blocks).flatten().chain(single).chain(directives).chain(self.files.templates())
    }

    /// The job's bash text without its values. Jobs with the same outline need only one review.
    pub(crate) fn outline(&self, engine: &Engine, scope: &Scope) -> Result<String> {
        let mut outline = String::new();
        for template in [&self.before, &self.command, &self.after].into_iter().flatten() {
            let pieces = engine.pieces(template, scope)?;
            outline.extend(pieces.iter().filter(|piece| matches!(piece, Piece::Literal(_))).map(Piece::text));
        }
        Ok(outline)
    }

    /// Checks that are too slow to make for every job.
    pub(crate) fn review(&self, engine: &Engine, scope: &Scope, warnings: &mut Warnings) -> Result<()> {
        let scheduler = self.loaded.profile.scheduler;
        let entries = self.files.entries(engine, scope)?;
        for template in [&self.before, &self.command, &self.after].into_iter().flatten() {
            let (rendered, source) = (bash::render(engine, template, scope)?, &template.source);
            review::check_syntax(&rendered, source)?;
            review::warn_of_directive(source, false, scheduler, warnings);
            if self.workdir.is_none() {
                review::warn_of_missing_files(&rendered, source, &self.loaded.facts.project_dir, &entries, warnings);
            }
        }
        for template in self.launcher.iter().chain(&self.launcher_args) {
            review::check_syntax(&format!("{} :", bash::render(engine, template, scope)?.trim()), &template.source)?;
        }
        for block in &self.loaded.blocks {
            block
                .parts
                .iter()
                .for_each(|part| review::warn_of_directive(part, block.name == "directives", scheduler, warnings));
        }
        self.loaded.spec.env.iter().for_each(|(name, value)| review::warn_of_unexpanded(name, value, warnings));
        Ok(())
    }

    /// Everything that goes into the job's folder.
    pub(crate) fn render(
        &self,
        engine: &Engine,
        job: &Job,
        scope: &Scope,
        label: &str,
        run_dir: &Path,
    ) -> Result<Vec<Entry>> {
        let values = Layouts::context(&self.values(engine, job, scope, label, run_dir)?)?;
        let mut entries = self.files.entries(engine, scope)?;
        for script in [layout::JOB_SCRIPT, layout::LAUNCH_SCRIPT] {
            let content = Content::Text { text: self.layouts.render(script, &values)?, executable: true };
            entries.push(Entry { path: script.into(), content });
        }
        Ok(entries)
    }

    fn values(&self, engine: &Engine, job: &Job, scope: &Scope, label: &str, run_dir: &Path) -> Result<Values> {
        let Loaded { spec, facts, profile, .. } = self.loaded;
        let code = |templates: &[Template]| -> Result<Vec<String>> {
            let texts = templates.iter().map(|template| Ok(bash::render(engine, template, scope)?.trim().to_owned()));
            texts.filter(|text| !text.as_ref().is_ok_and(String::is_empty)).collect()
        };
        // An empty value, as a variant may leave it, means none.
        let pieces = |template: &Option<Template>| -> Result<_> {
            let pieces = template.as_ref().map(|template| engine.pieces(template, scope)).transpose()?;
            Ok(pieces.filter(|pieces| pieces.iter().any(|piece| !piece.text().is_empty())))
        };
        let path = |template| Ok(pieces(template)?.map(|pieces| environment::path(&pieces, &facts.project_dir)));
        let conda = match pieces(&self.conda)? {
            Some(name) if name.iter().all(|piece| !piece.text().contains('/')) => {
                Some(environment::expanding(&name).word)
            }
            _ => path(&self.conda)?,
        };
        let modules = self.modules.iter().map(|module| engine.text(module, scope)).collect::<Result<Vec<_>>>()?;
        let exports = spec.env.iter().zip(&self.env).map(|((name, _), value)| {
            Ok(Export { name: name.clone(), value: environment::expanding(&engine.pieces(value, scope)?) })
        });
        let (env, rank_env) = environment::split_per_rank(exports.collect::<Result<_>>()?);
        let (launch, launcher) = launch(
            code(self.launcher.as_slice())?.pop().as_deref(),
            &code(&self.launcher_args)?,
            job,
            profile.scheduler,
        );
        let command = code(&self.command)?.concat();
        let lines = |template| Ok(as_lines(&bash::render(engine, template, scope)?));
        let title = format!(
            "Job {} of {} on {}{}{label}",
            job.id,
            facts.name,
            facts.platform,
            if label.is_empty() { "" } else { ": " }
        );
        Ok(Values {
            title: words::one_line(&title),
            scheduler: profile.scheduler,
            header: self.header(engine, job, scope, run_dir)?,
            modules: modules.iter().flat_map(|names| names.split_whitespace()).map(quote::word).collect(),
            conda,
            conda_root: path(&self.conda_root)?,
            venv: path(&self.venv)?,
            env,
            rank_env,
            workdir: path(&self.workdir)?,
            before: code(&self.before)?,
            after: code(&self.after)?,
            launch,
            launcher,
            tasks: job.resources.task_count(),
            command: if bash::is_one_program(&command) { format!("exec {command}") } else { command },
            exit_codes: spec.success.exit_codes.iter().map(u8::to_string).collect::<Vec<_>>().join(" | "),
            require: checks(&spec.success.require, "the output lacks the required"),
            forbid: checks(&spec.success.forbid, "the output holds the forbidden"),
            blocks: self.blocks.iter().map(|parts| parts.iter().map(lines).collect()).collect::<Result<_>>()?,
            has_launch_block: self.loaded.blocks.iter().any(|block| block.name == "launch"),
        })
    }

    fn header(&self, engine: &Engine, job: &Job, scope: &Scope, run_dir: &Path) -> Result<Vec<String>> {
        let Loaded { spec, facts, profile, .. } = self.loaded;
        let mut extra = Vec::new();
        for (directive, template) in &self.directives {
            let value = template.as_ref().map(|template| engine.text(template, scope)).transpose()?;
            // A value that comes out empty drops its option, so that an option can depend on the point.
            if value.as_deref() != Some("") {
                extra.push((Setting { option: directive.option.clone(), value }, &directive.source));
            }
        }
        let request = Request {
            name: &format!("{}-{}", words::slug(&facts.name), job.id),
            job_dir: &layout::job_dir(run_dir, job.id),
            resources: &job.resources,
            tasks_given: spec.variables.iter().any(|variable| variable.name == "tasks"),
        };
        let prefix = profile.scheduler.directive_prefix().unwrap_or_default();
        Ok(profile.scheduler.header(&request, &extra)?.iter().map(|line| format!("{prefix} {line}")).collect())
    }
}

/// How the ranks start, and the words that go before `launch.sh`.
fn launch(launcher: Option<&str>, arguments: &[String], job: &Job, scheduler: SchedulerKind) -> (Launch, String) {
    match launcher {
        None if scheduler == SchedulerKind::Direct && job.resources.task_count() > 1 => (Launch::Loop, String::new()),
        None | Some("none") => (Launch::Once, String::new()),
        Some(launcher) => {
            let is_srun = launcher.split_whitespace().any(|word| word == "srun" || word.ends_with("/srun"));
            let words = std::iter::once(launcher).chain(arguments.iter().map(String::as_str));
            (if is_srun { Launch::Srun } else { Launch::Other }, words.flat_map(|text| [text, " "]).collect())
        }
    }
}

fn checks(patterns: &[Text], complaint: &str) -> Vec<Check> {
    let check = |pattern: &Text| Check {
        pattern: quote::quoted(&expand_pattern(pattern.text.trim_end_matches('\n'), || "(?:".to_owned())),
        reason: quote::quoted(&format!("reason={complaint} pattern: {}", words::one_line(pattern.text.trim_end()))),
    };
    patterns.iter().map(check).collect()
}

fn as_lines(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("{}\n", text.trim()) }
}
