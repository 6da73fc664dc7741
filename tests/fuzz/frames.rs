//! Any bytes on a socket decode or are refused, and what decodes survives another trip.

#![no_main]

use serde::Serialize;
use serde::de::DeserializeOwned;
use shx::keeper::wire::{Answer, CheckIn, Order};
use shx::protocol::frame::{self, Inbox, Outbox};
use shx::protocol::{Message, Reply, preamble};

fn framed(message: &impl Serialize, payload: &[u8]) -> Vec<u8> {
    let mut outbox = Outbox::default();
    outbox.push(message, payload);
    outbox.unsent().to_vec()
}

fn survives<T: Serialize + DeserializeOwned>(message: &T, payload: &[u8]) {
    let sent = framed(message, payload);
    let mut inbox = Inbox::from(sent.clone());
    let again: T = inbox.take().unwrap().unwrap();
    assert_eq!(framed(&again, inbox.payload()), sent);
}

fn read<T: Serialize + DeserializeOwned>(bytes: &[u8]) {
    let mut inbox = Inbox::from(bytes.to_vec());
    while let Ok(Some(message)) = inbox.take::<T>() {
        survives(&message, inbox.payload());
    }
    // Without a header too, since most mutations make its lengths wrong.
    if let Ok(message) = frame::decode::<T>(bytes) {
        survives(&message, &[]);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    bytes.first_chunk().copied().and_then(preamble::read);
    match bytes {
        [0, rest @ ..] => read::<Message>(rest),
        [1, rest @ ..] => read::<Reply>(rest),
        [2, rest @ ..] => read::<Order>(rest),
        [3, rest @ ..] => read::<Answer>(rest),
        [4, rest @ ..] => read::<CheckIn>(rest),
        _ => {}
    }
});
