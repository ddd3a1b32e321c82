//! `--where`, on the jobs of a run.

use crate::engine::Run;
use crate::error::Result;
use crate::input::{Engine, Template, Text};
use crate::model::{Job, JobId};

pub(crate) struct Condition<'a> {
    run: &'a Run,
    engine: Engine,
    expression: Template,
}

impl<'a> Condition<'a> {
    pub(crate) fn new(run: &'a Run, text: &str) -> Result<Self> {
        let mut engine = Engine::new();
        let expression = engine.expression(&Text::named("--where", text))?;
        let mut names = Job::names_of(&run.stored.jobs);
        names.extend(["id", "state", "exit_code"].map(str::to_owned));
        expression.check_names(&names)?;
        Ok(Self { run, engine, expression })
    }

    pub(crate) fn holds(&self, id: JobId) -> Result<bool> {
        let (stored, record) = (&self.run.stored, &self.run.records()[id]);
        let mut scope = stored.manifest.facts.scope(&stored.dir);
        stored.jobs[id].fill_scope(&mut scope, &stored.dir);
        scope.insert("id", &id);
        scope.insert("state", &record.state);
        scope.insert("exit_code", &record.exit_code);
        // A parameter that only other steps have selects none of this step's jobs.
        let lacks_a_name = || self.expression.names().iter().any(|name| scope.get(name).is_none());
        self.engine.holds(&self.expression, &scope).or_else(|error| if lacks_a_name() { Ok(false) } else { Err(error) })
    }
}
