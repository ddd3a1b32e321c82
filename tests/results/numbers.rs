//! Numbers that a pattern could get wrong, and correcting a pattern after the run.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn a_number_is_read_whole_or_not_at_all() {
    let cases = json!([
        ["loss {float}", "loss 0.5\nloss nan", "last", null],
        ["loss {float}", "loss 0.5\nloss nan", "first", 0.5],
        ["loss {float}", "loss 0.5\nloss nan", "count", 2],
        ["loss {float}", "loss NaN\nloss 0.5", "last", 0.5],
        ["loss {float}", "loss NaN\nloss 0.5", "first", null],
        ["loss {float}", "loss -Inf\nloss 0.5", "mean", null],
        ["loss {float}", "loss Infinity\nloss 0.5", "min", null],
        ["loss {float}", "loss -nan\nloss 0.5", "max", null],
        ["loss {float}", "loss INF\nloss 1\nloss 2", "std", null],
        ["loss (\\S+)", "loss nan\nloss 0.5", "sum", null],
        ["loss {word}", "loss nan", "last", "nan"],
        ["loss {float}", "loss 0.5\nloss info", "last", 0.5],
        ["t={float}ms", "t=1ms\nt=infms", "last", null],
        ["Perf.*{float}", "Perf   123.45", "last", 123.45],
        ["Perf.*{float}", "Perf=-1.5e-3", "last", -0.0015],
        ["Perf.*{float}", "Perf....123", "last", 123],
        ["Perf.*{int}", "Perf node-12", "last", 12],
        ["Perf.*{int}", "Perf 1.25", "last", null],
        ["Perf.*{float}", "Perf 1,234", "last", null],
        ["Perf\\D*{float}", "Perf -3", "last", -3],
        ["v1\\.{int}", "v1.25", "last", 25],
        ["x -{int}", "x -25", "last", 25],
        ["{int} cells", "1.5 cells", "last", null],
        ["{float} cells", "1,234 cells", "last", null],
        ["n={float}", "n=1,234,567", "last", null],
        ["n={float},", "n=1,234,567", "last", 1],
        ["n={int}", "n=1,2", "last", 1],
        ["n={int}", "n=1,2345", "last", 1],
        ["n={float}", "n=0.5,123", "last", 0.5],
        ["n={int}", "n=12.", "last", 12],
        ["x={int}", "x=1.5e3", "last", null],
        ["x={int}", "x=1e3", "last", null],
        ["x={int}.*s", "x=1.5 s", "last", null],
        ["x={int}\\.{int}", "x=1.5", "last", 1],
    ]);
    let (sandbox, cases) = (Sandbox::new(), cases.as_array().unwrap());
    let mut job = json!({"command": "true", "workdir": "."});
    for (n, case) in cases.iter().enumerate() {
        sandbox.write(format!("{n}.log"), case[1].as_str().unwrap());
        job["metrics"][format!("m{n}")] = json!({"pattern": case[0], "reduce": case[2], "file": format!("{n}.log")});
    }
    sandbox.write("jobgen.yaml", job.to_string());
    let rows =
        sandbox.jobgen("run --json").ok().says("no `m0`: the job printed `nan`").says("a piece of a number").json();
    for (n, case) in cases.iter().enumerate() {
        assert_eq!(rows[0][format!("m{n}")], case[3], "{case}");
    }
}

#[test]
fn nan_does_not_meet_a_required_number() {
    Sandbox::with_job("command: echo loss nan\nsuccess: {require: 'loss {float}'}").jobgen("run").exits(1);
}

#[test]
fn a_pattern_is_corrected_after_the_run() {
    let sandbox = Sandbox::with_job("command: echo a=1 b=2 | tee log\nmetrics: {a: 'A={int}'}\nvariants: {v: {}}");
    sandbox.write("site/mine.yaml", "extends: local");
    sandbox.jobgen("run -p site/mine.yaml --variant v").ok().says("`A={int}` did not match").says("collect -f");
    sandbox.write(
        "jobgen.yaml",
        "metrics: {a: 'a={int}'}\nvariants: {v: {metrics: {b: 'b={int}'}}}\nper_platform: {mine: {outputs: log}}",
    );
    sandbox.jobgen("collect -f jobgen.yaml --to out --format csv").ok().prints(",a,b,").prints(",1,2,");
    assert_eq!(sandbox.read("out/0/log"), "a=1 b=2\n");
    assert_eq!(sandbox.collected("", "a"), json!([null]));
}
