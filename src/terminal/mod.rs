//! terminal

#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct DetachKey(pub Option<u8>);
