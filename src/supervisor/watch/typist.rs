//! What a client types, on its way to a job that may be slow to read it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::task::spawn_local;

use crate::protocol::Stroke;
use crate::supervisor::job::Job;
use crate::supervisor::{input, until};

/// How many reads of a keyboard, of at most 4 KiB each, may wait before the client has to wait too.
/// Until then its other messages get through, so that it can detach after a large paste.
const TYPE_AHEAD: usize = 4096;

/// Delivers in order, even after the watch has ended.
#[derive(Default)]
pub struct Typist {
    strokes: RefCell<VecDeque<Stroke>>,
    is_busy: Cell<bool>,
    advanced: Notify,
}

impl Typist {
    /// Unless the job's input is full, the job has the stroke on return.
    pub fn take(self: &Rc<Self>, job: &Rc<Job>, stroke: Stroke) {
        self.strokes.borrow_mut().push_back(stroke);
        if !self.is_busy.replace(true) {
            let mut work = Box::pin(self.clone().work(job.clone()));
            if work.as_mut().now_or_never().is_none() {
                spawn_local(work);
            }
        }
    }

    async fn work(self: Rc<Self>, job: Rc<Job>) {
        let next = || self.strokes.borrow_mut().pop_front();
        while let Some(stroke) = next() {
            self.advanced.notify_waiters();
            let _ = input::deliver(&job, &[stroke], None).await;
        }
        self.is_busy.set(false);
    }

    pub fn is_full(&self) -> bool {
        self.strokes.borrow().len() >= TYPE_AHEAD
    }

    pub async fn room(&self) {
        until(&self.advanced, || (!self.is_full()).then_some(())).await
    }
}
