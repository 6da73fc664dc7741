//! When, and on which stream, each stretch of output was written.

use serde::{Deserialize, Serialize};

use crate::units::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    /// Also merged output, and a terminal's.
    Stdout,
    Stderr,
}

/// Holds from `offset` up to the next stamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub offset: u64,
    pub stream: Stream,
    pub at: Timestamp,
}

impl Stamp {
    /// The size on disk.
    pub(super) const SIZE: u64 = 16;
    /// For output whose stamp was lost or not asked for.
    pub(super) const UNKNOWN: Self = Self { offset: 0, stream: Stream::Stdout, at: Timestamp(0) };

    pub(super) fn says_the_same_as(self, other: Self) -> bool {
        (self.stream, self.at) == (other.stream, other.at)
    }

    pub(super) fn to_bytes(self) -> [u8; Self::SIZE as usize] {
        let stderr = u128::from(self.stream == Stream::Stderr);
        (u128::from(self.offset) | u128::from(self.at.0) << 64 | stderr << 127).to_le_bytes()
    }

    pub(super) fn from_bytes(bytes: [u8; Self::SIZE as usize]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        Self {
            offset: bits as u64,
            stream: if bits >> 127 == 1 { Stream::Stderr } else { Stream::Stdout },
            at: Timestamp((bits << 1 >> 65) as u64),
        }
    }
}

/// Cuts the `bytes` at `offset` into the stretches that `stamps` describe. No stamps, one stretch.
pub fn stretches<'a>(
    offset: u64,
    bytes: &'a [u8],
    stamps: &'a [Stamp],
) -> impl Iterator<Item = (Stamp, &'a [u8])> {
    let mut start = 0;
    (0..stamps.len().max(1)).filter_map(move |index| {
        let next =
            stamps.get(index + 1).map_or(u64::MAX, |next| next.offset.saturating_sub(offset));
        let range = start..next.clamp(start as u64, bytes.len() as u64) as usize;
        start = range.end;
        let stamp = Stamp {
            offset: offset + range.start as u64,
            ..*stamps.get(index).unwrap_or(&Stamp::UNKNOWN)
        };
        (!range.is_empty()).then(|| (stamp, &bytes[range]))
    })
}
