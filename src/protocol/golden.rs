//! Pins the bytes of both protocols.
//!
//! A sample is two lines: a type and its value as JSON, then the bytes in hex. `$Type` stands for
//! that type's latest sample. A new variant needs a new sample. If an old sample fails, the change
//! breaks other versions: undo it, or raise `preamble::PROTOCOL` or `keeper::wire::VERSION`.

use std::collections::{BTreeSet, HashMap};

use regex::{Captures, Regex};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::frame::{self, Outbox};
use super::preamble::{self, Purpose, Version};
use crate::job::{self, life};
use crate::keeper::wire;
use crate::{output, policy, protocol, repl, sandbox, terminal};

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

struct Codec {
    encode: fn(&str) -> Vec<u8>,
    /// Whether the type is an enum with a variant at this position.
    has_variant: fn(u8) -> bool,
}

fn codec<T: Serialize + DeserializeOwned>() -> Codec {
    Codec {
        encode: |json| {
            let value: T =
                serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"));
            let (mut bytes, mut again) = (Vec::new(), Vec::new());
            frame::encode(&value, &mut bytes);
            frame::encode(&frame::decode::<T>(&bytes).expect(json), &mut again);
            assert_eq!(bytes, again, "{json}");
            bytes
        },
        has_variant: |index| {
            let is_unknown = |index| {
                frame::decode::<T>(&[index])
                    .is_err_and(|error| error.to_string().contains("variant index"))
            };
            is_unknown(250) && !is_unknown(index)
        },
    }
}

/// Each type under the last part of its name.
macro_rules! codecs {
    ($($module:ident::{$($name:ident),*}),* $(,)?) => {
        HashMap::from([$($((stringify!($name), codec::<$module::$name>())),*),*])
    };
}

fn check(samples: &str, codecs: HashMap<&str, Codec>) {
    let reference = Regex::new(r"\$(\w+)").unwrap();
    let (mut latest, mut covered, mut faults) = (HashMap::new(), BTreeSet::new(), Vec::new());
    let lines: Vec<_> = samples.lines().filter(|line| !line.is_empty()).collect();
    for [sample, pinned] in lines.as_chunks().0 {
        let (name, json) = sample.split_once(' ').unwrap();
        let json = reference.replace_all(json, |name: &Captures| String::clone(&latest[&name[1]]));
        let bytes = (codecs[name].encode)(&json);
        if hex(&bytes) != pinned.trim() {
            faults.push(format!("{sample}\n  {}", hex(&bytes)));
        }
        covered.insert((name, bytes[0]));
        latest.insert(name, json.into_owned());
    }
    // A struct that begins with an enum would pass for one.
    let is_struct = |name| {
        let sample: serde_json::Value = serde_json::from_str(&latest[name]).unwrap();
        sample.as_object().is_some_and(|fields| fields.len() > 1)
    };
    for (name, codec) in codecs.into_iter().filter(|(name, _)| !is_struct(*name)) {
        let variants = (0..).take_while(|&index| (codec.has_variant)(index));
        let missing = variants.filter(|&index| !covered.contains(&(name, index)));
        faults.extend(missing.map(|index| format!("variant {index} of {name} has no sample")));
    }
    assert!(
        faults.is_empty(),
        "the samples differ from the code, which gives:\n{}",
        faults.join("\n")
    );
}

#[test]
fn the_clients_protocol_is_unchanged() {
    mod approval {
        pub use crate::protocol::permission::{Reply as ApprovalReply, Request as ApprovalRequest};
    }
    assert_eq!(Version::own().protocol, 1);
    let codecs = codecs![
        approval::{ApprovalReply, ApprovalRequest},
        job::{Command, Context, FailureKind, Input, JobInfo, JobRef, Port, RestartWhen, Spec, State, Streams, Until},
        output::{Stamp, Stream},
        policy::{Mode},
        protocol::{Control, Delivery, Ending, Goal, Message, Origin, Quorum, Reach, Reply, Request, Role, Scope, Selection, Stroke, Via, Watch},
        repl::{Language},
        sandbox::{Level},
        terminal::{Key},
    ];
    check(include_str!("golden/client-1.txt"), codecs);
}

#[test]
fn the_keepers_protocol_is_unchanged() {
    assert_eq!(wire::VERSION, 1);
    let codecs = codecs![
        job::{FailureKind, Status},
        life::{Pressure, Progress, Tree},
        protocol::{Reach},
        sandbox::{Network, Profile},
        wire::{Answer, CheckIn, Exec, Order, Slot},
    ];
    check(include_str!("golden/keeper-1.txt"), codecs);
}

#[test]
fn the_preamble_is_unchanged() {
    let purposes = [Purpose::Client, Purpose::Keeper, Purpose::Handover, Purpose::Supervisor];
    for (purpose, letter) in purposes.into_iter().zip(*b"CKHS") {
        let mut bytes = *b"shx-wire\x00\x09\x00\x01\x00\x02\x01\x03?";
        bytes[16] = letter;
        let version = Version { protocol: 9, release: [1, 2, 259] };
        assert_eq!(preamble::read(bytes), Some((version, purpose)));
        assert_eq!(preamble::read(preamble::write(purpose)), Some((Version::own(), purpose)));
    }
}

#[test]
fn a_frame_is_two_lengths_a_message_and_a_payload() {
    let mut outbox = Outbox::default();
    outbox.push(&protocol::Reply::Redraw { offset: 300 }, b"hi");
    assert_eq!(hex(outbox.unsent()), ["04000000", "02000000", "07fb2c01", "6869"].concat());
}
