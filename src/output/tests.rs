//! Rings, spools and cursors, against a model that simply remembers everything.

use std::os::fd::AsFd;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const JOB: JobId = JobId(1);

#[derive(Clone, Debug)]
enum Step {
    Write {
        length: usize,
        stream: Stream,
        later: bool,
        through_pipe: bool,
    },
    Read {
        from: u64,
        length: u64,
    },
    Lines(u64),
    /// Another supervisor takes over.
    Reopen,
    Pin,
}

fn steps() -> impl Strategy<Value = Step> {
    let length = prop_oneof![4 => 1..200usize, 1 => 1..40_000usize];
    prop_oneof![
        8 => (length, any::<[bool; 3]>()).prop_map(|(length, [stderr, later, through_pipe])| {
            Step::Write { length, stream: if stderr { Stream::Stderr } else { Stream::Stdout }, later, through_pipe }
        }),
        4 => (any::<u64>(), 0..50_000u64).prop_map(|(from, length)| Step::Read { from, length }),
        2 => (0..40u64).prop_map(Step::Lines),
        1 => Just(Step::Reopen),
        1 => Just(Step::Pin),
    ]
}

type Written = (u8, Stream, Timestamp);

/// What a cursor gets between two offsets, each byte with its own offset.
fn read_all(output: &Output, mut from: u64, to: u64) -> Vec<(u64, Written)> {
    let mut seen = Vec::new();
    while let Some(piece) = output.read(from, to, true) {
        assert!(piece.offset >= from && piece.length > 0 && piece.offset + piece.length <= to);
        let (offset, stamps) = (piece.offset, piece.stamps.clone());
        from = offset + piece.length;
        for (stamp, bytes) in stretches(offset, &piece.into_bytes().unwrap(), &stamps) {
            seen.extend(
                (stamp.offset..)
                    .zip(bytes)
                    .map(|(offset, &byte)| (offset, (byte, stamp.stream, stamp.at))),
            );
        }
    }
    seen
}

fn write(output: &mut Output, bytes: &[u8], stream: Stream, now: Timestamp, through_pipe: bool) {
    if !through_pipe {
        return output.append(bytes, stream, now);
    }
    let (reader, writer) = rustix::pipe::pipe().unwrap();
    let mut left = rustix::io::write(writer, bytes).unwrap();
    while left > 0 {
        left -= output.absorb(reader.as_fd(), left, stream, now).unwrap();
    }
}

fn on_disk(dir: &std::path::Path) -> u64 {
    std::fs::read_dir(dir)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().metadata().unwrap().len())
        .sum()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn cursors_read_what_was_written_or_a_counted_gap(
        ring in 0..8000u64,
        disk in 8000..200_000u64,
        disk_works in proptest::bool::weighted(0.8),
        steps in proptest::collection::vec(steps(), 1..40),
    ) {
        let temp = tempfile::tempdir().unwrap();
        let dir = if disk_works { temp.path().to_owned() } else { temp.path().join("missing") };
        let limits = Limits { ring_per_job: Size(ring), disk_per_job: Size(disk), ..Limits::default() };
        let storage = Storage::new(dir.clone(), limits);
        let mut output = Output::new(&storage, JOB, Segments::default(), 0);
        let (mut model, mut now, mut pin) = (Vec::<Written>::new(), Timestamp(1), None);
        let mut random = fastrand::Rng::with_seed(ring);
        for step in steps {
            let end = model.len() as u64;
            match step {
                Step::Write { length, stream, later, through_pipe } => {
                    now.0 += u64::from(later);
                    let bytes: Vec<u8> = (0..length).map(|_| random.u8(..40)).collect();
                    write(&mut output, &bytes, stream, now, through_pipe);
                    model.extend(bytes.iter().map(|&byte| (byte, stream, now)));
                }
                Step::Read { from, length } => {
                    let from = from % (end + 1);
                    let seen = read_all(&output, from, from + length);
                    prop_assert!(seen.iter().all(|&(offset, written)| model[offset as usize] == written));
                    if output.dropped() == 0 || pin.is_some_and(|pin| pin <= from) {
                        prop_assert_eq!(seen.len() as u64, length.min(end - from));
                    }
                }
                Step::Lines(lines) if output.dropped() == 0 => {
                    let all: Vec<_> = model.split_inclusive(|written| written.0 == b'\n').collect();
                    let length: usize = all.iter().rev().take(lines as usize).map(|line| line.len()).sum();
                    prop_assert_eq!(output.offset_of_last(lines), end - length as u64);
                    let since = Timestamp(lines % (now.0 + 2));
                    prop_assert_eq!(output.offset_since(since), model.partition_point(|written| written.2 < since) as u64);
                }
                Step::Lines(lines) => prop_assert!(output.offset_of_last(lines) <= end),
                Step::Reopen => {
                    storage.disk_bytes.set(0);
                    let recorded = if disk_works { 0 } else { end };
                    output = Output::new(&storage, JOB, scan(&dir).remove(&JOB).unwrap_or_default(), recorded);
                    output.pin(pin);
                }
                Step::Pin if disk_works => {
                    pin = pin.xor(Some(end));
                    output.pin(pin);
                }
                Step::Pin => {}
            }
            prop_assert_eq!(output.end(), model.len() as u64);
            prop_assert_eq!(storage.disk_bytes(), on_disk(&dir));
            prop_assert!(pin.is_some() || storage.disk_bytes() <= disk);
            prop_assert!(storage.ring_bytes.get() <= ring.max(1024));
        }
        let seen = read_all(&output, 0, u64::MAX);
        prop_assert_eq!(seen.len() as u64 + output.dropped(), output.end());
        if disk_works && !model.is_empty() {
            prop_assert_eq!((seen[0].0, seen[seen.len() - 1].0), (0, output.end() - 1));
        }
    }
}
