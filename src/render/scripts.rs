//! Gathers what the script templates need for one job.

use std::path::Path;

use serde::Serialize;

use super::container::{ContainerValues, Entrance};
use super::environment::{self, Export};
use super::files::Files;
use super::fill::{Fill, compile_all, compile_optional};
use super::launch::{Check, Launch, SignalValues, checks, launch, signal_values};
use super::layouts::Layouts;
use super::monitors::{Monitors, SamplerValues};
use super::profiler::{self, ProfilerValues};
use super::tpu::{TpuValues, Workers};
use super::{Content, Created, Entry, bash, needs, quote, review};
use crate::error::{Result, Warnings};
use crate::input::{Engine, Piece, Scope, Template, units, words};
use crate::load::blocks::Block;
use crate::load::{Loaded, StepSpec};
use crate::model::dialect::{Directive, Extra, Request, Setting};
use crate::model::{Job, MAIN_STEP, SchedulerKind, layout};

/// A job's templates, compiled once for all of its points.
pub(crate) struct Renderer<'a> {
    loaded: &'a Loaded,
    step: &'a StepSpec,
    layouts: Layouts,
    files: Files,
    monitors: Monitors<'a>,
    entrance: Entrance,
    workers: Option<Workers<'a>>,
    directives: Vec<(&'a Directive, Option<Template>)>,
    command: Vec<Template>,
    launcher: Option<Template>,
    node_launcher: Option<Template>,
    launcher_args: Vec<Template>,
    profiler_args: Vec<Template>,
    modules: Vec<Template>,
    conda: Option<Template>,
    conda_root: Option<Template>,
    venv: Option<Template>,
    env: Vec<(&'a str, Template)>,
    setup: Vec<Template>,
    before: Vec<Template>,
    after: Vec<Template>,
    reset: Vec<Template>,
    workdir: Option<Template>,
    creates: Option<Template>,
    blocks: Vec<(&'a Block, Vec<Template>)>,
}

/// All text in here is ready to stand in a script.
#[derive(Serialize)]
struct Values {
    title: String,
    scheduler: SchedulerKind,
    header: Vec<String>,
    needs: String,
    grace_s: u64,
    creates: Option<String>,
    modules: Vec<String>,
    conda: Option<String>,
    conda_root: Option<String>,
    venv: Option<String>,
    env: Vec<Export>,
    rank_env: Vec<Export>,
    workdir: Option<String>,
    setup: Vec<String>,
    before: Vec<String>,
    after: Vec<String>,
    reset: Vec<String>,
    samplers: Vec<SamplerValues>,
    has_guard: bool,
    guard_poll_s: f64,
    hook_timeout_s: u64,
    launch: Launch,
    launcher: String,
    signal: Option<SignalValues>,
    /// For a job that may have several nodes, on a scheduler other than Slurm.
    node_launcher: Option<String>,
    ranks_per_node: u32,
    tasks: u32,
    container: Option<ContainerValues>,
    profiler: ProfilerValues,
    tpu: Option<TpuValues>,
    command: String,
    is_one_program: bool,
    exit_codes: String,
    require: Vec<Check>,
    forbid: Vec<Check>,
    blocks: Vec<Vec<String>>,
    has_launch_block: bool,
}

impl<'a> Renderer<'a> {
    pub(crate) fn compile(loaded: &'a Loaded, step: &'a StepSpec, engine: &mut Engine) -> Result<Self> {
        let spec = &step.spec;
        let suits = |block: &&Block| match block.name.as_str() {
            "directives" => !step.login,
            "launch" | "rank" => !step.is_chore(),
            _ => true,
        };
        let blocks: Vec<&Block> = loaded.blocks.iter().filter(suits).collect();
        let own_directives = spec.directives.iter().filter(|(kind, _)| *kind == step.scheduler);
        let directives = own_directives.flat_map(|(_, directives)| directives);
        let chosen = step.monitors.iter().filter(|monitor| !monitor.is_candidate);
        let env = chosen.flat_map(|monitor| &monitor.sampler.env).chain(&spec.env);
        Ok(Self {
            loaded,
            step,
            layouts: Layouts::new(&blocks)?,
            files: Files::compile(spec, &loaded.source_dir, &loaded.facts.project_dir, engine)?,
            monitors: Monitors::compile(&step.monitors, engine)?,
            entrance: Entrance::compile(loaded, &spec.container, engine)?,
            workers: loaded.tpu.as_ref().map(|tpu| Workers::compile(tpu, spec, engine)).transpose()?,
            directives: directives
                .map(|directive| Ok((directive, compile_optional(directive.value.as_ref(), engine)?)))
                .collect::<Result<_>>()?,
            command: compile_all(spec.command.as_slice(), engine)?,
            launcher: compile_optional(spec.launcher.as_ref().or(loaded.profile.launcher.as_ref()), engine)?,
            node_launcher: compile_optional(loaded.profile.node_launcher.as_ref(), engine)?,
            launcher_args: compile_all(&spec.launcher_args, engine)?,
            profiler_args: compile_all(spec.profiler.as_ref().map_or(&[], |profiler| &profiler.arguments), engine)?,
            modules: compile_all(&spec.modules, engine)?,
            conda: compile_optional(spec.conda.as_ref().map(|conda| &conda.environment), engine)?,
            conda_root: compile_optional(spec.conda.as_ref().and_then(|conda| conda.root.as_ref()), engine)?,
            venv: compile_optional(spec.venv.as_ref(), engine)?,
            env: env.map(|(name, value)| Ok((name.as_str(), engine.template(value)?))).collect::<Result<_>>()?,
            setup: compile_all(&spec.setup, engine)?,
            before: compile_all(&spec.before, engine)?,
            after: compile_all(&spec.after, engine)?,
            reset: compile_all(&spec.reset, engine)?,
            workdir: compile_optional(spec.workdir.as_ref(), engine)?,
            creates: compile_optional(spec.creates.as_ref(), engine)?,
            blocks: blocks
                .into_iter()
                .map(|block| Ok((block, compile_all(&block.parts, engine)?)))
                .collect::<Result<_>>()?,
        })
    }

    /// The command and the hooks.
    fn programs(&self) -> impl Iterator<Item = &Template> {
        [&self.setup, &self.before, &self.command, &self.after, &self.reset].into_iter().flatten()
    }

    /// The pieces of other programs' command lines.
    fn arguments(&self) -> impl Iterator<Item = &Template> {
        self.launcher.iter().chain(&self.node_launcher).chain(&self.launcher_args).chain(&self.profiler_args)
    }

    fn own_templates(&self) -> impl Iterator<Item = &Template> {
        let single = [&self.conda, &self.conda_root, &self.venv, &self.workdir, &self.creates].into_iter().flatten();
        let lists = self
            .blocks
            .iter()
            .map(|(_, parts)| parts)
            .chain([&self.modules])
            .flatten()
            .chain(self.env.iter().map(|(_, value)| value));
        let directives = self.directives.iter().filter_map(|(_, value)| value.as_ref());
        let parts = self.files.templates().chain(self.entrance.templates());
        self.programs().chain(self.arguments()).chain(single).chain(lists).chain(directives).chain(parts)
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        self.own_templates().chain(self.monitors.templates())
    }

    pub(crate) fn check_names(&self, names: &[String]) -> Result<()> {
        self.own_templates().try_for_each(|template| template.check_names(names))?;
        self.monitors.check_names(names)
    }

    fn fill<'f>(&'f self, engine: &'f Engine, scope: &'f Scope) -> Fill<'f> {
        Fill { engine, scope, project_dir: &self.loaded.facts.project_dir }
    }

    /// The job's bash text without its values. Jobs with the same outline need only one review.
    pub(crate) fn outline(&self, engine: &Engine, scope: &Scope) -> Result<String> {
        let mut outline = String::new();
        for template in self.programs() {
            let pieces = engine.pieces(template, scope)?;
            outline.extend(pieces.iter().filter(|piece| matches!(piece, Piece::Literal(_))).map(Piece::text));
        }
        Ok(outline)
    }

    /// The path that the job creates, as a bash word. It is also added to `created`.
    pub(crate) fn creates(&self, engine: &Engine, scope: &Scope, created: &mut Created) -> Result<Option<String>> {
        let fill = self.fill(engine, scope);
        let Some(pieces) = fill.pieces(self.creates.as_ref())? else { return Ok(None) };
        created.add(&fill.resolve(&pieces));
        Ok(Some(environment::path(&pieces, fill.project_dir)))
    }

    /// Checks that are too slow to make for every job.
    pub(crate) fn review(
        &self,
        engine: &Engine,
        job: &Job,
        scope: &Scope,
        created: &Created,
        warnings: &mut Warnings,
    ) -> Result<()> {
        let (fill, scheduler, spec) = (self.fill(engine, scope), self.step.scheduler, &self.step.spec);
        let entries = self.files.entries(engine, scope, created)?;
        for template in self.programs() {
            let (rendered, source) = (fill.code(template)?, &template.source);
            review::check_syntax(&rendered, source)?;
            review::warn_of_directive(source, false, scheduler, warnings);
            if self.workdir.is_none() {
                review::warn_of_missing_files(&rendered, source, &self.loaded.source_dir, &entries, warnings);
            }
        }
        let launcher = fill.codes(self.launcher.as_slice())?.pop();
        let (how, launcher) = launch(launcher.as_deref(), &[], job, scheduler);
        let stays_as_copied = self.workdir.is_none() && !self.programs().any(|hook| hook.source.text.contains("chmod"));
        for template in &self.command {
            let (rendered, source) = (fill.code(template)?, &template.source);
            review::warn_of_second_launcher(&rendered, source, how, &launcher, job.resources.task_count(), warnings);
            if stays_as_copied {
                review::warn_of_unexecutable(&rendered, source, &entries, warnings);
            }
        }
        for template in self.arguments() {
            review::check_syntax(&format!("{} :", fill.code(template)?), &template.source)?;
        }
        self.monitors.values(fill, &|code, template| review::check_syntax(code, &template.source))?;
        for (block, _) in &self.blocks {
            for part in &block.parts {
                review::warn_of_directive(part, block.name == "directives", scheduler, warnings);
            }
        }
        spec.env.iter().for_each(|(name, value)| review::warn_of_unexpanded(name, value, warnings));
        if let Some(fallback) = spec.profiler.as_ref().and_then(|profiler| profiler.uses_fallback.as_ref()) {
            let warning = fallback.error("TensorFlow's CUPTI fallback slows a run by about 20%");
            warnings.add(warning.help("use it to find bottlenecks, not to report timings"));
        }
        if self.loaded.remote.is_some() { Ok(()) } else { self.entrance.warn_of_missing_paths(fill, created, warnings) }
    }

    /// Everything that goes into the job's folder.
    pub(crate) fn render(
        &self,
        engine: &Engine,
        job: &Job,
        scope: &Scope,
        label: &str,
        run_dir: &Path,
        created: &Created,
    ) -> Result<Vec<Entry>> {
        let values = self.values(self.fill(engine, scope), job, label, run_dir)?;
        let is_needed = |script: &&str| match *script {
            layout::GUARD_SCRIPT => values.has_guard,
            layout::SETUP_SCRIPT => !values.setup.is_empty(),
            layout::MONITOR_SCRIPT => !values.samplers.is_empty(),
            layout::RESET_SCRIPT => !values.reset.is_empty(),
            layout::WRAP_SCRIPT => values.container.is_some(),
            layout::WARN_SCRIPT => values.signal.is_some(),
            _ => true,
        };
        let (names, scripts) = (Layouts::context(&values)?, layout::SCRIPTS.into_iter().filter(is_needed));
        let mut entries = self.files.entries(engine, scope, created)?;
        entries.extend(self.workers.as_ref().map_or(Ok(None), |workers| workers.kept_files(self.fill(engine, scope)))?);
        for script in scripts {
            if entries.iter().any(|entry| entry.path.starts_with(script)) {
                let listed = self.files.templates().find(|template| template.source.text.contains(script));
                let error = crate::error::Error::input(format!("this job needs a `{script}` of jobgen's own"))
                    .help("rename yours");
                return Err(error.at(listed.map(|template| template.source.origin.excerpt())));
            }
            let content = Content::Text { text: self.layouts.render(script, &names)?, executable: true };
            entries.push(Entry { path: script.into(), content });
        }
        Ok(entries)
    }

    /// A script that checks whether this job's environment, container and samplers work where it is run.
    pub(crate) fn checkup(&self, engine: &Engine, job: &Job, scope: &Scope, created: &Created) -> Result<String> {
        let fill = self.fill(engine, scope);
        let mut names = Layouts::context(&self.values(fill, job, "", fill.project_dir)?)?;
        let mut paths = self.entrance.paths(fill)?;
        paths.extend(fill.pieces(self.venv.as_ref())?.into_iter().chain(fill.pieces(self.conda.as_ref())?));
        let awaited = |path: &Vec<Piece>| {
            Some((environment::path(path, fill.project_dir), created.bringer(&fill.resolve(path))?))
        };
        names.insert("awaited", &paths.iter().filter_map(awaited).collect::<Vec<_>>());
        self.layouts.render("doctor.sh", &names)
    }

    fn values(&self, fill: Fill<'_>, job: &Job, label: &str, run_dir: &Path) -> Result<Values> {
        /// Beyond this the nodes look for the end of the job less often, to spare the file system.
        const FEW_NODES: u32 = 16;
        let (Loaded { facts, profile, .. }, &StepSpec { ref spec, scheduler, .. }) = (self.loaded, self.step);
        let conda = match fill.pieces(self.conda.as_ref())? {
            Some(name) if name.iter().all(|piece| !piece.text().contains('/')) => {
                Some(environment::expanding(&name).word)
            }
            _ => fill.path(self.conda.as_ref())?,
        };
        let modules =
            self.modules.iter().map(|module| fill.engine.text(module, fill.scope)).collect::<Result<Vec<_>>>()?;
        let container = self.entrance.values(fill, run_dir, self.workdir.as_ref())?;
        let exports = self.env.iter().map(|(name, value)| {
            Ok(Export {
                name: (*name).to_owned(),
                value: environment::expanding(&fill.engine.pieces(value, fill.scope)?),
            })
        });
        let (env, rank_env) = environment::split(exports.collect::<Result<_>>()?, container.is_some());
        let launcher = fill.codes(self.launcher.as_slice())?.pop();
        let (launch, launcher) = launch(launcher.as_deref(), &fill.codes(&self.launcher_args)?, job, scheduler);
        let (setup, reset, samplers) =
            (fill.codes(&self.setup)?, fill.codes(&self.reset)?, self.monitors.values(fill, &|_, _| Ok(()))?);
        let may_spread = scheduler == SchedulerKind::Lsf && job.resources.may_spread();
        let is_on_one_node = job.resources.node_count() == 1 && !may_spread;
        for hook in self.before.iter().chain(&self.after).filter(|_| scheduler == SchedulerKind::Lsf) {
            super::launch::refuse_bsub_line(&fill.code(hook)?, &hook.source)?;
        }
        let profiler_args = fill.codes(&self.profiler_args)?;
        let tpu = self.workers.as_ref().map(|workers| workers.values(job, run_dir, &profiler_args)).transpose()?;
        let launcher =
            tpu.as_ref().filter(|_| matches!(launch, Launch::Workers)).map_or(launcher, |tpu| tpu.launcher.clone());
        let command = fill.codes(&self.command)?.pop().unwrap_or_else(|| ":".to_owned());
        let lines = |template| fill.code(template).map(|code| if code.is_empty() { code } else { code + "\n" });
        let point = if label.is_empty() { String::new() } else { format!(": {label}") };
        let step = if job.step == MAIN_STEP { String::new() } else { format!(", step {},", job.step) };
        Ok(Values {
            title: words::one_line(&format!("Job {} of {}{step} on {}{point}", job.id, facts.name, facts.platform)),
            // A TPU's first worker runs its jobs as a plain host does.
            scheduler: if tpu.is_some() { SchedulerKind::Direct } else { scheduler },
            tpu,
            needs: needs::words(&job.needs),
            grace_s: units::round_up(profile.grace_s),
            creates: job.creates.clone(),
            header: self.ask(fill, job, run_dir, SchedulerKind::header)?,
            modules: modules.iter().flat_map(|names| names.split_whitespace()).map(quote::word).collect(),
            conda,
            conda_root: fill.path(self.conda_root.as_ref())?,
            venv: fill.path(self.venv.as_ref())?,
            env,
            rank_env,
            workdir: fill.path(self.workdir.as_ref())?,
            has_guard: !setup.is_empty() || !reset.is_empty() || !samplers.is_empty(),
            guard_poll_s: if job.resources.node_count() > FEW_NODES { 2.0 } else { 0.5 },
            hook_timeout_s: spec.hook_timeout_s,
            setup,
            before: fill.codes(&self.before)?,
            after: fill.codes(&self.after)?,
            reset,
            samplers,
            launch,
            launcher,
            signal: signal_values(spec.signal.as_ref(), job, launch),
            node_launcher: if is_on_one_node { None } else { fill.codes(self.node_launcher.as_slice())?.pop() },
            ranks_per_node: job.resources.ranks_per_node().unwrap_or(job.resources.task_count()),
            tasks: job.resources.task_count(),
            container,
            profiler: spec
                .profiler
                .as_ref()
                .map(|profiler| profiler::values(profiler, profiler_args))
                .unwrap_or_default(),
            // `exec` would pass over a function that `before` has exported.
            is_one_program: bash::is_one_program(&command)
                && !spec.before.iter().any(|hook| hook.text.contains("export -f")),
            command,
            exit_codes: spec.success.exit_codes.iter().map(u8::to_string).collect::<Vec<_>>().join(" | "),
            require: checks(&spec.success.require, "the output lacks the required"),
            forbid: checks(&spec.success.forbid, "the output holds the forbidden"),
            blocks: self.blocks.iter().map(|(_, parts)| parts.iter().map(lines).collect()).collect::<Result<_>>()?,
            has_launch_block: self.blocks.iter().any(|(block, _)| block.name == "launch"),
        })
    }

    /// The options of an interactive allocation with this job's resources, and a start-up file with its environment.
    pub(crate) fn interactive(&self, engine: &Engine, job: &Job, scope: &Scope) -> Result<(Vec<String>, String)> {
        let (fill, nowhere) = (self.fill(engine, scope), Path::new("/"));
        let start_up = self.layouts.render("shell.sh", &Layouts::context(&self.values(fill, job, "", nowhere)?)?)?;
        Ok((self.ask(fill, job, nowhere, SchedulerKind::arguments)?, start_up))
    }

    /// What the job asks of the scheduler, in the form that `spell` gives it.
    fn ask(&self, fill: Fill<'_>, job: &Job, run_dir: &Path, spell: Spell) -> Result<Vec<String>> {
        let Loaded { facts, profile, .. } = self.loaded;
        let mut extra = Vec::new();
        for (directive, template) in &self.directives {
            let value = template.as_ref().map(|template| fill.engine.text(template, fill.scope)).transpose()?;
            // A value that comes out empty drops its option, so that an option can depend on the point.
            if value.as_deref() != Some("") {
                extra.push((Setting { option: directive.option.clone(), value }, &directive.source));
            }
        }
        let request = Request {
            name: &facts.scheduler_name(job.id),
            job_dir: &layout::job_dir(run_dir, job.id),
            resources: &job.resources,
            tasks_given: self.step.spec.variables.iter().any(|variable| variable.name == "tasks"),
            counts_gpus: profile.limits_of(job.resources.queue.as_deref()).counts_gpus,
        };
        spell(self.step.scheduler, &request, &extra)
    }
}

type Spell = fn(SchedulerKind, &Request<'_>, &[Extra<'_>]) -> Result<Vec<String>>;
