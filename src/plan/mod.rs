//! Turns a job's resources and parameters into a list of checked jobs.

mod column;
mod limits;
mod order;
mod slot;
mod sweep;

pub(crate) use limits::LimitCheck;
pub(crate) use sweep::{Sweep, Tally};
