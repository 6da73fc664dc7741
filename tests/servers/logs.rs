//! `tail` of several jobs, with times.

use std::time::SystemTime;

use crate::support::Home;

#[test]
fn several_jobs_interleave_by_whole_lines() {
    let home = Home::new();
    let gate = home.gate();
    home.start(&["-n", "api", &format!("printf 'half '; {gate}; echo line")]);
    home.await_output("api", "half");
    home.start(&["-n", "db", "echo whole"]);
    let mut tail = home.call(&["tail", "-f", "api", "db"]).spawn();
    tail.expect("whole\n");
    gate.release();
    tail.finish().ok().prints("db  | whole\napi | half line\n");
}

#[test]
fn prefixes_are_coloured_on_a_terminal_unless_that_is_refused() {
    let home = Home::new();
    let ids = [home.start(&["-n", "api", "echo a"]), home.start(&["-n", "db", "echo b"])];
    home.shx(&["wait", &ids[0], &ids[1]]).ok();
    let tail = || home.call(&["tail", "api", "db"]);
    assert!(tail().terminal().finish().ok().stdout.contains("\x1b[3"));
    assert!(!tail().env("NO_COLOR", "1").terminal().finish().ok().stdout.contains('\x1b'));
}

#[test]
fn times_are_those_of_writing_and_outlast_the_supervisor() {
    let home = Home::new();
    let id = home.start(&["echo early; sleep 1; echo late"]);
    home.shx(&["wait", &id]).ok();
    home.shx(&["daemon", "restart"]).ok();
    let stamped = home.shx(&["tail", "--timestamps", &id]).ok().stdout;
    let time = |line: &str| humantime::parse_rfc3339(line.split(' ').next().unwrap()).unwrap();
    let [early, late] = stamped.lines().map(time).collect::<Vec<_>>()[..] else {
        panic!("{stamped}")
    };
    assert!(early < late, "{stamped}");
    let since = |time: SystemTime| {
        let age = format!("{}ms", time.elapsed().unwrap().as_millis() + 2);
        home.shx(&["tail", "--since", &age, &id]).ok().stdout
    };
    // The call comes a little after its age was worked out, so it can only leave out more.
    assert!(!since(early + (late.duration_since(early).unwrap() / 2)).contains("early"));
    home.shx(&["tail", "--since", "1h", &id]).ok().prints("early\nlate\n");
}
