//! A mistake gets a clear refusal, and harms no job.

use crate::support::Home;

#[test]
fn an_unknown_job_is_named() {
    let home = Home::new();
    for verb in ["tail", "wait", "kill", "show", "rm"] {
        for job in ["99", "nameless", "99999999999999999999999"] {
            home.shx(&[verb, job]).refuses(125, job);
        }
    }
}

#[test]
fn a_mistake_is_one_line_and_starts_or_stops_nothing() {
    let home = Home::new();
    let id = home.start(&["sleep", "600"]);
    let mistakes: &[(&[&str], &str)] = &[
        (&["run", "-t", "30", "touch m"], "30ms"),
        (&["run", "-t", "30", "touch m"], "30s"),
        (&["run", "-t", "soon", "touch m"], "soon"),
        (&["run", "--deadline=-1s", "touch m"], "-1s"),
        (&["run", "-e", "NO_VALUE", "touch m"], "="),
        (&["run", "-e", "=value", "touch m"], "="),
        (&["run", "--stdin", "maybe", "touch m"], "inherit"),
        (&["run", "--max-output", "lots", "--json", "touch m"], "lots"),
        (&["run", "--no-such-option", "touch m"], "--no-such-option"),
        (&["run"], "COMMAND"),
        (&["tail", "--grep", "(", &id], "unclosed"),
        (&["tail", "-n", "many", &id], "many"),
        (&["wait", "--timeout", "5", &id], "5s"),
        (&["kill", "--signal", "NOPE", &id], "NOPE"),
        (&["kill", "--grace", "5", &id], "5s"),
        (&["kill"], "JOB"),
        (&["frobnicate"], "frobnicate"),
    ];
    for (words, cause) in mistakes {
        home.shx(words).refuses(125, cause);
    }
    home.call(&["run", "touch m"])
        .env("SHX_TIMEOUT", "30")
        .run()
        .refuses(125, "30s")
        .says("SHX_TIMEOUT");
    assert_eq!((home.jobs().len(), &home.job(&id)["state"]), (1, &"running".into()));
    assert!(!home.path("m").exists());
}

#[test]
fn a_deleted_working_directory_stops_only_run() {
    let home = Home::new();
    let id = home.start(&["sleep", "600"]);
    let from_nowhere = |command: &str| home.bash(&format!("mkdir d; cd d; rmdir ../d; {command}"));
    from_nowhere("shx run true").refuses(125, "directory");
    from_nowhere("shx run -C / pwd").ok().prints("/\n");
    from_nowhere(&format!("shx ls && shx tail {id} && shx kill {id}")).ok();
}

#[test]
fn a_home_that_cannot_be_made_is_named() {
    let home = Home::new();
    let file = home.write("file", "");
    home.call(&["run", "true"]).env("SHX_HOME", &file).run().refuses(125, file.to_str().unwrap());
}

#[test]
fn enormous_durations_are_just_long() {
    Home::new().shx(&["run", "-t", "500000years", "--deadline", "500000years", "true"]).ok();
}

#[test]
fn help_and_version_are_answers() {
    let home = Home::new();
    home.shx(&["--version"]).ok().shows(env!("CARGO_PKG_VERSION"));
    home.shx(&["run", "--help"]).ok().shows("--timeout").quiet();
    assert!(home.processes().is_empty());
}
