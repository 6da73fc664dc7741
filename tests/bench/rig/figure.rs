//! A measured quantity with its unit.

use std::fmt;
use std::ops::{Div, Sub};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Unit {
    Seconds,
    Bytes,
    BytesPerSecond,
    Ratio,
    Percent,
    Count,
}

#[derive(Clone, Copy, Debug)]
pub struct Figure {
    pub value: f64,
    unit: Unit,
}

impl Figure {
    pub fn millis(millis: f64) -> Self {
        Self { value: millis / 1e3, unit: Unit::Seconds }
    }

    pub fn bytes(bytes: u64) -> Self {
        Self { value: bytes as f64, unit: Unit::Bytes }
    }

    pub fn rate(bytes: u64, time: Duration) -> Self {
        Self { value: bytes as f64 / time.as_secs_f64(), unit: Unit::BytesPerSecond }
    }

    pub fn ratio(value: f64) -> Self {
        Self { value, unit: Unit::Ratio }
    }

    pub fn percent(value: f64) -> Self {
        Self { value, unit: Unit::Percent }
    }

    pub fn count(count: u64) -> Self {
        Self { value: count as f64, unit: Unit::Count }
    }

    /// The share of each of `count` things.
    pub fn each(self, count: usize) -> Self {
        Self { value: self.value / count as f64, ..self }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self { value: time.as_secs_f64(), unit: Unit::Seconds }
    }
}

impl Sub for Figure {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        assert_eq!(self.unit, other.unit);
        Self { value: self.value - other.value, ..self }
    }
}

impl Div for Figure {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        assert_eq!(self.unit, other.unit);
        Self::ratio(self.value / other.value)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.value.abs();
        let (scale, suffix) = match self.unit {
            Unit::Seconds if size >= 1.0 => (1.0, " s"),
            Unit::Seconds => (1e-3, " ms"),
            Unit::Bytes if size >= 1e6 => (1e6, " MB"),
            Unit::Bytes => (1e3, " KB"),
            Unit::BytesPerSecond => (1e6, " MB/s"),
            Unit::Ratio => (1.0, "x"),
            Unit::Percent => (1.0, "%"),
            Unit::Count => return write!(f, "{}", self.value),
        };
        let decimals = match size / scale {
            100.0.. => 0,
            10.0.. => 1,
            0.1.. => 2,
            _ => 3,
        };
        write!(f, "{:.decimals$}{suffix}", self.value / scale)
    }
}
