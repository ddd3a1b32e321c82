//! `jobgen energy`

mod formats;
mod samples;
#[path = "../support/mod.rs"]
mod support;
