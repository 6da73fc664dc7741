//! A path or an argument, kept byte for byte.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// In JSON it is a string where that is exact, and an array of bytes where it is not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OsText(pub OsString);

impl OsText {
    pub fn new(text: impl Into<OsString>) -> Self {
        Self(text.into())
    }

    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(OsString::from_vec(bytes.into()))
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.0)
    }

    pub fn lossy(&self) -> Cow<'_, str> {
        self.0.to_string_lossy()
    }
}

impl AsRef<OsStr> for OsText {
    fn as_ref(&self) -> &OsStr {
        &self.0
    }
}

impl Serialize for OsText {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Some(text) => to.serialize_str(text),
            None => to.serialize_bytes(self.bytes()),
        }
    }
}

impl<'de> Deserialize<'de> for OsText {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        serde_bytes::ByteBuf::deserialize(from).map(|bytes| Self::from_bytes(bytes.into_vec()))
    }
}
