//! Checks and renders the jobs of a run, one at a time.

use std::collections::HashSet;
use std::path::Path;

use super::definition::Project;
use super::packs::{PackedStep, Packs};
use crate::engine::Observer;
use crate::error::{Error, Result, Warnings};
use crate::host::interrupt;
use crate::input::{Engine, Scope, Template, words};
use crate::load::{Loaded, StepSpec};
use crate::model::spec::STEPS;
use crate::model::{Job, Notify, Resources, Spec};
use crate::plan::packing::cost::Cost;
use crate::plan::{LimitCheck, Numbering, Pairing, Sweep, Tally, warn_of_unread};
use crate::render::{self, Content, Created, Entry, Folder, Readers, Renderer};
use crate::results::Metrics;
use crate::store::Staging;

/// A job with its files, and what it takes to render more for it.
pub(super) struct Point<'a> {
    pub(super) job: Job,
    pub(super) step: &'a StepSpec,
    pub(super) folder: Folder<'a>,
    pub(super) renderer: &'a Renderer<'a>,
    pub(super) engine: &'a Engine,
    pub(super) scope: &'a Scope,
    pub(super) created: &'a Created,
    pub(super) sweep: &'a Sweep,
}

type Take<'a> = dyn FnMut(Point<'_>) -> Result<()> + 'a;

/// What a run comes to.
pub(crate) struct Totals {
    pub(crate) tally: Tally,
    pub(crate) cost: Cost,
    pub(super) packs: Packs,
    pub(super) notify: Option<Notify>,
    /// The axes of each step.
    pub(super) axes: Vec<Vec<String>>,
}

/// A step, compiled.
struct Stage<'a> {
    step: &'a StepSpec,
    sweep: Sweep,
    renderer: Renderer<'a>,
    metrics: Metrics,
    axes: Vec<String>,
    /// The names that something reads.
    used: HashSet<String>,
}

/// What is gathered across the steps.
struct Walker<'a> {
    project: &'a Project,
    run_dir: &'a Path,
    engine: Engine,
    created: Created,
    warnings: Warnings,
    totals: Totals,
}

impl Project {
    /// Walks the jobs as if for the next run.
    pub(super) fn walk_next_run(
        &self,
        observer: &mut dyn Observer,
        take: &mut Take<'_>,
    ) -> Result<Totals> {
        self.walk(
            &Staging::next_dir(&self.run_name())?,
            Numbering::default(),
            Packs::default(),
            observer,
            take,
        )
    }

    pub(super) fn walk(
        &self,
        run_dir: &Path,
        numbering: Numbering<'_>,
        packs: Packs,
        observer: &mut dyn Observer,
        take: &mut Take<'_>,
    ) -> Result<Totals> {
        let (mut engine, mut pairing) = (Engine::new(), Pairing::new(run_dir, numbering));
        let stages = self
            .steps
            .iter()
            .map(|step| Stage::compile(step, &self.loaded, &mut engine));
        let mut stages = stages.collect::<Result<Vec<_>>>()?;
        let mut warnings = self.loaded.warnings.clone();
        self.draw_sample(&mut stages, &mut warnings)?;
        self.check_added_params(&stages)?;
        for Stage {
            step, axes, used, ..
        } in &stages
        {
            pairing.add_step(
                &step.name.text,
                &step.spec,
                axes.clone(),
                used.contains(STEPS),
            );
        }
        let totals = Totals {
            tally: Tally::default(),
            cost: Cost::default(),
            packs,
            notify: self.notify(run_dir)?,
            axes: Vec::new(),
        };
        let mut walker = Walker {
            project: self,
            run_dir,
            engine,
            created: Created::default(),
            warnings,
            totals,
        };
        let (mut has_points, mut refusal) = (false, None);
        for (index, stage) in stages.iter().enumerate() {
            pairing.begin(index);
            let tally = walker.walk(stage, &mut pairing, &mut |point| {
                observer.advance(point.job.id, 0, "jobs so far");
                take(point)
            });
            let tally = tally.map_err(|error| {
                if error.has_place() && stages.len() > 1 {
                    error.note(format!("in step `{}`", stage.step.name.text))
                } else {
                    error
                }
            })?;
            has_points |=
                tally.kept > 0 && (!stage.step.once || self.steps.iter().all(|step| step.once));
            refusal = refusal.or_else(|| stage.sweep.refuse_empty(&tally));
            walker
                .totals
                .axes
                .push([&stage.axes[..], &tally.axes].concat());
            walker.totals.tally.add(tally);
        }
        let Walker {
            mut warnings,
            totals,
            ..
        } = walker;
        if let Some(error) = refusal.filter(|_| !has_points) {
            return Err(error);
        }
        // A trial has lost the command that reads the parameters.
        if self.trial.is_none() {
            let used = stages
                .iter()
                .flat_map(|stage| &stage.used)
                .cloned()
                .collect();
            for step in &self.steps {
                warn_of_unread(&step.spec, &totals.tally.axes, &used, &mut warnings);
            }
        }
        warnings
            .take()
            .iter()
            .for_each(|warning| observer.warn(warning));
        Ok(totals)
    }

