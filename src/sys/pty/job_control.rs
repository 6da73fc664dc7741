//! Signals for a process that stands in for a job at a terminal.
//!
//! They are blocked and waited for, never handled. Their default actions thus stay in place, and
//! the kernel's rules for them hold: above all, that a process with no shell to resume it is not stopped.

use std::mem::MaybeUninit;
use std::ptr;

use crate::sys::signal::Signal;

#[derive(Clone, Copy)]
pub struct Held(libc::sigset_t);

impl Held {
    /// Blocks the signals in this thread, and in those that it starts from now on.
    pub fn hold(signals: &[Signal]) -> Self {
        let held = Self::of(signals);
        held.mask(libc::SIG_BLOCK);
        held
    }

    fn of(signals: &[Signal]) -> Self {
        let mut set = MaybeUninit::zeroed();
        // SAFETY: `sigemptyset` initialises the set, and `sigaddset` refuses a number out of range.
        unsafe {
            libc::sigemptyset(set.as_mut_ptr());
            for signal in signals {
                libc::sigaddset(set.as_mut_ptr(), signal.0);
            }
            Self(set.assume_init())
        }
    }

    fn mask(&self, how: libc::c_int) {
        // SAFETY: the set is initialised, and the old mask is not asked for.
        unsafe { libc::pthread_sigmask(how, &self.0, ptr::null_mut()) };
    }

    /// Waits for one of them. It may be one that this process is meant to ignore.
    pub fn next(&self) -> Arrival {
        let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
        loop {
            // SAFETY: the set is initialised, all zeros is a valid `siginfo_t`, and its sender's
            // field is a plain number whatever the signal.
            let (signal, sender) = unsafe {
                (libc::sigwaitinfo(&self.0, info.as_mut_ptr()), info.assume_init_ref().si_pid())
            };
            if signal > 0 {
                return Arrival {
                    signal: Signal(signal),
                    is_own: sender as u32 == std::process::id(),
                };
            }
        }
    }
}

pub struct Arrival {
    pub signal: Signal,
    /// This process sent it, to its whole group.
    pub is_own: bool,
}

/// Lets a held signal do to this process what it would have done. After a stop, it returns on resuming.
pub fn undergo(signal: Signal) {
    let only = Held::of(&[signal]);
    // SAFETY: raising a signal that has no handler runs no code.
    unsafe { libc::raise(signal.0) };
    only.mask(libc::SIG_UNBLOCK);
    only.mask(libc::SIG_BLOCK);
}

/// Signals this process's group, as the terminal would have done for a key if it had not been raw.
pub fn signal_own_group(signal: Signal) {
    let _ = signal.send_to_group(rustix::process::getpgrp());
}
