//! The words that put a profiler around a rank.

use serde::Serialize;

use crate::model::{Profiler, ProfilerKind};

#[derive(Default, Serialize)]
pub(super) struct ProfilerValues {
    kind: Option<ProfilerKind>,
    prefix: Option<String>,
    version: Option<String>,
    uses_fallback: bool,
}

/// `arguments` are the user's, as bash text.
pub(super) fn values(profiler: &Profiler, arguments: Vec<String>) -> ProfilerValues {
    let (start, end) = match profiler.kind {
        // nsys expands `%` in its output's name.
        ProfilerKind::Nsys => (
            Some(r#"nsys profile --force-overwrite true --output "${JOBGEN_JOB_DIR//%/%%}/profile.$JOBGEN_RANK""#),
            None,
        ),
        ProfilerKind::Rocprof => (Some(r#"rocprof --stats -o "$JOBGEN_JOB_DIR/profile.$JOBGEN_RANK.csv""#), None),
        ProfilerKind::Rocprofv3 => {
            (Some(r#"rocprofv3 --kernel-trace --stats -d "$JOBGEN_JOB_DIR" -o "profile.$JOBGEN_RANK""#), Some("--"))
        }
        ProfilerKind::Cupti | ProfilerKind::Tpu => (None, None),
    };
    let delay = profiler.delay_s.map(|seconds| format!("--delay {seconds}"));
    let duration = profiler
        .duration_s
        .map(|seconds| format!("--duration {seconds} --kill {}", if profiler.stops { "sigterm" } else { "none" }));
    let words = |start: &str| {
        [start.to_owned()].into_iter().chain(delay).chain(duration).chain(arguments).chain(end.map(str::to_owned))
    };
    ProfilerValues {
        kind: Some(profiler.kind),
        prefix: start.map(|start| words(start).collect::<Vec<_>>().join(" ")),
        version: profiler.version.clone(),
        uses_fallback: profiler.uses_fallback.is_some(),
    }
}
