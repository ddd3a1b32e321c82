//! Ctrl-C as a flag, so that work stops where it is safe to.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::SIGINT;
use signal_hook::flag;

use crate::error::{Error, Result};

static PRESSED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on the first Ctrl-C sets the flag, and a second one ends the program.
pub(crate) fn catch() {
    // Without the handlers Ctrl-C ends the program at once, which a run also survives.
    _ = flag::register_conditional_shutdown(SIGINT, 130, PRESSED.clone());
    _ = flag::register(SIGINT, PRESSED.clone());
}

pub(crate) fn check() -> Result<()> {
    if PRESSED.load(Ordering::Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
}

pub(crate) fn sleep(seconds: f64) -> Result<()> {
    let end = Instant::now() + Duration::from_secs_f64(seconds.max(0.0));
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        check()?;
        std::thread::sleep(left.min(Duration::from_millis(50)));
    }
    check()
}
