//! A job's processes, CPU, memory and ports, at almost no cost while the job is idle.
//!
//! A process that has not run has not forked, grown or opened a port. So each one's CPU clock,
//! which is one cheap system call, says whether all that was read about it still holds. The clock
//! is always read first: whatever happens after that moves it again.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::command_line;
use super::cpu::Meter;
use super::ports::ports_among;
use super::tree::{Member, walk};
use crate::sys::inspect::{
    Listener, SocketId, Stat, cpu_clock, listeners, sockets, uptime, waits_for_something_else,
};

/// How long one dump of the listening sockets serves: for the jobs of one listing, not the next.
const LISTENERS_LAST: Duration = Duration::from_millis(1);
/// How many processes are remembered before the dead are first looked for.
const FIRST_SWEEP: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub processes: u32,
    /// Of one core, since the previous sample that is old enough to measure from. It includes
    /// processes that came and went in between.
    pub cpu_percent: f32,
    /// Resident memory, summed over the processes.
    pub memory_bytes: u64,
    pub ports: Vec<u16>,
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub usage: Usage,
    /// Whether any process of the job has run since the previous sample.
    pub changed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// With the values of variables hidden.
    pub command: String,
    pub cpu_percent: f32,
    pub memory_bytes: u64,
}

/// What is remembered of one job between samples.
#[derive(Debug, Default)]
pub struct Watch {
    keeper: u32,
    keeper_clock: Option<Duration>,
    /// The CPU time of the processes that the keeper has reaped.
    reaped: Duration,
    /// What the keeper had reaped at the first sample, which may be earlier jobs' time.
    reaped_before: Option<Duration>,
    clocks: Vec<(Member, Duration)>,
    /// Sorted.
    sockets: Vec<SocketId>,
    /// When the sockets were read, until a later dump of listeners has confirmed the ports.
    unconfirmed: Option<Duration>,
    spent: Duration,
    meter: Option<Meter>,
    usage: Usage,
}

impl Watch {
    fn is_current(&self) -> bool {
        !self.clocks.is_empty()
            && cpu_clock(self.keeper) == self.keeper_clock
            && self.clocks.iter().all(|&(member, clock)| cpu_clock(member.pid) == Some(clock))
    }
}

/// What was read about a process when its clock stood at `clock`.
struct Known {
    clock: Duration,
    stat: Stat,
    cpu: Duration,
    meter: Meter,
    memory_bytes: u64,
    sockets: Vec<SocketId>,
}

/// What all of a supervisor's jobs share.
#[derive(Default)]
pub struct Sampler {
    system: Option<System>,
    known: HashMap<u32, Known>,
    known_after_sweep: usize,
    listeners: Vec<Listener>,
    listeners_at: Duration,
}

impl Sampler {
    pub fn sample(&mut self, keeper: u32, watch: &mut Watch) -> Sample {
        let is_first = watch.keeper != keeper;
        if is_first {
            *watch = Watch { keeper, ..Watch::default() };
        }
        let changed = (!watch.is_current() && self.resample(watch)) || is_first;
        let now = uptime();
        if let Some(read_at) = watch.unconfirmed {
            if now - self.listeners_at > LISTENERS_LAST {
                (self.listeners_at, self.listeners) = (now, listeners());
            }
            watch.usage.ports = ports_among(&watch.sockets, &self.listeners);
            // The job may have begun to listen just after a shared dump, and never run again.
            watch.unconfirmed = Some(read_at).filter(|&read_at| read_at > self.listeners_at);
        }
        if let Some(meter) = &mut watch.meter {
            watch.usage.cpu_percent = meter.percent(now, watch.spent);
        }
        Sample { usage: watch.usage.clone(), changed }
    }

    /// False if, as last sampled, no process of the job can be waiting for input. That spares
    /// waking its keeper to ask.
    pub fn may_be_reading(&self, watch: &Watch) -> bool {
        let is_elsewhere = |pid| {
            let stat = self.known.get(&pid).map(|known| &known.stat);
            stat.is_some_and(|stat| stat.threads == 1 && waits_for_something_else(pid))
        };
        watch.clocks.is_empty()
            || !watch.clocks.iter().rev().all(|(member, _)| is_elsewhere(member.pid))
    }

    /// The job's live processes, each followed by its own descendants.
    pub fn tree(&mut self, keeper: u32) -> Vec<Process> {
        let clocks = self.read_tree(keeper);
        let pids: Vec<u32> = clocks.iter().map(|(member, _)| member.pid).collect();
        let commands = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
        let Some(system) = refresh(&mut self.system, &pids, commands) else { return Vec::new() };
        let now = uptime();
        let describe = |(Member { pid, parent }, _)| {
            let known = self.known.get_mut(&pid).filter(|known| !known.stat.ended)?;
            let words = system.process(Pid::from_u32(pid))?.cmd();
            Some(Process {
                pid,
                parent,
                command: command_line::display(words, &known.stat.name),
                cpu_percent: known.meter.percent(now, known.cpu),
                memory_bytes: known.memory_bytes,
            })
        };
        clocks.into_iter().filter_map(describe).collect()
    }

