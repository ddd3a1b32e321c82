//! Every partition of an MI300 repeats the power of its package.

use std::collections::HashSet;

use super::meter::{DeviceEnergy, Measured};

/// No node holds more AMD packages.
const MOST_PACKAGES: usize = 8;

/// Keeps one device of each package. With `may_guess`, packages that the tool did not name are told by their readings.
pub(super) fn count_once(measured: &mut Measured, may_guess: bool) {
    let listed = measured.devices.len();
    if measured.devices.iter().any(|device| device.package.is_some()) {
        let mut seen = HashSet::new();
        measured.devices.retain(|device| device.package.clone().is_none_or(|package| seen.insert(package)));
    } else if let Some(size) = group_size(&measured.devices).filter(|_| may_guess) {
        measured.devices = std::mem::take(&mut measured.devices).into_iter().step_by(size).collect();
        measured.warnings.push(format!(
            "{listed} devices read alike in groups of {size}, so each group was counted once, as one partitioned GPU"
        ));
    }
    if measured.devices.len() < listed {
        measured.peak_w = None;
    }
}

fn group_size(devices: &[DeviceEnergy]) -> Option<usize> {
    let count = devices.len();
    if count <= MOST_PACKAGES {
        return None;
    }
    let reads_alike = |group: &[DeviceEnergy]| group.iter().all(|one| (one.wh - group[0].wh).abs() <= 0.02 * one.wh);
    let mut sizes = (count.div_ceil(MOST_PACKAGES)..=8)
        .filter(|size| count.is_multiple_of(*size) && devices.chunks(*size).all(reads_alike));
    // Under an even load the borders between packages do not show, and a full node is the likeliest.
    if reads_alike(devices) { sizes.next() } else { sizes.next_back() }
}
