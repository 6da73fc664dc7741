//! The supervisor is killed just before each of its writes in turn, where chance would seldom hit.

use crate::support::{Home, Outcome, Process, sequence, skip};

/// The system calls by which it changes anything that outlives it.
const WRITES: [&str; 3] = ["sendmsg", "pwrite64", "splice"];

/// Runs `script` once for each write that the supervisor makes for it, and gives each result to `check`.
fn at_every_write(script: &str, check: impl Fn(&Home, Outcome)) {
    for write in WRITES {
        for count in 1.. {
            println!("killed before {write} number {count}");
            let home = Home::new();
            if home.lacks("strace") {
                return;
            }
            home.shx(&["run", "true"]).ok();
            let supervisor = home.supervisor();
            let Some(tracer) = arm(&home, &supervisor, write, count) else {
                return skip("this system does not allow tracing the supervisor");
            };
            let outcome = home.bash(script);
            drop(tracer);
            check(&home, outcome);
            if supervisor.is_alive() {
                assert!(count > 1, "the supervisor never calls {write}");
                break;
            }
        }
    }
}

fn arm(home: &Home, victim: &Process, call: &str, count: u32) -> Option<crate::support::Running> {
    let inject = format!("--inject={call}:signal=KILL:when={count}");
    let mut tracer =
        home.program("strace", &["-o/dev/null", &inject, "-p", &victim.pid.to_string()]).spawn();
    tracer.expect_stderr("\n").contains("attached").then_some(tracer)
}

#[test]
fn a_foreground_run_happens_once_and_is_whole() {
    let script = "echo input | shx run 'echo ran >>runs; cat; seq 3 >&2; exit 42'";
    at_every_write(script, |home, run| {
        assert_eq!(run.exits(42).prints("input\n").stderr, sequence(1, 3));
        assert_eq!((home.read("runs").as_str(), home.jobs().len()), ("ran\n", 2));
        home.shx(&["wait", &home.newest_job()]).exits(42);
    });
}

#[test]
fn a_background_job_starts_once_and_is_killed() {
    let script =
        "set -e; id=$(shx run --bg 'echo ran >>runs; echo up; touch ready; exec sleep 600')
                  until [ -e ready ]; do sleep 0.01; done
                  shx kill $id >&2; shx tail $id; shx wait $id";
    at_every_write(script, |home, run| {
        run.exits(143).prints("up\n");
        assert_eq!((home.read("runs").as_str(), home.jobs().len()), ("ran\n", 2));
        assert!(home.processes_running("sleep 600").is_empty());
    });
}

#[test]
fn a_promoted_jobs_output_is_neither_missed_nor_repeated() {
    let script = "mkfifo gate; shx run -n job -t 100ms 'echo a; true <gate; echo b; exit 42'
                  exec 3<>gate; shx wait job; status=$?; shx tail --new job; exit $status";
    at_every_write(script, |_, run| drop(run.exits(42).prints("a\nb\n")));
}
