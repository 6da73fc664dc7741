//! `shx send`.

use crate::support::Home;

#[test]
fn it_answers_prompts_and_the_password_is_in_no_output() {
    let home = Home::new();
    let script = "read -p 'Name: ' name; read -sp 'Password: ' word; echo $name ${#word}";
    let id = home.start(&["--pty", script]);
    for (prompt, answer) in [("Name: ", "Ann"), ("Password: ", "sesame")] {
        home.await_output(&id, prompt);
        home.await_prompt(&id);
        home.shx(&["send", &id, answer]).ok().quiet().prints("");
    }
    home.shx(&["wait", &id]).ok();
    home.shx(&["tail", "--raw", &id]).prints("Name: Ann\r\nPassword: Ann 6\r\n");
    home.bash("grep -r sesame $SHX_HOME").exits(1);
}

#[test]
fn text_keys_and_stdin_arrive_in_order_and_then_the_end() {
    let home = Home::new();
    let id = home.start(&["cat"]);
    home.shx(&["send", &id, "-x line"]).ok();
    home.shx(&["send", &id, "--no-enter", "a", "--key", "Tab", "b", "--key", "Enter"]).ok();
    home.call(&["send", &id]).feed(*b"\xff\0").ok();
    home.call(&["send", &id, "--eof"]).feed("last").ok();
    home.shx(&["wait", &id]).ok();
    home.shx(&["tail", &id]).prints(b"-x line\na\tb\n\xff\0last");
}

#[test]
fn cursor_keys_follow_the_mode_that_the_job_set() {
    let home = Home::new();
    let script = r"stty raw -echo; for mode in l h; do printf '\e[?1%s<%s>' $mode $mode; head -c3 >>keys; done";
    let id = home.start(&["--pty", script]);
    for mode in ["<l>", "<h>"] {
        home.await_output(&id, mode);
        home.shx(&["send", &id, "--key", "Up"]).ok();
    }
    home.shx(&["wait", &id]).ok();
    assert_eq!(home.read("keys"), "\x1b[A\x1bOA");
}

#[test]
fn control_keys_mean_the_same_with_and_without_a_terminal() {
    for plumbing in ["--pty", "--no-pty"] {
        let home = Home::new();
        for (key, status) in [("C-c", 130), ("C-d", 0)] {
            let id = home.start(&[plumbing, "cat"]);
            home.shx(&["send", "--key", key, &id]).ok();
            home.shx(&["wait", &id]).exits(status);
        }
    }
}

#[test]
fn a_long_line_is_not_cut_by_the_terminal() {
    let home = Home::new();
    let id = home.start(&["--pty", "cat >got"]);
    let line = "x".repeat(50_000);
    home.shx(&["send", &id, "--no-enter", &line, "--eof"]).ok();
    home.shx(&["wait", &id]).ok();
    assert!(home.read("got") == line);
}

#[test]
fn a_job_that_does_not_read_holds_up_only_the_sender() {
    let home = Home::new();
    let id = home.start(&["sleep", "60"]);
    let flood = |timeout| format!("head -c 5000000 /dev/zero | shx send {id} --timeout {timeout}");
    home.bash(&flood("200ms")).exits(125).says("is not reading its input");
    let mut sender = home.script(&flood("none")).spawn();
    home.await_process(&format!("shx send {id} --timeout none"));
    home.shx(&["run", "echo alive"]).prints("alive\n");
    assert!(sender.is_running());
    home.shx(&["kill", &id]).ok();
    sender.finish().exits(125);
}

#[test]
fn what_cannot_be_delivered_is_an_error_that_says_why() {
    let home = Home::new();
    let ended = home.start(&["true"]);
    home.shx(&["wait", &ended]).ok();
    home.shx(&["send", &ended, "x"]).exits(125).says("has ended");
    home.shx(&["send", &ended]).exits(125).says("has ended");

    let without = home.start(&["--stdin", "null", "sleep", "60"]);
    home.shx(&["send", &without, "x"]).exits(125).says("--stdin open");

    let deaf = home.start(&["exec <&-; echo closed; sleep 60"]);
    home.await_output(&deaf, "closed");
    home.shx(&["send", &deaf, "x"]).exits(125).says("has closed its input");

    let id = home.start(&["cat; sleep 60"]);
    home.shx(&["send", &id, "x", "--key", "Entr"]).exits(125).says("'Entr'").says("Enter");
    home.shx(&["send", "--key", "Enter"]).exits(125).says("name the job");
    home.shx(&["send", &id, "--eof"]).ok();
    home.shx(&["send", &id, "x"]).exits(125).says("is closed");
    assert_eq!(home.output(&id), "");
}
