//! Turns a job's resources and parameters into a list of checked jobs.

mod column;
mod limits;
mod order;
mod slot;
mod sweep;
mod unread;

pub(crate) use limits::{LimitCheck, check_resources};
pub(crate) use sweep::{Sweep, Tally};
pub(crate) use unread::warn_of_unread;
