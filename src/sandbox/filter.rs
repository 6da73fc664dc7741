//! The seccomp filters.
//!
//! A filter knows the system calls of one architecture, and kills a process that uses another's.

use std::collections::BTreeMap;
use std::error::Error;

use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::level::Kernel;
use super::{Gate, Layout, Network};
use crate::sys::sandbox::Listener;

/// The ioctls that choose who gets SIGIO, and the `fcntl` that does so through a pointer.
const FIOSETOWN: i32 = 0x8901;
const SIOCSPGRP: i32 = 0x8902;
const F_SETOWN_EX: i32 = 15;
const SOCK_TYPE_MASK: u64 = 0xf;

pub fn restrict(layout: &Layout, gate: Option<&Gate>) -> Result<(), Box<dyn Error>> {
    let kernel = layout.kernel;
    let unix_sockets = kernel.scopes_sockets()
        || match install_gate(kernel, gate) {
            Ok(()) => true,
            // A process has one listener at most, and some containers have taken it.
            Err(_) if kernel.scopes_signals() => false,
            Err(error) => return Err(error),
        };
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let mut program = refused(layout, unix_sockets)?.compile(refuse.clone())?;
    if cfg!(target_arch = "x86_64") {
        // The x32 calls pass for this architecture's, under other numbers.
        let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
        let load_number = step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
        let is_x32 = step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 0x4000_0000);
        program.splice(..0, [load_number, is_x32, step(libc::BPF_RET, 0, refuse.into())]);
    }
    Ok(seccompiler::apply_filter(&program)?)
}

fn install_gate(kernel: Kernel, gate: Option<&Gate>) -> Result<(), Box<dyn Error>> {
    // seccompiler has no action that asks a listener, so one that it has is exchanged for it.
    let mut program = judged(kernel)?.compile(SeccompAction::Log)?;
    for step in &mut program {
        if u32::from(step.code) == libc::BPF_RET && step.k == libc::SECCOMP_RET_LOG {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    let gate = gate.ok_or("nobody is there to judge the job's calls")?;
    Ok(gate.hand_over(&Listener::install(&program)?)?)
}

fn refused(layout: &Layout, unix_sockets: bool) -> Result<Calls, BackendError> {
    let mut calls = Calls::default();
    // Other families, such as vsock, lead to the host of a virtual machine.
    let mut families = vec![libc::AF_NETLINK];
    if layout.network == Network::On {
        families.extend([libc::AF_INET, libc::AF_INET6]);
    }
    if unix_sockets {
        families.push(libc::AF_UNIX);
    }
    if !layout.kernel.scopes_sockets() {
        // Were the keeper to die, a listener of the job's own could answer in its place.
        let listens = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        calls.when(libc::SYS_seccomp, [(1, MaskedEq(listens), listens as i32)])?;
        // Half of a datagram pair can still send to any address.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            calls.when(libc::SYS_socketpair, [(1, MaskedEq(SOCK_TYPE_MASK), kind)])?;
        }
    }
    calls.when(libc::SYS_socket, families.into_iter().map(|family| (0, Ne, family)))?;
    // A ring opens sockets out of the filter's sight, and the kernel's keyrings hold credentials.
    calls.always([libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key]);
    calls.always([libc::SYS_request_key]);
    calls.when(libc::SYS_ioctl, [(1, Eq, libc::TIOCSTI as i32)])?;
    // A limit of no CPU time is as good as a signal.
    let on_another = SeccompCondition::new(0, SeccompCmpArgLen::Dword, Ne, 0)?;
    let sets_limit = SeccompCondition::new(2, SeccompCmpArgLen::Qword, Ne, 0)?;
    calls.0.insert(libc::SYS_prlimit64, vec![SeccompRule::new(vec![on_another, sets_limit])?]);
    if !layout.kernel.scopes_signals() {
        calls.when(libc::SYS_ioctl, [(1, Eq, FIOSETOWN)])?;
        calls.when(libc::SYS_ioctl, [(1, Eq, SIOCSPGRP)])?;
        calls.when(libc::SYS_fcntl, [(1, Eq, F_SETOWN_EX)])?;
        // The keeper's is the one group in the job's session that holds an outsider.
        if let Ok(group) = rustix::process::getpgid(rustix::process::getppid()) {
            calls.when(libc::SYS_setpgid, [(1, Eq, group.as_raw_pid())])?;
        }
    }
    Ok(calls)
}

/// The calls that the [`Gate`] judges.
fn judged(kernel: Kernel) -> Result<Calls, BackendError> {
    let mut calls = Calls::default();
    calls.when(libc::SYS_socket, [(0, Eq, libc::AF_UNIX)])?;
    for call in [libc::SYS_bind, libc::SYS_connect] {
        // Only to spare the network the detour: nothing is gained by slipping past with these sizes.
        let sizes = [size_of::<libc::sockaddr_in>(), size_of::<libc::sockaddr_in6>()];
        calls.when(call, sizes.map(|size| (2, Ne, size as i32)))?;
    }
    if kernel.scopes_signals() {
        return Ok(calls);
    }
    calls.when(libc::SYS_kill, [(1, Ne, 0)])?;
    // Go preempts its threads with SIGURG, which by default does nothing, many times a second.
    calls.when(libc::SYS_tgkill, [(2, Ne, libc::SIGURG)])?;
    calls.when(libc::SYS_fcntl, [(1, Eq, libc::F_SETOWN), (2, Ne, 0)])?;
    calls.always([libc::SYS_tkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo]);
    calls.always([libc::SYS_pidfd_send_signal]);
    Ok(calls)
}

#[derive(Default)]
struct Calls(BTreeMap<i64, Vec<SeccompRule>>);

impl Calls {
    fn always(&mut self, calls: impl IntoIterator<Item = i64>) {
        self.0.extend(calls.into_iter().map(|call| (call, Vec::new())));
    }

    /// Matches `call` when every test, of the argument at an index against a value, holds.
    fn when(
        &mut self,
        call: i64,
        tests: impl IntoIterator<Item = (u8, SeccompCmpOp, i32)>,
    ) -> Result<(), BackendError> {
        let conditions = tests.into_iter().map(|(index, test, value)| {
            SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
        });
        let rule = SeccompRule::new(conditions.collect::<Result<_, _>>()?)?;
        self.0.entry(call).or_default().push(rule);
        Ok(())
    }

    fn compile(self, action: SeccompAction) -> Result<BpfProgram, BackendError> {
        let arch = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(self.0, SeccompAction::Allow, action, arch)?.try_into()
    }
}
