//! A share of the CPU, from readings of CPU time taken whenever somebody asks.

use std::time::Duration;

use crate::sys::inspect::cores;

/// CPU time counts in steps of 10 ms, so a share over a much shorter time than this is noise.
const WINDOW: Duration = Duration::from_millis(500);
/// The least that a newborn process's time is divided by, for the same reason.
const SHORTEST: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, Default)]
struct Reading {
    at: Duration,
    spent: Duration,
}

/// Measures from the latest kept reading that is at least a window old, or else from the start.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Meter {
    older: Reading,
    newer: Reading,
}

impl Meter {
    pub fn starting(at: Duration) -> Self {
        let start = Reading { at, spent: Duration::ZERO };
        Self { older: start, newer: start }
    }

    /// Takes a reading, and gives the recent share in percent of one core, to one decimal.
    pub fn percent(&mut self, now: Duration, spent: Duration) -> f32 {
        if now.saturating_sub(self.newer.at) >= WINDOW {
            self.older = self.newer;
            self.newer = Reading { at: now, spent };
        }
        let elapsed = now.saturating_sub(self.older.at).max(SHORTEST);
        let mut share = spent.saturating_sub(self.older.spent).div_duration_f32(elapsed);
        // A child reaped in the middle of a walk is missing from one total and back in the next.
        if share > 1.0 {
            share = share.min(cores() as f32);
        }
        (share * 1000.0).round() / 10.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(readings: &[(u64, u64)]) -> Vec<f32> {
        let ms = Duration::from_millis;
        let mut meter = Meter::starting(ms(1000));
        readings.iter().map(|&(at, spent)| meter.percent(ms(at), ms(spent))).collect()
    }

    #[test]
    fn the_first_reading_is_the_average_since_the_start() {
        assert_eq!(shares(&[(1200, 100)]), [50.0]);
        assert_eq!(shares(&[(11_000, 40)]), [0.4]);
    }

    #[test]
    fn readings_close_together_keep_a_long_enough_window() {
        assert_eq!(shares(&[(2000, 1000), (2001, 1000), (2002, 1000)]), [100.0, 99.9, 99.8]);
    }

    #[test]
    fn the_share_follows_a_change_of_pace() {
        let readings = [(2000, 1000), (3000, 1000), (4000, 1250), (5000, 900)];
        assert_eq!(shares(&readings), [100.0, 0.0, 25.0, 0.0]);
    }
}
