//! One suite that every back end must pass, and what is peculiar to each.

#[path = "../slurm/cluster.rs"]
#[allow(dead_code, reason = "the Slurm tests use the rest")]
mod cluster;
#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod on_schedulers;

mod cobalt_habits;
mod every_scheduler;
mod expectations;
mod export;
mod flux_habits;
mod lsf_habits;
mod pack_slots;
mod packs;
mod pbs_habits;
mod requests;
mod scripts;
mod sge_habits;
mod signal;
mod site;
mod stand_ins;
mod steps;
mod tpu_bill;
mod tpu_jobs;
mod two_nodes;
mod unattended;
mod variables;