    fn notify(&self, run_dir: &Path) -> Result<Option<Notify>> {
        let written = self.steps[0].spec.notify.as_ref();
        let facts = &self.loaded.facts;
        written
            .map(|written| render::notify(written, facts, run_dir))
            .transpose()
    }

    fn draw_sample(&self, stages: &mut [Stage<'_>], warnings: &mut Warnings) -> Result<()> {
        let Some(sample) = &self.steps[0].spec.sample else {
            return Ok(());
        };
        let Loaded {
            source_dir, facts, ..
        } = &self.loaded;
        let mut top = self.loaded.tree.clone();
        top.remove(STEPS);
        let draws = Sweep::draw(&Spec::read(&top)?, sample, source_dir, facts, warnings)?;
        for stage in stages {
            stage.sweep.draws = Some(draws.clone());
        }
        Ok(())
    }

    fn check_added_params(&self, stages: &[Stage<'_>]) -> Result<()> {
        for (step, name) in &self.loaded.added_params {
            let stages = stages.iter().filter(|stage| {
                step.as_ref()
                    .is_none_or(|step| stage.step.name.text == *step)
            });
            if !stages.clone().any(|stage| stage.used.contains(&name.text)) {
                let variables = stages.flat_map(|stage| &stage.step.spec.variables);
                let known = variables
                    .map(|variable| variable.name.as_str())
                    .chain(Resources::NAMES);
                let known: indexmap::IndexSet<&str> =
                    known.filter(|known| *known != name.text).collect();
                let owner = step
                    .as_ref()
                    .map_or("the job".to_owned(), |step| format!("step `{step}`"));
                let error = name.error(format!("{owner} has no parameter `{}`", name.text));
                return Err(error.help(words::suggest(&name.text, known)));
            }
        }
        Ok(())
    }
}

impl Walker<'_> {
    fn walk(
        &mut self,
        stage: &Stage<'_>,
        pairing: &mut Pairing<'_>,
        take: &mut Take<'_>,
    ) -> Result<Tally> {
        /// Reviewing starts bash, so it is done for a few differing commands only.
        const MOST_REVIEWS: usize = 8;
        let Self {
            project,
            run_dir,
            engine,
            created,
            warnings,
            totals,
        } = self;
        let (
            Stage {
                step,
                sweep,
                renderer,
                metrics,
                axes,
                ..
            },
            Loaded { profile, facts, .. },
        ) = (stage, &project.loaded);
        let packed = step.pack().map(|pack| PackedStep {
            step,
            pack,
            profile,
            renderer,
            engine,
            run_dir,
        });
        let is_packed = packed.is_some();
        let (limits, mut reviewed) = (
            LimitCheck {
                profile,
                sweep,
                is_packed,
            },
            HashSet::new(),
        );
        let mut is_on_trial = project.trial.as_ref() == Some(&step.name.text);
        let mut readers = Readers::default();
        created.begin(&step.name.text);
        let tally = sweep.walk(engine, facts, pairing, &mut |mut job, scope, label| {
            interrupt::check()?;
            if project.trial.is_some() {
                if !std::mem::take(&mut is_on_trial) {
                    return Ok(());
                }
                job = for_trial(job, |small| limits.check(small, warnings).is_ok());
            }
            if step.login {
                job.resources
                    .keep_only(|name| name == "time" || axes.iter().any(|axis| axis == name));
            } else {
                limits.check(&job.resources, warnings)?;
            }
            step.spec
                .signal
                .iter()
                .try_for_each(|signal| signal.check(job.resources.time_limit_s))?;
            metrics.check_bounds(engine, scope)?;
            job.creates = renderer.creates(engine, scope, created)?;
            if reviewed.len() < MOST_REVIEWS
                && reviewed.insert((
                    renderer.outline(engine, scope)?,
                    job.resources.task_count() > 1,
                ))
            {
                renderer.review(engine, &job, scope, created, warnings)?;
            }
            renderer.refuse_shared_metric_files(engine, scope, (job.id, run_dir), &mut readers)?;
            let folder = renderer.folder(engine, &job, scope, label, run_dir, created)?;
            let is_own =
                |input: &Entry| matches!(input.content, Content::Text { .. } | Content::Copy(_));
            job.has_own_inputs = folder.inputs().iter().any(is_own);
            if let Some(step) = packed {
                job.pack = Some(totals.packs.add(step, &job, scope, folder.has_launcher())?);
            } else if !step.login {
                totals.cost.add(&job.resources);
            }
            take(Point {
                job,
                step,
                folder,
                renderer,
                engine,
                scope,
                created,
                sweep,
            })
        });
        let tally = tally?;
        if let Some(step) = packed {
            totals.packs.finish_step(step, &mut totals.cost, warnings)?;
        }
        if let Some(warning) = emptiness(step, &tally) {
            warnings.add(warning);
        }
        Ok(tally)
    }
}

/// The job as the only one of a run, and as small as the platform allows.
fn for_trial(job: Job, is_allowed: impl FnOnce(&Resources) -> bool) -> Job {
    let smallest = Some(job.resources.for_trial()).filter(is_allowed);
    Job {
        id: 0,
        needs: Vec::new(),
        resources: smallest.unwrap_or(job.resources),
        ..job
    }
}

/// Says why a step has no job, if it has none.
fn emptiness(step: &StepSpec, tally: &Tally) -> Option<Error> {
    let cause = if tally.unpaired > 0 {
        "a step that it needs has none for its points"
    } else {
        "`where` drops all"
    };
    let name = &step.name;
    (tally.kept == 0).then(|| name.error(format!("step `{}` has no job: {cause}", name.text)))
}

impl<'a> Stage<'a> {
    fn compile(step: &'a StepSpec, loaded: &'a Loaded, engine: &mut Engine) -> Result<Self> {
        let spec = &step.spec;
        let sweep = Sweep::compile(spec, &loaded.source_dir, engine)?;
        let renderer = Renderer::compile(loaded, step, engine)?;
        let names = sweep.names();
        renderer.check_names(&names)?;
        renderer.check_partial(sweep.templates())?;
        // A stored job has its time and memory only as numbers, and no folders of other steps.
        let is_stored = |name: &&String| match name.as_str() {
            "time" | "memory_per_node" => false,
            name => name != STEPS || sweep.origin(name).is_some(),
        };
        let stored: Vec<String> = names.iter().filter(is_stored).cloned().collect();
        let metrics = Metrics::compile(&spec.metrics, &stored, engine)?;
        let outputs = spec
            .outputs
            .iter()
            .map(|glob| engine.template(glob))
            .collect::<Result<Vec<_>>>()?;
        for template in &outputs {
            template.check_names(&stored)?;
            if let (Err(cause), []) = (glob::Pattern::new(&template.source.text), template.names())
            {
                return Err(template
                    .source
                    .error(format!("not a valid glob: {}", cause.msg)));
            }
        }
        let templates = sweep
            .templates()
            .chain(renderer.templates())
            .chain(metrics.templates())
            .chain(&outputs);
        let used = templates.flat_map(Template::names).cloned().collect();
        let axes = sweep.axes(engine, &loaded.facts);
        Ok(Self {
            step,
            sweep,
            renderer,
            metrics,
            axes,
            used,
        })
    }
}
