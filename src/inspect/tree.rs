//! Walking down and up the process tree, never across the whole machine.

use std::collections::BTreeSet;
use std::iter;

use crate::sys::inspect::{Stat, children};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub pid: u32,
    pub parent: u32,
}

/// Every process below `root`, zombies included. Each is followed by its own descendants.
///
/// The tree is not frozen meanwhile, so one that is born during the walk may be missed.
pub fn descendants(root: u32) -> Vec<Member> {
    let mut members = Vec::new();
    walk(root, |member| members.push(member));
    members
}

/// Visits each process below `root` once, before its children are looked up.
pub(super) fn walk(root: u32, mut visit: impl FnMut(Member)) {
    let below = |parent| children(parent).into_iter().rev().map(move |pid| Member { pid, parent });
    let mut seen = BTreeSet::new();
    // A process whose parent exits during the walk moves up to the root, behind our back. The
    // second round finds it there.
    for _ in 0..2 {
        let mut stack: Vec<Member> = below(root).collect();
        while let Some(member) = stack.pop() {
            if seen.insert(member.pid) {
                visit(member);
                stack.extend(below(member.pid));
            }
        }
    }
}

/// The parent of `pid`, then its parent, and so on up to the first process.
pub fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    let mut pid = pid;
    iter::from_fn(move || {
        pid = Stat::of(pid).map(|stat| stat.parent).filter(|&parent| parent != 0)?;
        Some(pid)
    })
}
