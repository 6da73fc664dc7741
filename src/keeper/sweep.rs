//! Signalling every descendant of this keeper, and nothing else.

use std::collections::HashSet;

use crate::inspect;
use crate::sys::signal::{Process, Signal};

#[derive(Default)]
pub struct Round {
    pub reached: Vec<u32>,
    /// Another user's, as after `sudo`.
    pub refused: Vec<u32>,
}

/// TERM for the whole tree, which is frozen meanwhile. Otherwise a child forked between the scan
/// and the signal would sit out the grace period, and a script could reach its next command.
pub fn terminate() {
    let frozen = freeze();
    for signal in [Signal::TERM, Signal::CONT] {
        send_to(&frozen, signal);
    }
}

/// Stops every process, and returns them. A process with a signal pending cannot finish a fork.
pub fn freeze() -> Vec<u32> {
    const MOST_ROUNDS: usize = 16;
    let (mut frozen, mut seen) = (Vec::new(), HashSet::new());
    for _ in 0..MOST_ROUNDS {
        let fresh: Vec<_> = descendants().into_iter().filter(|&pid| seen.insert(pid)).collect();
        if fresh.is_empty() {
            break;
        }
        send_to(&fresh, Signal::STOP);
        frozen.extend(fresh);
    }
    frozen
}

pub fn send(signal: Signal) -> Round {
    send_to(&descendants(), signal)
}

fn descendants() -> Vec<u32> {
    inspect::descendants(std::process::id()).iter().map(|member| member.pid).collect()
}

fn send_to(pids: &[u32], signal: Signal) -> Round {
    let family: HashSet<_> = pids.iter().copied().chain([std::process::id()]).collect();
    let mut round = Round::default();
    for &pid in pids {
        // The pid may have gone to a stranger since the scan.
        let is_ours =
            |_: &Process| inspect::ancestors(pid).any(|ancestor| family.contains(&ancestor));
        match Process::open(pid).ok().filter(is_ours).map(|process| process.send(signal)) {
            Some(Ok(())) => round.reached.push(pid),
            Some(Err(error)) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                round.refused.push(pid)
            }
            _ => {}
        }
    }
    round
}
