//! The patterns under `success`, as `job.sh` tests them.

use serde::Serialize;

use crate::host::quote;
use crate::input::{Text, words};
use crate::model::expand_pattern;

#[derive(Serialize)]
pub(super) struct Check {
    pattern: String,
    reason: String,
}

pub(super) fn checks(patterns: &[Text], complaint: &str) -> Vec<Check> {
    let check = |pattern: &Text| Check {
        pattern: quote::quoted(&expand_pattern(pattern.text.trim_end_matches('\n'), || "(?:".to_owned())),
        reason: quote::quoted(&format!("reason={complaint} pattern: {}", words::one_line(pattern.text.trim_end()))),
    };
    patterns.iter().map(check).collect()
}
