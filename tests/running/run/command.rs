//! What is run, and the status that comes back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::Home;

#[test]
fn several_words_reach_the_program_untouched() {
    let words = ["run", "printf", "[%s]", "a b", "", "it's", "$HOME", ";"];
    Home::new().shx(&words).ok().prints("[a b][][it's][$HOME][;]").quiet();
}

#[test]
fn one_word_is_a_script_passed_byte_for_byte() {
    let home = Home::new();
    home.shx(&["run", "cat <<'A-B'\nx != $y\nA-B"]).ok().prints("x != $y\n");
    home.call(&["run"]).arg(OsStr::from_bytes(b"printf '\xff\r'")).run().ok().prints(b"\xff\r");
}

#[test]
fn arguments_need_not_be_text() {
    let home = Home::new();
    let word = OsStr::from_bytes(b"\xff\xfe");
    home.call(&["run", "printf", "%s"]).arg(word).run().ok().prints(b"\xff\xfe");
    assert!(home.jobs()[0]["command"].as_str().unwrap().starts_with("printf"));
}

#[test]
fn a_command_as_long_as_the_system_allows_runs() {
    let word = "x".repeat(100_000);
    let mut words = vec!["run", "printf", "%s"];
    words.extend([word.as_str(); 12]);
    Home::new().shx(&words).ok().prints(word.repeat(12));
}

#[test]
fn options_after_the_first_word_belong_to_the_command() {
    let home = Home::new();
    home.shx(&["run", "echo", "--bg", "-t", "--help", "--"]).ok().prints("--bg -t --help --\n");
    home.shx(&["run", "--", "echo", "a"]).ok().prints("a\n");
}

#[test]
fn leading_assignments_set_variables() {
    let words = ["run", "A=1", "B=two words", "sh", "-c", "echo $A $B $0", "C=3"];
    Home::new().shx(&words).ok().prints("1 two words C=3\n");
}

#[test]
fn a_program_is_found_as_env_would_find_it() {
    let home = Home::new();
    let tools = home.mkdir("tools");
    home.write_program("tools/greet", "#!/bin/sh\necho hello $1\n");
    home.write_program("tools/bare", "echo no interpreter line\n");
    let path = format!("PATH={}", tools.display());
    home.shx(&["run", &path, "greet", "a"]).ok().prints("hello a\n");
    home.shx(&["run", "-e", &path, "greet", "b"]).ok().prints("hello b\n");
    home.shx(&["run", "-C", "tools", "./greet", "c"]).ok().prints("hello c\n");
    home.shx(&["run", "tools/bare", "d"]).ok().prints("no interpreter line\n");
}

#[test]
fn the_script_runs_in_a_bash_that_reads_no_profile() {
    let home = Home::new();
    for profile in [".bashrc", ".bash_profile", ".profile"] {
        home.write(home.user_home().join(profile), "echo profile\n");
    }
    let script = "[[ $BASH_VERSION ]] && ! shopt -q login_shell && echo fresh";
    home.call(&["run", script]).env("SSH_CLIENT", "").env("SHLVL", "1").run().prints("fresh\n");
    let id = home.start(&[script]);
    home.shx(&["wait", &id]).ok();
    assert_eq!(home.output(&id), "fresh\n");
}

#[test]
fn without_bash_the_script_runs_in_sh() {
    let home = Home::new();
    home.bash("ln -s /bin/sh ../bin/sh; PATH=$PWD/../bin shx run 'echo $((1 + 2))'").prints("3\n");
}

#[test]
fn the_shell_can_be_chosen() {
    let home = Home::new();
    let own = home.write_program("own-shell", "#!/bin/sh\necho \"own $*\"\n");
    home.shx(&["run", "--shell", own.to_str().unwrap(), "a; b"]).ok().prints("own -c a; b\n");
    home.shx(&["run", "--shell", "sh", "basename $0"]).ok().prints("sh\n");
    if !home.lacks("zsh") {
        home.shx(&["run", "--shell", "zsh", "echo ${ZSH_VERSION:+zsh}"]).ok().prints("zsh\n");
    }
}

#[test]
fn a_quick_failure_gives_its_message_and_status_every_time() {
    let home = Home::new();
    for _ in 0..200 {
        assert_eq!(home.shx(&["run", "echo boom >&2; exit 3"]).exits(3).stderr, "boom\n");
    }
}

#[test]
fn statuses_that_shx_also_uses_pass_through_as_the_jobs_own() {
    let home = Home::new();
    for code in [0, 1, 75, 77, 124, 125, 126, 127, 143, 255] {
        home.shx(&["run", &format!("exit {code}")]).exits(code).quiet();
        let job = home.job(&home.newest_job());
        assert_eq!((&job["state"], &job["exit_code"]), (&"exited".into(), &code.into()));
    }
}

#[test]
fn death_by_a_signal_is_128_and_its_number() {
    let home = Home::new();
    for (signal, code) in [("HUP", 129), ("KILL", 137), ("SEGV", 139), ("TERM", 143)] {
        home.shx(&["run", &format!("kill -{signal} $$")]).exits(code);
        assert!(!home.job(&home.newest_job())["signal"].is_null());
    }
}

#[test]
fn a_job_that_signals_its_whole_group_hits_only_itself() {
    let home = Home::new();
    let other = home.start(&["sleep", "600"]);
    home.shx(&["run", "kill -KILL 0"]).exits(137);
    assert_eq!(home.job(&other)["state"], "running");
}

#[test]
fn a_job_can_run_jobs() {
    Home::new().shx(&["run", "shx run 'echo inner; exit 4'"]).exits(4).prints("inner\n");
}
