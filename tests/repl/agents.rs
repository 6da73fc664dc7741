//! REPLs under the rules and in the sandbox.

use super::Repl;

const AGENT: [&str; 2] = ["--mode", "manual"];

#[test]
fn an_agent_never_shares_a_persons_repl() {
    Repl::each(|repl| {
        repl.home.configure(&format!("[permissions]\nallow = ['REPL({})']", repl.language));
        repl.run("x = 1").ok();
        repl.with(&[AGENT[0], AGENT[1], "y = 2; x"]).exits(1).says("not defined");
        repl.call(&["y"]).env("SHX_MODE", "manual").run().ok().prints("2\n");
        repl.with(&[AGENT[0], AGENT[1], "--reset"]).ok();
        repl.run("x").ok().prints("1\n");
        assert_eq!(repl.home.job(&format!("agent/{}", repl.language))["agent"], true);
    });
}

#[test]
fn a_sandboxed_repl_works_and_stays_in_its_project() {
    Repl::each(|repl| {
        let write = |path: &str| {
            repl.pick(
                format!("n = open({path:?}, 'w').write('')"),
                format!("fs.writeFileSync({path:?}, '')"),
            )
        };
        let outside = repl.home.user_home().join("m");
        repl.with(&["--sandbox", &format!("x = 1; {}", write("m"))]).ok();
        repl.run(&write(outside.to_str().unwrap())).exits(1);
        assert!(repl.home.path("m").exists() && !outside.exists());
        repl.leave(&repl.spin(), "spinning");
        repl.with(&["--interrupt"]).ok();
        repl.run("x").ok().prints("1\n");
        repl.with(&["--name", "free", "1"]).ok();
        repl.with(&["--name", "free", "--sandbox", "1"]).exits(125).says("is not sandboxed");
    });
}

#[test]
fn code_that_needs_approval_runs_only_after_it_and_still_learns_of_lost_state() {
    let Some(repl) = Repl::of("python") else { return };
    let approved = |code| loop {
        let outcome = repl.with(&[AGENT[0], AGENT[1], code]);
        let Some((_, id)) = outcome.stderr.split_once("`shx approve ") else { break outcome };
        assert!(outcome.code == 77 && outcome.stdout.is_empty(), "{outcome:?}");
        repl.home.shx(&["approve", id.split('`').next().unwrap()]).ok();
    };
    repl.with(&[AGENT[0], AGENT[1], "print(1)"]).exits(77).prints("");
    approved("print(1); exit(3)").exits(3).prints("1\n");
    approved("2").ok().prints("2\n").says("the state was lost");
}
