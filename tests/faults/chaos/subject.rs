//! One job of a round and its client. The job writes down what it does, so that what shx says of it
//! can be checked against the truth.

use std::collections::HashSet;
use std::fs;

use fastrand::Rng;

use crate::support::{AWKWARD_TREE, Home, Process, Role, Running, sequence};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Client {
    /// Gets the output and the status.
    Foreground,
    /// Is promoted, and gets the rest from `wait` and `tail --new`.
    Promoted,
    /// `--bg`, then `tail -f` and `wait`.
    Follower,
    /// `--bg`, then `wait` and `tail`.
    Waiter,
}

impl Client {
    /// A script that runs the job in `$0`, prints its whole output and exits with its status.
    fn script(self) -> &'static str {
        match self {
            Self::Foreground => r#"exec shx run -n $1 "$0""#,
            Self::Promoted => {
                r#"shx run -n $1 -t 20ms "$0"; s=$?; [ $s = 75 ] || exit $s
                   shx wait $1; s=$?; shx tail --new $1 && exit $s"#
            }
            Self::Follower => {
                r#"id=$(shx run -n $1 -b "$0") || exit; shx tail -f --all $id; shx wait $id"#
            }
            Self::Waiter => {
                r#"id=$(shx run -n $1 -b "$0") || exit; shx wait $id; s=$?; shx tail --all $id && exit $s"#
            }
        }
    }
}

pub struct Subject {
    name: String,
    lines: u64,
    code: u8,
    /// `None` once it has been killed.
    client: Option<Running>,
}

/// What the job wrote down.
struct Diary {
    id: String,
    keeper: u32,
    /// It has printed at least this many lines.
    lines: u64,
}

impl Subject {
    pub fn start(home: &Home, name: String, random: &mut Rng) -> Self {
        let (bursts, burst) = (random.u64(1..=12), random.choice([1, 50, 3000, 40_000]).unwrap());
        let code = random.u8(..70);
        let tree = if random.bool() { AWKWARD_TREE } else { "" };
        let pause = random.u8(..20);
        let job = format!(
            "set -e; echo started $SHX_JOB $PPID >>{name}; {tree}
             for ((n = 0; n < {bursts} * {burst}; n += {burst})); do
                 seq $((n + 1)) $((n + {burst})); echo $((n + {burst})) >>{name}; sleep {pause}e-3
             done; exit {code}"
        );
        let kinds = [Client::Foreground, Client::Promoted, Client::Follower, Client::Waiter];
        let kind = random.choice(kinds).unwrap();
        println!("  {name}: {kind:?}, {bursts} x {burst} lines, tree: {}", !tree.is_empty());
        let client = Some(home.script(kind.script()).arg(job).arg(&name).spawn());
        Self { name, lines: bursts * burst, code, client }
    }

    pub fn kill_client(&mut self) {
        self.client = None;
    }

    fn diary(&self, home: &Home) -> Option<Diary> {
        let text = fs::read_to_string(home.path(&self.name)).ok()?;
        assert!(text.matches("started").count() <= 1, "{} ran twice:\n{text}", self.name);
        let (id, keeper) = text.lines().next()?.strip_prefix("started ")?.split_once(' ')?;
        let lines = text.lines().last()?.parse().unwrap_or(0);
        Some(Diary { id: id.to_owned(), keeper: keeper.parse().unwrap(), lines })
    }

    /// Waits for the job's end and checks all that shx says of it. Returns its id, if it has one.
    pub fn verify(mut self, home: &Home, struck_keepers: &HashSet<u32>) -> Option<String> {
        let name = self.name.clone();
        let seen = self.client.take().map(Running::finish);
        let waited = home.shx(&["wait", &name]);
        let listed: Vec<_> = home.jobs().into_iter().filter(|job| job["name"] == name).collect();
        let diary = self.diary(home);
        let Some(job) = listed.last() else {
            assert!(diary.is_none(), "{name} ran and is not listed");
            assert!(seen.is_none(), "{name} did not start: {seen:?}");
            return None;
        };
        let id = job["id"].to_string();
        assert!(diary.as_ref().is_none_or(|diary| diary.id == id), "another id than {job:#}");

        let whole = sequence(1, self.lines);
        if job["state"] == "lost" {
            let keeper = diary.as_ref().map(|diary| diary.keeper);
            // A job that starts without its keeper sees another parent, or never gets to look.
            let is_stranger = |pid| Process::find(pid).is_some_and(|it| it.role() == Role::Other);
            let excused = match keeper.filter(|&keeper| !is_stranger(keeper)) {
                Some(keeper) => struck_keepers.contains(&keeper),
                None => !struck_keepers.is_empty(),
            };
            assert!(excused, "lost, though its keeper {keeper:?} was not struck: {job:#}");
            assert!(job["exit_code"].is_null() && job["signal"].is_null(), "invented: {job:#}");
            waited.exits(125);
            let stored = home.shx(&["tail", "--all", &id]).ok();
            assert!(whole.starts_with(&stored.stdout), "wrong bytes: {stored:?}");
            if let Some(seen) = seen {
                assert!(whole.starts_with(&seen.stdout), "{seen:?}");
                seen.exits(125);
            }
        } else {
            assert!(job["state"] == "exited" && job["exit_code"] == self.code, "untrue: {job:#}");
            assert_eq!(diary.map(|diary| diary.lines), Some(self.lines), "invented: {job:#}");
            waited.exits(self.code.into());
            home.shx(&["tail", "--all", &id]).ok().prints(&whole).quiet();
            if let Some(seen) = seen {
                seen.exits(self.code.into()).prints(&whole);
            }
        }
        Some(id)
    }
}
