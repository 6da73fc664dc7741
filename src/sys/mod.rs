//! The operating system, and all unsafe code.

pub mod inspect;
pub mod limits;
pub mod lock;
pub mod pipe;
pub mod process;
pub mod pty;
pub mod sandbox;
pub mod signal;
pub mod socket;
pub mod watched;

/// Turns a C call's -1 into the error that `errno` holds.
fn check(result: libc::c_int) -> std::io::Result<libc::c_int> {
    if result == -1 { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}

/// An error's text without the "(os error N)" that the standard library adds.
pub fn reason(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

/// A number that differs after every reboot.
pub fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

pub fn random() -> u64 {
    let mut bytes = [0; 8];
    rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty())
        .expect("the kernel always has eight random bytes");
    u64::from_ne_bytes(bytes)
}
