//! The lifecycle, driven by any events, beside a model of a keeper.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::job::{Command, OsText, Restart};

#[derive(Clone, Debug)]
enum Happening {
    Exit {
        code: u8,
        leftovers: bool,
    },
    LeftoversEnd,
    Pause(bool),
    Kill,
    Restart,
    Wait(u64),
    DeadlinePasses,
    /// The supervisor dies, perhaps with its last order unsent, and another adopts the keeper.
    Crash,
    KeeperDies,
    SweepEnds,
}

#[derive(Default)]
struct Keeper {
    run: u32,
    paused: bool,
    exit: Option<Exit>,
    occupied: bool,
    pressure: Option<Pressure>,
    dead: bool,
}

struct World {
    life: Life,
    spec: Spec,
    keeper: Keeper,
    now: Timestamp,
    releases: u32,
}

impl World {
    fn tell(&mut self, event: Event) {
        let before = self.life.clone();
        let restart = matches!(event, Event::Restart { .. });
        let action = self.life.step(event, &self.spec, self.now);
        if let (Some(outcome), false) = (before.outcome(), restart) {
            assert_eq!(self.life.outcome(), Some(outcome), "an outcome changed");
        }
        match action {
            Some(Action::Start) => {
                assert!(!self.keeper.occupied, "a run started beside the last one's processes");
                self.keeper = Keeper { run: self.life.run, occupied: true, ..Keeper::default() };
                self.releases = 0;
            }
            Some(Action::Stop { .. }) => drop(self.keeper.pressure.get_or_insert(Pressure::Order)),
            Some(Action::Release) => {
                assert!(!self.keeper.occupied, "a job with processes was released");
                self.releases += 1;
            }
            Some(Action::Sweep) | None => {}
        }
    }

    fn report(&mut self) {
        let Keeper { run, paused, exit, occupied, dead, .. } = self.keeper;
        let tree = if occupied { Tree::Occupied } else { Tree::Empty };
        let progress =
            Progress::Started { pid: 7, paused: paused.then_some(Signal::STOP), exit, tree };
        if !dead {
            self.tell(Event::Report { run, progress });
        }
    }

    fn happen(&mut self, happening: &Happening) {
        let keeper = &mut self.keeper;
        match *happening {
            Happening::Exit { code, leftovers } if keeper.exit.is_none() && !keeper.dead => {
                keeper.exit = Some(Exit {
                    status: Status::Code(code),
                    at: self.now,
                    during: keeper.pressure,
                });
                keeper.occupied = leftovers;
            }
            Happening::LeftoversEnd if keeper.exit.is_some() && !keeper.dead => {
                keeper.occupied = false
            }
            Happening::Pause(paused) => keeper.paused = paused,
            Happening::DeadlinePasses if self.life.deadline.is_some_and(|end| end <= self.now) => {
                keeper.pressure.get_or_insert(Pressure::Deadline);
            }
            Happening::Kill => self.tell(Event::Stop { cause: Cause::Killed, grace: GRACE }),
            Happening::Restart if !keeper.dead => {
                self.releases = 0;
                self.tell(Event::Restart { grace: GRACE });
            }
            Happening::Wait(millis) => {
                self.now = self.now.plus(Duration::from_millis(millis));
                self.tell(Event::Alarm);
            }
            Happening::Crash if !keeper.dead => {
                let run = keeper.run;
                self.life =
                    serde_json::from_str(&serde_json::to_string(&self.life).unwrap()).unwrap();
                self.tell(Event::Adopted { run });
            }
            Happening::KeeperDies => {
                keeper.dead = true;
                self.tell(Event::KeeperLost);
            }
            Happening::SweepEnds if keeper.dead => {
                keeper.occupied = false;
                self.tell(Event::Swept);
            }
            _ => {}
        }
        self.report();
    }
}

fn world(restart: Option<Restart>, deadline: Option<Duration>) -> World {
    let plain = Spec::new(Command::Words(Vec::new()), OsText::default(), OsText::default());
    let spec = Spec { restart, deadline, ..plain };
    let life = Life::new(Awaiting::Jobs);
    let mut world =
        World { life, spec, keeper: Keeper::default(), now: Timestamp(1000), releases: 0 };
    world.tell(Event::Cleared);
    world
}

