//! Jobs with known output and status run while parts of shx are killed at random moments.
//!
//! `SHX_CHAOS_ROUNDS=1000` makes it longer, and `SHX_CHAOS_SEED=N` starts at round N. A round's seed
//! fixes its jobs and strikes; the scheduler still varies where they land.

mod strike;
mod subject;

use std::collections::HashSet;
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;

use crate::support::{Home, Role, eventually};
use strike::Strike;
use subject::Subject;

/// So that damage which shows only later is found, and a long run still tries many fresh starts.
const ROUNDS_PER_HOME: usize = 10;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[test]
fn no_process_byte_or_status_is_lost() {
    let first = setting("SHX_CHAOS_SEED", 0);
    let seeds: Vec<_> = (first..first + setting("SHX_CHAOS_ROUNDS", 20)).collect();
    for seeds in seeds.chunks(ROUNDS_PER_HOME) {
        let home = Home::new();
        let mut ids = HashSet::new();
        for &seed in seeds {
            for id in round(&home, seed) {
                assert!(ids.insert(id.clone()), "id {id} was used twice");
            }
        }
    }
}

/// Returns the ids of the jobs that ran.
fn round(home: &Home, seed: u64) -> Vec<String> {
    println!("round {seed}");
    let mut random = Rng::with_seed(seed);
    let mut subjects: Vec<_> = (0..random.u64(2..=5))
        .map(|number| Subject::start(home, format!("r{seed}-{number}"), &mut random))
        .collect();

    let mut struck_keepers = HashSet::new();
    for _ in 0..random.u8(1..=6) {
        // As often within a millisecond of the last as a tenth of a second later.
        thread::sleep(Duration::from_micros(2f64.powf(7.0 + 10.0 * random.f64()) as u64));
        let strike = Strike::draw(&mut random);
        let victims = strike.deliver(home, &mut subjects, random.usize(..));
        println!("  {strike:?} {:?}", victims.iter().map(|victim| victim.pid).collect::<Vec<_>>());
        // A keeper has the zygote's name for its first moments.
        let keepers = victims.iter().filter(|victim| victim.role() != Role::Supervisor);
        struck_keepers.extend(keepers.map(|keeper| keeper.pid));
    }

    let ids =
        subjects.into_iter().filter_map(|subject| subject.verify(home, &struck_keepers)).collect();

    // Whatever is still alive must be listed, or this would not reach it.
    home.shx(&["kill", "--all", "--grace", "0"]).ok();
    eventually("no process is alive and unlisted", || {
        home.processes_in(Role::Other).iter().all(|process| !process.is_alive())
    });
    ids
}
