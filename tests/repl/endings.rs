//! What the interpreter survives, and what is said when it does not.

use super::Repl;

#[test]
fn a_syntax_error_shows_its_place_and_runs_nothing() {
    Repl::each(|repl| {
        repl.run("x = 1").ok();
        repl.run("x = 2\ny = = 3")
            .exits(1)
            .prints("")
            .says("SyntaxError")
            .says("y = = 3\n")
            .says("^");
        repl.run("x").ok().prints("1\n");
    });
}

#[test]
fn closed_output_is_opened_again() {
    Repl::each(|repl| {
        let close = repl.pick(
            "import os, sys; sys.stdout.close(); os.close(1); os.close(2)",
            "process.stdout.end(); fs.closeSync(1); fs.closeSync(2)",
        );
        repl.run(close).ok().shows("the code closed stdout").shows("the code closed stderr");
        repl.run(&format!("{}; {}; 1", repl.print("a"), repl.system("echo b >&2")))
            .prints("a\nb\n1\n");
    });
}

#[test]
fn replaced_builtins_break_only_the_code_that_uses_them() {
    Repl::each(|repl| {
        let replace = repl.pick(
            "import builtins as b; b.len = b.repr = b.str = b.isinstance = b.compile = b.eval = None",
            "Object = Array = JSON = Promise = String = Buffer = Error = eval = setTimeout = null",
        );
        repl.run(&format!("x = 1; {replace}")).ok();
        repl.run("[x, 'a']").ok().prints(repl.pick("[1, 'a']\n", "[ 1, 'a' ]\n"));
        repl.run("nope").exits(1).says("nope").says("not defined");
    });
}

#[test]
fn a_huge_value_is_cut_in_the_middle() {
    Repl::each(|repl| {
        let code = repl.pick(
            "'a' + 'x' * 50_000_000 + 'z'",
            "({[util.inspect.custom]: () => `'a${'x'.repeat(50_000_000)}z'`})",
        );
        let value = repl.run(code).ok().stdout;
        assert!(value.starts_with("'ax") && value.ends_with("xz'\n") && value.len() < 1_001_000);
        assert!(value.contains("[49000004 characters left out"));
    });
}

#[test]
fn a_value_that_cannot_be_shown_is_an_error() {
    Repl::each(|repl| {
        let code = repl.pick(
            "class A:\n  def __repr__(self): raise ValueError('shy')\nA()",
            "({[util.inspect.custom]() { throw new Error('shy') }})",
        );
        repl.run(code).exits(1).says("shy");
        repl.run("1").ok().prints("1\n").quiet();
    });
}

#[test]
fn an_exit_or_a_crash_is_reported_and_so_is_the_lost_state() {
    Repl::each(|repl| {
        let exit =
            |status| format!("{}({status})", repl.pick("import sys; sys.exit", "process.exit"));
        let crash =
            repl.pick("import ctypes; ctypes.string_at(0)", "process.kill(process.pid, 'SIGKILL')");
        let (signal, of_signal) = repl.pick((139, "died of SIGSEGV"), (137, "died of SIGKILL"));
        for (code, status, cause) in [
            (exit(""), 1, "exited with status 0"),
            (exit("3"), 3, "exited with status 3"),
            (crash.to_owned(), signal, of_signal),
        ] {
            let code = format!("x = 1; {}; {code}", repl.print("last words"));
            repl.run(&code).exits(status).prints("last words\n").says(cause);
            repl.run("x").exits(1).says("the state was lost").says(cause).says("not defined");
            repl.run("1").ok().quiet();
        }
    });
}

#[test]
fn a_death_that_nobody_watched_is_reported() {
    Repl::each(|repl| {
        repl.leave(&repl.spin(), "spinning");
        repl.home.shx(&["kill", repl.language]).ok();
        repl.with(&["--wait"]).exits(143).says("was killed");
        let report = repl.with(&["--json", "1"]).ok().says("the state was lost").json();
        assert_eq!((&report["state_lost"], &report["value"]), (&true.into(), &"1".into()));
    });
}

#[test]
fn reset_starts_afresh_even_while_code_runs() {
    Repl::each(|repl| {
        let running = repl.begin(&format!("x = 1; {}", repl.spin()), "spinning");
        repl.with(&["--reset"]).ok().prints("").quiet();
        running.finish().exits(143).says("was killed");
        assert!(!repl.run("y = 1; x").exits(1).says("not defined").stderr.contains("lost"));
        repl.with(&["--reset", "y"]).exits(1).says("not defined");
    });
}

#[test]
fn a_restarted_job_does_not_repeat_its_old_output() {
    Repl::each(|repl| {
        repl.run(&repl.print("old")).ok();
        repl.home.shx(&["restart", repl.language]).ok();
        repl.run(&repl.print("new")).ok().prints("new\n");
    });
}
