//! What a job file, a profile and a run are, apart from how they are found or stored.

mod container;
pub(crate) mod dialect;
mod job;
pub(crate) mod layout;
mod metric;
mod profile;
mod profiler;
mod remote;
mod resources;
mod retries;
pub(crate) mod sampler;
pub(crate) mod schema;
mod signal;
pub(crate) mod spec;
mod state;
mod tpu;
mod variable;

pub(crate) use container::{Container, Runtime};
pub(crate) use dialect::SchedulerKind;
pub(crate) use job::{Job, JobId, MAIN_STEP, RunFacts};
pub(crate) use metric::{Metric, MetricSource, Reduce, compile_pattern, expand_pattern};
pub(crate) use profile::{Limits, Profile};
pub(crate) use profiler::{Profiler, ProfilerKind};
pub(crate) use remote::Remote;
pub(crate) use resources::Resources;
pub(crate) use retries::{Cause, Retries};
pub(crate) use sampler::{SampleFormat, Sampler};
pub(crate) use signal::Signal;
pub(crate) use spec::{REPETITION, Spec};
pub use state::State;
pub(crate) use tpu::{Creation, Tpu};
pub(crate) use variable::{Values, Variable};
