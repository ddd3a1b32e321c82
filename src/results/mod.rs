//! Reads what jobs wrote, and makes tables of it.

mod collect;
mod metrics;
mod profiles;
mod reduce;
mod selection;
pub(crate) mod table;

pub(crate) use collect::{Collector, Row};
pub(crate) use metrics::Metrics;
pub(crate) use selection::Condition;
