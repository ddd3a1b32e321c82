//! One suite that every back end must pass, and what is peculiar to LSF, Cobalt, PBS and Cloud TPU.

#[path = "../slurm/cluster.rs"]
#[allow(dead_code, reason = "the Slurm tests use the rest")]
mod cluster;
#[path = "../support/mod.rs"]
mod support;

/// Makes a test of each function for each scheduler, as in `lsf::a_forgotten_job`. `= "REASON"` ignores them there.
macro_rules! on_schedulers {
    ($([$($module:ident: $scheduler:ident $(= $need:literal)?),+] $tests:tt)+) => {
        $($(on_schedulers!(@module $module $scheduler [$(#[ignore = $need])?] $tests);)+)+
    };
    (@module $module:ident $scheduler:ident $attributes:tt [$($test:ident),+ $(,)?]) => {
        mod $module {
            $(on_schedulers!(@test $scheduler $attributes $test);)+
        }
    };
    (@test $scheduler:ident [$($attribute:tt)*] $test:ident) => {
        #[test]
        $($attribute)*
        fn $test() {
            super::$test(crate::site::Scheduler::$scheduler);
        }
    };
}

mod every_scheduler;
mod pitfalls;
mod signal;
mod site;
mod stand_ins;
mod steps;
mod tpu_bill;
mod tpu_jobs;
mod two_nodes;
