//! Medians of interleaved samples, so that a machine whose speed drifts treats all alike.

use std::time::{Duration, Instant};

use super::figure::Figure;
use super::report::Row;

const USUAL_BUDGET: Duration = Duration::from_secs(3);
const FEWEST_SAMPLES: usize = 3;

struct Contender<'a> {
    name: &'static str,
    sample: Box<dyn FnMut() -> Figure + 'a>,
    samples: Vec<Figure>,
    spent: Duration,
}

#[derive(Default)]
pub struct Race<'a> {
    contenders: Vec<Contender<'a>>,
}

impl<'a> Race<'a> {
    /// `sample` does the work once, checks the result, and returns what it measured.
    pub fn enter<F: Into<Figure>>(
        &mut self,
        name: &'static str,
        mut sample: impl FnMut() -> F + 'a,
    ) -> &mut Self {
        let sample = Box::new(move || sample().into());
        self.contenders.push(Contender { name, sample, samples: vec![], spent: Duration::ZERO });
        self
    }

    pub fn run(&mut self, rounds: usize) -> Row {
        self.run_for(rounds, USUAL_BUDGET)
    }

    /// Runs each round in a new order, since work that one contender leaves behind slows the next.
    /// One that would take longer than `budget` in all sits rounds out, evenly.
    pub fn run_for(&mut self, rounds: usize, budget: Duration) -> Row {
        let mut order: Vec<usize> = (0..self.contenders.len()).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..rounds {
            random.shuffle(&mut order);
            let progress = round as f64 / rounds as f64;
            for &index in &order {
                let contender = &mut self.contenders[index];
                let owed = contender.samples.len() as f64 <= FEWEST_SAMPLES as f64 * progress;
                if owed || contender.spent <= budget.mul_f64(progress) {
                    let start = Instant::now();
                    contender.samples.push((contender.sample)());
                    contender.spent += start.elapsed();
                }
            }
        }
        self.contenders.drain(..).map(|each| (each.name, median(each.samples))).collect()
    }
}

fn median(mut samples: Vec<Figure>) -> Figure {
    samples.sort_by(|a, b| a.value.total_cmp(&b.value));
    samples[samples.len() / 2]
}
