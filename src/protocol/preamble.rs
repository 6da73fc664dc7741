//! What each side says first. Its form never changes, so any two versions can tell each other apart.

use std::fmt;

/// Raised when an older client could no longer understand the supervisor, or be understood by it.
const PROTOCOL: u16 = 1;
const MAGIC: [u8; 8] = *b"shx-wire";

/// The magic, then four big-endian `u16`s: the protocol, and the release's major, minor and patch.
static OWN: [u8; 16] = {
    const fn number(text: &str) -> u16 {
        match u16::from_str_radix(text, 10) {
            Ok(number) => number,
            Err(_) => panic!("a part of the version is not a small number"),
        }
    }
    let numbers = [
        PROTOCOL,
        number(env!("CARGO_PKG_VERSION_MAJOR")),
        number(env!("CARGO_PKG_VERSION_MINOR")),
        number(env!("CARGO_PKG_VERSION_PATCH")),
    ];
    let mut bytes = [0; 16];
    let mut at = 0;
    while at < 8 {
        bytes[at] = MAGIC[at];
        bytes[8 + at] = numbers[at / 2].to_be_bytes()[at % 2];
        at += 1;
    }
    bytes
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub protocol: u16,
    pub release: [u16; 3],
}

impl Version {
    pub fn own() -> Self {
        Self::parse(&own_bytes()).expect("our own preamble is valid")
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (numbers, _) = bytes.strip_prefix(&MAGIC)?.as_chunks();
        let [protocol, release @ ..] = numbers.first_chunk::<4>()?.map(u16::from_be_bytes);
        Some(Self { protocol, release })
    }

    /// Whether a supervisor of this version answers `client`. A newer client takes over instead.
    pub fn serves(self, client: Self) -> bool {
        client.protocol == self.protocol && client <= self
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.release;
        write!(f, "{major}.{minor}.{patch}")
    }
}

/// Read from the binary's one copy, so that a test can make another version by patching a file.
fn own_bytes() -> [u8; 16] {
    *std::hint::black_box(&OWN)
}

/// Why a connection was opened.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Purpose {
    Client = b'C',
    /// To be adopted. The keeper's own protocol follows.
    Keeper = b'K',
    /// To have the supervisor start afresh: as the peer's binary, unless that is older.
    Handover = b'H',
    /// The answer to all of those.
    Supervisor = b'S',
}

pub const LENGTH: usize = 17;

pub fn write(purpose: Purpose) -> [u8; LENGTH] {
    let mut bytes = [purpose as u8; LENGTH];
    bytes[..LENGTH - 1].copy_from_slice(&own_bytes());
    bytes
}

pub fn read(bytes: [u8; LENGTH]) -> Option<(Version, Purpose)> {
    let purposes = [Purpose::Client, Purpose::Keeper, Purpose::Handover, Purpose::Supervisor];
    Version::parse(&bytes)
        .zip(purposes.into_iter().find(|&purpose| purpose as u8 == bytes[LENGTH - 1]))
}
