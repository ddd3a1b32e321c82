//! Many jobs in one allocation.

use std::collections::HashSet;

use itertools::Itertools;

use crate::site::{Scheduler, Site};
use crate::support::eventually;

on_schedulers! {
    [
        slurm: Slurm = "needs real Slurm", lsf: Lsf, cobalt: Cobalt, pbs: Pbs, flux: Flux,
        sge: Sge = "needs real Grid Engine", real_flux: RealFlux = "needs real Flux",
        flux_in_pbs: FluxInPbs,
        real_flux_in_slurm: RealFluxInSlurm = "needs real Slurm and real Flux"
    ] [
        each_job_has_its_own_ending,
        a_job_without_time_goes_to_a_later_allocation,
        one_job_is_cancelled_and_the_others_go_on,
        a_cancel_of_all_ends_the_allocation,
        a_failed_setup_fails_the_jobs_once,
        a_job_is_retried_in_its_pack,
        packed_steps_keep_their_order,
        an_update_adds_jobs_in_a_pack_of_their_size,
    ]
}

/// Flux deals out only the GPUs that it finds.
mod with_gpus {
    on_schedulers! {
        [slurm: Slurm = "needs real Slurm", lsf: Lsf, cobalt: Cobalt, pbs: Pbs, flux: Flux] [
            no_core_or_gpu_is_given_twice,
        ]
    }
    use super::no_core_or_gpu_is_given_twice;
}

mod on_two_nodes {
    on_schedulers! {
        [
            slurm: Slurm = "needs real Slurm",
            lsf: Lsf = "needs Open MPI",
            cobalt: Cobalt = "needs Open MPI",
            pbs: Pbs = "needs Open MPI",
            sge: Sge = "needs real Grid Engine",
            flux: Flux,
            real_flux: RealFlux = "needs real Flux",
            flux_in_flux: FluxInFlux,
            real_flux_in_slurm: RealFluxInSlurm = "needs real Slurm and real Flux"
        ] [
            jobs_of_all_shapes_share_one_setup,
        ]
    }
    use super::jobs_of_all_shapes_share_one_setup;
}

const SMALL: &str = "pack: {nodes: 1, time: 20m, cpus_per_node: 2}\n";

pub(crate) fn packed(scheduler: Scheduler, yaml: &str) -> Site {
    Site::new(scheduler, &format!("{SMALL}{yaml}"))
}

fn rows(site: &Site, flags: &str) -> String {
    let csv = site
        .jobgen(&format!("collect --format csv --columns {flags}"))
        .ok()
        .stdout;
    csv.lines().skip(1).join(" ")
}

fn allocations(site: &Site) -> usize {
    site.job_dir(0)
        .join("../../allocations")
        .read_dir()
        .unwrap()
        .count()
}

fn each_job_has_its_own_ending(scheduler: Scheduler) {
    let site = packed(
        scheduler,
        "params: {n: [0, 1, 2, 3, 4]}
command: |
  echo v={{ n }}
  case {{ n }}.$JOBGEN_ATTEMPT in 1.1) exit 3 ;; 2.1) sleep 600 ;; 3.1) kill -KILL $PPID ;; esac
metrics: {v: {pattern: 'v={int}'}}",
    );
    site.submit("--set time=8s");
    site.wait().exits(1);
    assert_eq!(
        rows(&site, "state,v"),
        "succeeded,0 failed,1 timeout,2 failed,3 succeeded,4"
    );
    assert!((0..5).map(|job| site.id(job)).all_equal());
    site.jobgen("retry").ok();
    site.wait().ok();
    assert_eq!(rows(&site, "attempt"), "1 2 2 2 1");
    assert_eq!(allocations(&site), 2);
}

/// Each job waits until as many have started as there is room for, so they must all overlap.
fn no_core_or_gpu_is_given_twice(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "pack: {nodes: 1, time: 20m, cpus_per_node: 8, gpus_per_node: 4}
resources: {gpus_per_node: 2, cpus_per_task: 2}
params: {n: [1, 2, 3, 4, 5, 6]}
env: {CUDA_VISIBLE_DEVICES: '0,1'}
command: |
  cd {{ project_dir }}; mkdir gpus.$CUDA_VISIBLE_DEVICES
  echo $CUDA_VISIBLE_DEVICES >>seen
  until (($(wc -l <seen) >= 2)); do sleep 0.1; done
  sleep 0.3; rmdir gpus.$CUDA_VISIBLE_DEVICES",
    );
    site.submit("--set time=3m");
    site.wait().ok();
    let seen = site.read("seen");
    assert_eq!(seen.lines().collect::<HashSet<_>>(), ["0,1", "2,3"].into());
}

