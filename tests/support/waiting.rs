//! Waiting on conditions.

use std::thread;
use std::time::{Duration, Instant};

/// How long anything may take before it counts as hung.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Asks `probe` until it answers; `None` if it has not after `limit`.
pub(super) fn within<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let late = start.elapsed() > limit;
        let answer = probe();
        if answer.is_some() || late {
            return answer;
        }
        let pause = start.elapsed() / 4;
        thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
}

/// Waits for `probe` to give a value. `what` completes the sentence "gave up waiting until".
#[track_caller]
pub fn eventually_some<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    match within(PATIENCE, probe) {
        Some(value) => value,
        None => panic!("gave up waiting until {what}"),
    }
}

/// Waits for `condition` to hold.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    eventually_some(what, || condition().then_some(()));
}
