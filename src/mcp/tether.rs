//! How a call that is blocked on another thread learns that its client no longer waits for it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    /// The user wants the work stopped.
    Cancelled,
    /// The client ran out of patience. The work carries on.
    TimedOut,
    /// The client closed its end. The work carries on, and an answer may still be read.
    HungUp,
}

impl Release {
    /// The protocol has only free text for this. The official SDKs say "timed out" or "timeout".
    pub fn for_reason(reason: Option<&str>) -> Self {
        let reason = reason.unwrap_or_default().to_lowercase().replace([' ', '_', '-'], "");
        let is_timeout =
            ["timedout", "timeout", "deadline"].iter().any(|word| reason.contains(word));
        if is_timeout { Self::TimedOut } else { Self::Cancelled }
    }
}

type Hook = Box<dyn FnOnce(Release) + Send>;

#[derive(Default)]
struct State {
    release: Option<Release>,
    hook: Option<Hook>,
}

#[derive(Clone, Default)]
pub struct Tether(Arc<Mutex<State>>);

impl Tether {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn released(&self) -> Option<Release> {
        self.lock().release
    }

    /// Whether an answer would be thrown away.
    pub fn is_unheard(&self) -> bool {
        matches!(self.released(), Some(Release::Cancelled | Release::TimedOut))
    }

    pub fn release(&self, how: Release) {
        let mut state = self.lock();
        state.release.get_or_insert(how);
        if let Some(hook) = state.hook.take() {
            hook(how);
        }
    }

    /// Does `work`, and calls `hook` if the tether is released before or during it.
    pub fn during<T>(
        &self,
        hook: impl FnOnce(Release) + Send + 'static,
        work: impl FnOnce() -> T,
    ) -> T {
        {
            let mut state = self.lock();
            match state.release {
                Some(how) => hook(how),
                None => state.hook = Some(Box::new(hook)),
            }
        }
        let result = work();
        self.lock().hook = None;
        result
    }
}