fn a_job_without_time_goes_to_a_later_allocation(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "pack: {nodes: 1, time: 1m, cpus_per_node: 1}
params: {n: [1, 2, 3]}
command: echo {{ n }} $JOBGEN_ATTEMPT >>{{ project_dir }}/ran",
    );
    site.submit("--set time=58s")
        .says("at most 3 allocations")
        .says("Safe to log out");
    let ran = site.await_lines("ran", 3);
    assert_eq!(ran.iter().sorted().join(","), "1 1,2 1,3 1");
    site.wait().ok();
    let starts = site.bash("cat jobgen-runs/*/allocations/*/started.* | grep -c allocations");
    assert_eq!(starts.stdout, "3\n");
}

const GATED: &str = "params: {n: [0, 1, 2, 3]}
command: touch begun; until [[ -e {{ project_dir }}/go ]]; do sleep 0.1; done
reset: echo reset >>{{ project_dir }}/resets
";

fn one_job_is_cancelled_and_the_others_go_on(scheduler: Scheduler) {
    let site = packed(scheduler, GATED);
    site.submit("--set time=4m");
    site.await_file(0, "begun");
    site.await_file(1, "begun");
    site.jobgen("status")
        .ok()
        .prints("waiting for room in its pack");
    site.jobgen("cancel --job 0,3").ok();
    site.await_file(2, "begun");
    site.write("go", "");
    site.wait().exits(1);
    assert_eq!(
        site.states(),
        ["cancelled", "succeeded", "succeeded", "cancelled"]
    );
    assert!(!site.job_dir(3).join("begun").exists());
    assert_eq!(site.read("resets"), "reset\n");
}

fn a_cancel_of_all_ends_the_allocation(scheduler: Scheduler) {
    let site = packed(scheduler, GATED);
    site.submit("--set time=4m");
    site.await_file(1, "begun");
    site.jobgen("cancel").ok();
    site.wait().exits(1);
    assert_eq!(site.states(), ["cancelled"; 4]);
    assert_eq!(site.await_lines("resets", 1), ["reset"]);
    assert_eq!(allocations(&site), 1);
}

fn a_failed_setup_fails_the_jobs_once(scheduler: Scheduler) {
    let site = packed(
        scheduler,
        "params: {n: [1, 2]}\nsetup: exit 7\ncommand: 'true'",
    );
    site.submit("");
    site.wait()
        .exits(1)
        .says("its pack started no job: setup failed");
    assert_eq!(allocations(&site), 1);
}

fn a_job_is_retried_in_its_pack(scheduler: Scheduler) {
    let site = packed(
        scheduler,
        "params: {n: [1, 2, 9]}
retries: {max: 2, after: [failed]}
command: echo v=$JOBGEN_ATTEMPT; ((JOBGEN_ATTEMPT == {{ n }}))
metrics: {v: {pattern: 'v={int}'}}",
    );
    site.submit("--set time=1m");
    site.wait().exits(1);
    assert_eq!(
        rows(&site, "id,v,state --attempts"),
        "0,1,succeeded 1,1,failed 1,2,succeeded 2,1,failed 2,2,failed 2,3,failed"
    );
    assert_eq!(allocations(&site), 1);
}

fn packed_steps_keep_their_order(scheduler: Scheduler) {
    let site = packed(
        scheduler,
        "params: {n: [1, 2, 3]}
steps:
  make:
    command: (({{ n }} != 2)); echo {{ n }} >out
  copy:
    needs: [make]
    command: cp {{ steps.make.dir }}/out .
  sum:
    needs: [copy]
    once: true
    partial: true
    command: for dir in {{ steps.copy.dirs }}; do cat \"$dir/out\"; done",
    );
    site.submit("--set time=1m");
    site.jobgen("wait --timeout 3m").exits(1);
    assert_eq!(
        rows(&site, "state"),
        "succeeded failed succeeded succeeded skipped succeeded succeeded"
    );
    assert_eq!(site.job_file(6, "job.out"), "1\n3\n");
    assert_eq!(allocations(&site), 2);
}

