//! Tells a listener, if there is one, of each outside command as it starts.

use std::sync::OnceLock;

static LISTENER: OnceLock<fn(&str)> = OnceLock::new();

pub(crate) fn listen(listener: fn(&str)) {
    _ = LISTENER.set(listener);
}

pub(crate) fn is_on() -> bool {
    LISTENER.get().is_some()
}

pub(super) fn tell(line: impl FnOnce() -> String) {
    if let Some(listener) = LISTENER.get() {
        listener(&line());
    }
}
