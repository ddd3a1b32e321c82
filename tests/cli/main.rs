//! From a job file to scripts and results, through the command line and without a scheduler.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod commands;
mod environment;
mod files;
mod helpers;
mod hints;
mod layers;
mod pitfalls;
mod profiles;
mod quoting;
mod review;
mod shape;
mod sweep;
mod tables;