fn an_update_adds_jobs_in_a_pack_of_their_size(scheduler: Scheduler) {
    let site = packed(scheduler, "params: {n: [1, 2]}\ncommand: echo $MINE");
    site.render("--set time=1m").ok();
    let script = site.job_dir(0).join("../../packs/0/job.sh");
    let edited = site
        .read(&script)
        .replace("\njobgen_run_pack", "\nexport MINE=edit\njobgen_run_pack");
    site.write(&script, edited);
    site.jobgen("submit").ok();
    site.wait().ok();
    site.jobgen("update --set n=[1,2,3] --submit")
        .ok()
        .prints("1 added: job 2\n0 changed");
    site.wait().ok();
    assert_eq!(site.job_file(2, "job.out"), "edit\n");
    site.jobgen("update --set n=[1,2,3,4] --set pack.time=5m --submit")
        .ok()
        .prints("0 changed")
        .prints("1 allocation, at most 0.09 node-hours");
    site.wait().ok();
}

fn jobs_of_all_shapes_share_one_setup(scheduler: Scheduler) {
    let site = Site::new(
        scheduler,
        "pack: {nodes: 2, time: 20m, cpus_per_node: 2}
resources: {nodes: [1, 2], tasks_per_node: [1, 2]}
repeat: 4
setup: echo $JOBGEN_NODE >>{{ project_dir }}/setups
reset: echo $JOBGEN_NODE >>{{ project_dir }}/resets
command: |
  grep -qx $(uname -n) $JOBGEN_HOSTFILE
  echo $JOBGEN_SIZE; (({{ tasks }} > 1)) && exit
  uname -n >>{{ project_dir }}/alone
  until (($(wc -l <{{ project_dir }}/alone) == 4)); do sleep 0.1; done",
    );
    site.submit("--set time=1m");
    site.wait().ok();
    for (job, tasks) in [(0, 1), (4, 2), (8, 2), (15, 4)] {
        assert_eq!(
            site.job_file(job, "job.out"),
            format!("{tasks}\n").repeat(tasks)
        );
    }
    for file in ["setups", "resets"] {
        assert_eq!(site.read(file).lines().unique().count(), 2);
        assert_eq!(site.read(file).lines().count(), 2);
    }
    assert!(site.read("alone").lines().counts().into_values().eq([2, 2]));
    assert_eq!(allocations(&site), 1);
}

#[test]
fn energy_goes_to_a_job_only_for_what_it_had_alone() {
    let site = Site::new(
        Scheduler::Pbs,
        r"pack: {nodes: 1, time: 20m, cpus_per_node: 2, gpus_per_node: 2}
resources: {cpus_per_task: [2, 1], gpus_per_node: [0, 1]}
where: cpus_per_task == 1 or gpus_per_node == 0
repeat: 2
samplers:
  meter: {command: 'echo 0 100; echo 1 50', interval: 0.2s, pattern: '(?P<device>\d) (?P<power>\d+)', measures: gpu}
monitors: [meter]
command: sleep 1.5",
    );
    site.submit("--set time=1m");
    site.wait().ok();
    assert_eq!(
        rows(&site, "id,mean_power_w"),
        "0,150.0 1,150.0 2, 3, 4,100.0 5,50.0"
    );
    site.jobgen("collect")
        .says("so the energy is their allocation's: 0.");
}

#[test]
fn a_pack_that_is_killed_loses_only_its_running_jobs() {
    let site = packed(Scheduler::Pbs, &GATED.replace("reset", "#"));
    site.submit("--set time=1m");
    site.await_file(0, "begun");
    site.await_file(1, "begun");
    let mark = format!("STAND_IN_JOB={}", site.accepted()[0].display());
    site.bash(&format!(
        "for signal in STOP KILL; do
            kill -$signal $(grep -lsxzF '{mark}' /proc/[0-9]*/environ | cut -d/ -f3) || true
        done"
    ));
    site.write("go", "");
    site.jobgen("wait --timeout 3m").exits(1);
    assert_eq!(
        rows(&site, "state,attempt"),
        "failed,1 failed,1 succeeded,1 succeeded,1"
    );
}