    /// Reads the job again. False if only its keeper had run.
    fn resample(&mut self, watch: &mut Watch) -> bool {
        let keeper_clock = cpu_clock(watch.keeper);
        if std::mem::replace(&mut watch.keeper_clock, keeper_clock) != keeper_clock {
            watch.reaped = Stat::of(watch.keeper).map_or(watch.reaped, |stat| stat.reaped_cpu);
        }
        let clocks = self.read_tree(watch.keeper);
        if clocks == watch.clocks {
            return false;
        }
        watch.clocks = clocks;
        let members = watch.clocks.iter().filter_map(|(member, _)| self.known.get(&member.pid));

        watch.spent = watch.reaped.saturating_sub(*watch.reaped_before.get_or_insert(watch.reaped));
        watch.usage = Usage::default();
        watch.sockets.clear();
        for known in members.clone() {
            watch.spent += known.cpu + known.stat.reaped_cpu;
            watch.usage.processes += u32::from(!known.stat.ended);
            watch.usage.memory_bytes += known.memory_bytes;
            watch.sockets.extend(&known.sockets);
        }
        watch.sockets.sort_unstable();
        watch.unconfirmed = (!watch.sockets.is_empty()).then(uptime);
        if watch.meter.is_none() {
            watch.meter = members.map(|known| known.stat.started).min().map(Meter::starting);
        }
        true
    }

    /// Walks the tree, and brings `known` up to date for those of its processes that have run.
    fn read_tree(&mut self, keeper: u32) -> Vec<(Member, Duration)> {
        self.forget_the_dead();
        let mut clocks = Vec::new();
        walk(keeper, |member| clocks.extend(cpu_clock(member.pid).map(|clock| (member, clock))));

        let (pids, stale): (Vec<u32>, Vec<Duration>) = clocks
            .iter()
            .map(|&(member, clock)| (member.pid, clock))
            .filter(|(pid, clock)| self.known.get(pid).is_none_or(|known| known.clock != *clock))
            .unzip();
        let figures = ProcessRefreshKind::nothing().with_cpu().with_memory();
        let system = refresh(&mut self.system, &pids, figures);
        let now = uptime();
        for (pid, clock) in pids.into_iter().zip(stale) {
            let before = self.known.remove(&pid);
            let process = system.and_then(|system| system.process(Pid::from_u32(pid)));
            let (Some(process), Some(stat)) = (process, Stat::of(pid)) else {
                // Gone, or we are out of descriptors. No clock reads this, so it is tried again.
                let entry = clocks.iter_mut().find(|(member, _)| member.pid == pid);
                entry.into_iter().for_each(|(_, clock)| *clock = Duration::MAX);
                continue;
            };
            let cpu = Duration::from_millis(process.accumulated_cpu_time());
            let before = before.filter(|before| before.stat.started == stat.started);
            let mut meter = before.map_or(Meter::starting(stat.started), |before| before.meter);
            meter.percent(now, cpu);
            let (memory_bytes, sockets) = (process.memory(), sockets(pid));
            self.known.insert(pid, Known { clock, stat, cpu, meter, memory_bytes, sockets });
        }
        clocks
    }

    /// Sweeps each time the table has doubled, which costs a constant amount a process.
    fn forget_the_dead(&mut self) {
        let remembered = self.system.as_ref().map_or(0, |system| system.processes().len());
        if self.known.len().max(remembered) > FIRST_SWEEP.max(2 * self.known_after_sweep) {
            self.known.retain(|&pid, _| cpu_clock(pid).is_some());
            self.known_after_sweep = self.known.len();
            // sysinfo forgets a process only when asked about it again, and holds nothing we need.
            self.system = None;
        }
    }

    #[cfg(test)]
    pub(super) fn remembered(&self) -> usize {
        self.known.len() + self.system.as_ref().map_or(0, |system| system.processes().len())
    }
}

/// Has sysinfo read these processes, and no others.
fn refresh<'a>(
    system: &'a mut Option<System>,
    pids: &[u32],
    kind: ProcessRefreshKind,
) -> Option<&'a System> {
    if pids.is_empty() {
        return None;
    }
    if system.is_none() {
        *system = System::new().ok();
    }
    let system = system.as_mut()?;
    let pids: Vec<Pid> = pids.iter().copied().map(Pid::from_u32).collect();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, kind.without_tasks());
    Some(system)
}
