//! Seeded inputs for the property tests of everything that reads terminal output.

use fastrand::Rng;

#[rustfmt::skip]
const TEXT: &[&str] = &[
    "a", "word ", "  ", "\t", "é", "世界", "😀", "\r\n", "\r\n", "\r\n", "\n", "\r", "\x08",
    "a line that is long enough to wrap on a small screen",
    "\x1b[m", "\x1b[1;31m", "\x1b[39m", "\x1b[22m", "\x1b[44m", "\x1b[38;5;200m", "\x1b[7m",
    "\x1b[48;2;1;2;3m", "\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[5G",
];

#[rustfmt::skip]
const DRAWING: &[&str] = &[
    "\x1b[A", "\x1b[3A", "\x1b[2B", "\x1b[4C", "\x1b[2D", "\x1b[E", "\x1b[F", "\x1b[H", "\x1b[3;7H",
    "\x1b[4d", "\x1b[J", "\x1b[2J", "\x1b[2P", "\x1b[2@", "\x1b[3X", "\x1b[L", "\x1b[M", "\x1b[S",
    "\x1b[3b", "\x1bM", "\x1b7", "\x1b8", "\x1b[2;4r", "\x1b[r", "\x1b[?1049h", "\x1b[?1049l",
    "\x1b[?25l", "\x1b[?25h", "\x1b[?1h", "\x1b[?7lcut off\x1b[?7h", "\x1b[4h", "\x1b[4l", "\x1b(B",
    "\x1b(0lqk\x1b(B", "\x1b)0\x0elqk\x0f\x1b)B",
    "\x1b[?1002;1006h", "\x1b[?2004h", "\x1b=", "\x1b[>1u",
    "\x1b[<u", "\x1b[>4;2m", "\x1b[5 q", "\x1b[6n", "\x1b[c", "\x1b]0;title\x07", "\x1b[22;0t",
];

#[rustfmt::skip]
const BROKEN: &[&str] = &[
    "\x1b", "\x1b[", "\x1b]", "\x1bP", "\x1b\\", "\x18", "\x07", "\0", "\x05", "\u{9b}", "\u{301}",
    "\u{200d}", "\x1bc", "\x1b[!p", "\x1b#8", "\x1b[?6h", "\x1b[?47h", "\x1b[65535b", "\x1b[999A",
    "\x1b[99999999B", "\x1b[65535C", "\x1b[65535@", "\x1b[65535;65535H", "\x1b[9;2r", "\x1b[38;2m",
    "\x1b]52;c;?\x07", "\x1b]11;red\x1b\\", "\x1b]8;;http://a\x07", "\x1b(0", "\x0e",
];

/// Runs `property` once for each seed, and names the seed that fails.
pub fn check(seeds: u64, property: impl Fn(&mut Rng)) {
    for seed in 0..seeds {
        let run = std::panic::AssertUnwindSafe(|| property(&mut Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "failed with seed {seed}");
    }
}

fn pick(rng: &mut Rng, from: &[&'static str]) -> &'static [u8] {
    from[rng.usize(..from.len())].as_bytes()
}

/// What well-behaved programs write: stretches of scrolling text, and drawing between them.
pub fn output(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    for _ in 0..rng.usize(..24) {
        let longest = if rng.u8(..10) == 0 { 300 } else { 5 };
        (0..rng.usize(..longest)).for_each(|_| bytes.extend(pick(rng, TEXT)));
        bytes.extend(pick(rng, DRAWING));
    }
    bytes
}

/// The same, with broken sequences, absurd counts and invalid bytes put in anywhere.
pub fn hostile(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = output(rng);
    for _ in 0..rng.usize(..20) {
        let at = rng.usize(..=bytes.len());
        let noise = if rng.bool() { pick(rng, BROKEN) } else { &[rng.u8(..)] };
        bytes.splice(at..at, noise.iter().copied());
    }
    bytes
}

pub fn split<'a>(rng: &mut Rng, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
    let longest = [1, 7, 100, 5000][rng.usize(..4)];
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let (piece, rest) = bytes.split_at(rng.usize(1..=longest).min(bytes.len()));
        pieces.push(piece);
        bytes = rest;
    }
    pieces
}