fn happenings() -> impl Strategy<Value = Happening> {
    prop_oneof![
        6 => (0..2u8, any::<bool>()).prop_map(|(code, leftovers)| Happening::Exit { code, leftovers }),
        4 => Just(Happening::LeftoversEnd),
        1 => any::<bool>().prop_map(Happening::Pause),
        2 => Just(Happening::Kill),
        2 => Just(Happening::Restart),
        6 => (0..12_000u64).prop_map(Happening::Wait),
        2 => Just(Happening::DeadlinePasses),
        2 => Just(Happening::Crash),
        1 => Just(Happening::KeeperDies),
        2 => Just(Happening::SweepEnds),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_history_invents_a_status_or_forgets_a_process(
        restart in proptest::option::of((any::<bool>(), proptest::option::of(0..4u32))),
        deadline in proptest::option::of(1..30u64),
        history in proptest::collection::vec(happenings(), 0..40),
    ) {
        let restart = restart.map(|(always, max)| Restart {
            when: if always { RestartWhen::Always } else { RestartWhen::OnFailure },
            max,
        });
        let mut world = world(restart, deadline.map(Duration::from_secs));
        for happening in &history {
            world.happen(happening);
            let World { life, keeper, .. } = &world;
            prop_assert!(life.occupied || !keeper.occupied);
            prop_assert_eq!(world.releases, u32::from(life.is_over()));
            prop_assert!(restart.and_then(|restart| restart.max).is_none_or(|max| life.retries <= max));
            if let Some(outcome) = life.outcome() {
                prop_assert!(outcome.status.is_none() || outcome.status == keeper.exit.map(|exit| exit.status));
                let succeeded = keeper.exit.is_some_and(|exit| exit.status == Status::Code(0) && exit.during.is_none());
                prop_assert!(outcome.exit_status() != 0 || succeeded);
            }
        }
        // Whatever came before, a kill is final.
        let last = [
            Happening::Kill,
            Happening::Exit { code: 1, leftovers: false },
            Happening::LeftoversEnd,
            Happening::SweepEnds,
            Happening::Wait(60_000),
        ];
        last.iter().for_each(|happening| world.happen(happening));
        prop_assert!(world.life.is_over());
    }
}

#[test]
fn a_crash_loop_backs_off_and_then_fails() {
    let mut world = world(Some(Restart { when: RestartWhen::OnFailure, max: None }), None);
    let mut pauses = Vec::new();
    loop {
        world.happen(&Happening::Exit { code: 1, leftovers: false });
        let Some(alarm) = world.life.alarm() else { break };
        pauses.push(alarm.0 - world.now.0);
        world.happen(&Happening::Wait(alarm.0 - world.now.0));
    }
    assert_eq!(pauses, [100, 200, 400, 800, 1600]);
    assert_eq!(world.life.state(), State::Failed);
}

#[test]
fn an_order_to_start_that_a_crash_swallowed_is_given_again_unless_the_job_was_killed() {
    let World { mut life, spec, now, .. } = world(None, None);
    assert_eq!(life.step(Event::Adopted { run: 0 }, &spec, now), Some(Action::Start));
    life.step(Event::Stop { cause: Cause::Killed, grace: GRACE }, &spec, now);
    assert_eq!(life.step(Event::Adopted { run: 0 }, &spec, now), Some(Action::Release));
    assert_eq!(life.state(), State::Killed);
}

#[test]
fn approval_starts_a_job_at_once_unless_it_awaits_others() {
    let World { mut spec, now, .. } = world(None, None);
    let pending = Life::new(Awaiting::Approval { reason: String::new(), until: now.plus(GRACE) });
    assert_eq!(pending.clone().step(Event::Approved, &spec, now), Some(Action::Start));
    spec.after.push(crate::job::JobId(1));
    assert_eq!(pending.clone().step(Event::Approved, &spec, now), None);
}
