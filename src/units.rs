//! Durations and sizes as people write them.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Keeps sums of a clock reading and a duration far from overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Parses a duration. A bare number is refused: tools disagree on whether it is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    match text.parse::<f64>() {
        Ok(0.0) => Ok(Duration::ZERO),
        Ok(number) if number.is_finite() && number > 0.0 => Err(format!(
            "a duration needs a unit: {text}s for seconds, or {text}ms for milliseconds"
        )),
        _ => humantime::parse_duration(text)
            .map(|duration| duration.min(LONGEST))
            .map_err(|_| "not a duration: write it like 500ms, 30s or 2m".to_owned()),
    }
}

/// A time limit: a duration, or `0` or `none` for no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Written")]
pub struct TimeLimit(pub Option<Duration>);

impl FromStr for TimeLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "none" {
            return Ok(Self(None));
        }
        parse_duration(text).map(|limit| Self(Some(limit).filter(|limit| !limit.is_zero())))
    }
}

/// A number of bytes, such as `64MiB` or `1G`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "Written")]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<bytesize::ByteSize>()
            .map(|size| Self(size.0))
            .map_err(|_| "not a size: write it like 64MiB or 1G".to_owned())
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bytesize::ByteSize(self.0).fmt(f)
    }
}

/// A setting may be a bare number, so that `timeout = 30` gets the advice about units.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text such as \"30s\" or \"64MiB\"")]
enum Written {
    Text(String),
    Number(u64),
}

impl Written {
    fn parse<T: FromStr>(self) -> Result<T, T::Err> {
        match self {
            Self::Text(text) => text.parse(),
            Self::Number(number) => number.to_string().parse(),
        }
    }
}

impl TryFrom<Written> for TimeLimit {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        written.parse()
    }
}

impl TryFrom<Written> for Size {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        written.parse()
    }
}

/// A moment on the wall clock, in milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(pub u64);

impl Timestamp {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis() as u64))
    }

    pub fn minus(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.as_millis() as u64))
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(0).plus(time.duration_since(UNIX_EPOCH).unwrap_or_default())
    }
}

/// RFC 3339, in UTC.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The formatter fails past the year 9999, which only a damaged record could hold.
        const LAST: u64 = 253_402_300_799_999;
        let time: SystemTime = UNIX_EPOCH + Duration::from_millis(self.0.min(LAST));
        humantime::format_rfc3339_millis(time).fmt(f)
    }
}

/// Text in JSON, and a number on the wire.
impl Serialize for Timestamp {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { to.collect_str(self) } else { to.serialize_u64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return u64::deserialize(from).map(Self);
        }
        let time = humantime::parse_rfc3339(&String::deserialize(from)?)
            .map_err(serde::de::Error::custom)?;
        Ok(time.into())
    }
}

/// A duration in its two largest units, such as `2m 5s`.
pub fn brief(duration: Duration) -> String {
    let whole =
        humantime::format_duration(Duration::from_millis(duration.as_millis() as u64)).to_string();
    whole.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

/// A number with its noun, such as `1 process` or `3 processes`.
pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_number_is_refused_with_both_readings() {
        let error = "30".parse::<TimeLimit>().unwrap_err();
        assert!(error.contains("30s") && error.contains("30ms"), "{error}");
    }

    #[test]
    fn zero_and_none_mean_no_limit() {
        for text in ["0", "0s", "none"] {
            assert_eq!(text.parse(), Ok(TimeLimit(None)));
        }
        assert_eq!("1.5s".parse(), Ok(TimeLimit(Some(Duration::from_millis(1500)))));
    }

    #[test]
    fn sizes_take_binary_and_decimal_units() {
        assert_eq!("64MiB".parse(), Ok(Size(64 << 20)));
        assert_eq!("1G".parse(), Ok(Size(1_000_000_000)));
        assert!("lots".parse::<Size>().is_err());
    }
}
