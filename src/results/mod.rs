//! Reads what jobs wrote, and makes tables of it.

mod collect;
pub(crate) mod energy;
mod metrics;
mod profiles;
mod reduce;
mod selection;
pub(crate) mod table;

pub(crate) use collect::{Collector, Row};
pub(crate) use metrics::Metrics;
pub(crate) use selection::Condition;
