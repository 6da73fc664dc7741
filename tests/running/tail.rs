//! `shx tail`.

use crate::support::{Home, Signal, sequence};

/// Runs a background job to its end.
fn finished(home: &Home, words: &[&str]) -> String {
    let id = home.start(words);
    home.shx(&["wait", &id]).ok();
    id
}

#[test]
fn it_shows_the_last_twenty_lines_or_as_many_as_asked() {
    let home = Home::new();
    let id = finished(&home, &["seq 400000"]);
    home.shx(&["tail", &id]).ok().prints(sequence(399_981, 400_000)).quiet();
    home.shx(&["logs", "-n", "1", &id]).prints("400000\n");
    home.shx(&["tail", "-n", "0", &id]).ok().prints("");
    home.shx(&["tail", "-n", "300000", &id]).prints(sequence(100_001, 400_000));
    home.shx(&["tail", "-n", "999999999", &id]).prints(sequence(1, 400_000));
    home.shx(&["tail", "--all", &id]).prints(sequence(1, 400_000)).quiet();
}

#[test]
fn unfinished_and_empty_lines_count() {
    let home = Home::new();
    let id = home.start(&[r"printf 'a\nb\n\nName: '; sleep 600"]);
    home.await_output(&id, "Name: ");
    home.shx(&["tail", "-n", "3", &id]).prints("b\n\nName: ");
}

#[test]
fn a_silent_job_shows_nothing() {
    let home = Home::new();
    let id = finished(&home, &["true"]);
    for option in ["--all", "--new", "-f"] {
        home.shx(&["tail", option, &id]).ok().prints("");
    }
}

#[test]
fn follow_shows_output_as_it_comes_and_ends_with_the_job() {
    let home = Home::new();
    let gate = home.gate();
    let id = home.start(&[&format!("seq 30; {gate}; seq 31 200000; exit 3")]);
    home.await_output(&id, "30\n");
    let mut last = home.call(&["tail", "-f", "-n", "2", &id]).spawn();
    let mut all = home.call(&["tail", "-f", "--all", &id]).spawn();
    last.expect("30\n");
    all.expect("30\n");
    gate.release();
    last.finish().ok().prints(sequence(29, 200_000));
    all.finish().ok().prints(sequence(1, 200_000));
}

#[test]
fn ending_a_follower_leaves_the_job_alone() {
    let home = Home::new();
    let id = home.start(&["while echo tick; do sleep 0.02; done"]);
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let mut follower = home.call(&["tail", "-f", &id]).spawn();
        follower.expect("tick");
        follower.signal(signal);
        follower.finish();
    }
    home.bash(&format!("shx tail -f {id} | head -1")).prints("tick\n").quiet();
    assert_eq!(home.job(&id)["state"], "running");
}

#[test]
fn each_reader_gets_what_is_new_to_it() {
    let home = Home::new();
    let gate = home.gate();
    let id = home.start(&[&format!("seq 50; {gate}; echo 51")]);
    home.await_output(&id, "50\n");
    home.shx(&["tail", "--new", &id]).prints(sequence(1, 50));
    home.shx(&["tail", "--new", &id]).ok().prints("");
    home.shx(&["tail", "--new", "--reader", "a", &id]).prints(sequence(1, 50));
    gate.release();
    home.shx(&["wait", &id]).ok();
    home.shx(&["tail", &id]).ok();
    home.shx(&["tail", "--new", &id]).prints("51\n");
    home.shx(&["tail", "--new", "--reader", "a", &id]).prints("51\n");
    home.shx(&["tail", "--new", "--reader", "b", &id]).prints(sequence(1, 51));
}

#[test]
fn offset_starts_at_a_byte() {
    let home = Home::new();
    let id = finished(&home, &["seq 400000"]);
    let whole = sequence(1, 400_000);
    for offset in [0, 3, 1 << 20, whole.len() - 1, whole.len()] {
        home.shx(&["tail", "--offset", &offset.to_string(), &id]).ok().prints(&whole[offset..]);
    }
    home.shx(&["tail", "--offset", &u64::MAX.to_string(), &id]).prints("");
}

#[test]
fn grep_searches_all_of_the_output() {
    let home = Home::new();
    let id = finished(&home, &["seq 400000; printf 77777"]);
    home.shx(&["tail", "--grep", "^7{5}$|^12$", &id]).ok().shows("12\n77777\n77777");
    home.shx(&["tail", "--grep", "0$", "-n", "2", &id]).prints("399990\n400000\n");
    let tens: String = (1..=40_000).map(|n| format!("{n}0\n")).collect();
    home.shx(&["tail", "--grep", "0$", "--all", &id]).prints(tens);
    home.shx(&["tail", "--grep", "absent", &id]).prints("");
}

#[test]
fn grep_follows_and_matches_a_line_written_in_pieces() {
    let home = Home::new();
    let gate = home.gate();
    let id =
        home.start(&[&format!("echo error 1; printf 'fine\\nerr'; {gate}; echo or 2; echo ok")]);
    let mut follower = home.call(&["tail", "-f", "--grep", "^error", &id]).spawn();
    follower.expect("error 1\n");
    home.await_output(&id, "fine\nerr");
    gate.release();
    follower.finish().ok().prints("error 1\nerror 2\n");
}

#[test]
fn bytes_are_exact_unless_plain_is_asked_for() {
    let home = Home::new();
    let id = finished(&home, &[r"printf '\e[1mbold\e[0m\n1%%\r100%%\n'"]);
    home.shx(&["tail", &id]).prints("\x1b[1mbold\x1b[0m\n1%\r100%\n");
    home.shx(&["tail", "--raw", &id]).prints("\x1b[1mbold\x1b[0m\n1%\r100%\n");
    home.shx(&["tail", "--plain", &id]).prints("bold\n100%\n");
}

#[test]
fn a_split_jobs_streams_can_be_read_apart_or_together() {
    let home = Home::new();
    let id = finished(&home, &["--split", "echo out; echo err >&2"]);
    home.bash(&format!("shx tail --stdout {id} 2>&1")).prints("out\n");
    home.bash(&format!("shx tail --stderr {id} 2>&1")).prints("err\n");
    home.bash(&format!("shx tail {id} 2>&1 | sort")).prints("err\nout\n");
}

#[test]
fn several_jobs_interleave_by_whole_lines_with_prefixes() {
    let home = Home::new();
    let gate = home.gate();
    for name in ["left", "right"] {
        home.start(&["--name", name, &format!("echo 1; {gate}; seq 2 20000")]);
    }
    let mut follower = home.call(&["tail", "-f", "--all", "left", "right"]).spawn();
    follower.expect("1\n");
    gate.release();
    let output = follower.finish().ok().stdout;
    for name in ["left", "right"] {
        let own = output.lines().filter(|line| line.contains(name));
        let numbers = own.map(|line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap());
        assert!(numbers.eq(1..=20_000), "{name}");
    }
}