#[test]
fn what_cannot_be_packed_is_refused_at_render() {
    for (yaml, message) in [
        (
            "pack: {time: 5m}",
            "job 0 may take 10m, but its pack has only 5m",
        ),
        (
            "pack: {nodes: 1}\nresources: {nodes: 2}",
            "does not fit into its pack",
        ),
        (
            "pack: {cpus_per_node: 2}\nresources: {cpus_per_task: 4}",
            "does not fit",
        ),
        (
            "pack: true\nresources: {nodes: 2}\nlauncher: none",
            "no launcher",
        ),
        (
            "pack: true\nrepeat: 101\nsetup: echo {{ job_id }}",
            "over 100 different packs",
        ),
        ("pack: 4", "`pack: true`"),
        ("pack: {node: 4}", "`nodes`"),
    ] {
        let site = Site::new(Scheduler::Pbs, &format!("{yaml}\ncommand: 'true'"));
        site.render("").exits(2).says(message).says("jobgen.yaml:1");
    }
}

#[test]
fn a_pack_is_sized_from_the_profile() {
    let site = Site::new(Scheduler::Pbs, "pack: true\nrepeat: 5000\ncommand: 'true'");
    let plan = |flags: &str| {
        let plan = site
            .jobgen(&format!("plan --json --set time=10m {flags}"))
            .ok()
            .json();
        (
            plan["allocations"].as_u64().unwrap(),
            (plan["node_hours"].as_f64().unwrap() * 60.0).round(),
        )
    };
    // 64 cores take 79 rounds. Four nodes are the fewest that end within four hours.
    assert_eq!(plan("-p polaris --set queue=preemptable"), (1, 4.0 * 202.0));
    // The queue wants at least 10 nodes.
    assert_eq!(plan("-p polaris --set queue=prod"), (1, 10.0 * 82.0));
    // It allows 2 nodes for an hour, which is five rounds.
    assert_eq!(plan("-p polaris").0, 8);
}

#[test]
#[ignore = "needs real Slurm"]
fn here_packs_into_the_users_own_allocation() {
    let site = Site::new(
        Scheduler::Slurm,
        "resources: {tasks: [1, 2], time: [1m, 1h]}\nrepeat: 3\ncommand: echo $SLURM_JOB_ID",
    );
    site.jobgen("run --here")
        .exits(2)
        .says("needs an allocation");
    let jobgen = env!("CARGO_BIN_EXE_jobgen");
    let inside =
        format!("'{jobgen}' run --here; echo $? $SLURM_JOB_ID $(squeue -h -j $SLURM_JOB_ID -o %T)");
    site.write("inside.sh", inside);
    let told = site
        .bash("salloc -N2 --ntasks-per-node=2 -t 10 bash inside.sh")
        .ok();
    let told = told.says("in this allocation").says("too little time");
    let id = site.id(0);
    told.prints(&format!("1 {id} RUNNING"));
    let expected = [["succeeded"; 3], ["rendered"; 3]].repeat(2).concat();
    assert_eq!(site.states(), expected);
    assert_eq!(site.job_file(6, "job.out"), format!("{id}\n{id}\n"));

    site.bash(&format!(
        "salloc -n2 -t 10 '{jobgen}' run --here --set time=1h"
    ))
    .exits(1)
    .says("too little time for jobs 0-5");
}

#[test]
#[ignore = "needs real Slurm"]
fn one_rank_jobs_are_no_steps_and_mpi_jobs_keep_to_the_profiles_limit() {
    let site = Site::new(
        Scheduler::Slurm,
        "pack: {nodes: 1, time: 20m, cpus_per_node: 8}
resources: {tasks: [1, 2]}
repeat: 6
command: |
  cd {{ project_dir }}; (({{ tasks }} > 1 && JOBGEN_RANK == 0)) || exit 0
  touch at.{{ job_id }}; ls at.* | wc -l >>counts; sleep 1; rm at.{{ job_id }}",
    );
    site.profile("max_steps: 2");
    site.submit("--set time=1m");
    site.wait().ok();
    assert_eq!(site.read("counts").lines().max(), Some("2"));
    let steps = format!("sacct -nP -j {} -o JobID | grep -c '\\.[0-9]'", site.id(0));
    eventually("accounting has the steps", || {
        site.bash(&steps).stdout == "7\n"
    });
}
