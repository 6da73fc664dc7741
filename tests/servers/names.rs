//! Names: one a project, reused or replaced.

use crate::support::Home;

#[test]
fn two_worktrees_each_have_their_own_web() {
    let home = Home::new();
    home.mkdir("main/.git");
    home.mkdir("main/src");
    home.write("feature/.git", "gitdir: ../main/.git/worktrees/feature\n");
    let shx = |dir: &str, args: &[&str]| home.call(args).cwd(home.path(dir)).run();
    let [main, feature] =
        ["main", "feature"].map(|dir| shx(dir, &["run", "-b", "-n", "web", "sleep 600"]).ok().id());
    assert_ne!(main, feature);
    shx("main", &["ls"]).shows("PROJECT").shows(" feature ");
    home.shx(&["kill", "web"])
        .exits(125)
        .says(&format!("{main} in"))
        .says(&format!("{feature} in"));
    home.supervisor().kill();
    shx("main/src", &["kill", "web"]).ok();
    assert_eq!(home.job(&main)["state"], "killed");
    assert_eq!(home.job(&feature)["state"], "running");
}

#[test]
fn another_projects_name_can_be_read_but_not_changed() {
    let home = Home::new();
    let run = home.call(&["run", "-n", "web", "--until-output", "up", "echo up; sleep 600"]);
    run.cwd(home.mkdir("other")).run().ok();
    home.shx(&["tail", "web"]).ok().prints("up\n");
    home.shx(&["restart", "web"]).exits(125).says("give an id");
}

#[test]
fn the_same_request_reuses_the_job_and_another_needs_replace() {
    let home = Home::new();
    let same = ["run", "-n", "web", "--until-output", "up", "echo up; sleep 600"];
    let id = home.shx(&same).ok().id();
    home.shx(&["daemon", "restart"]).ok();
    let again = home.call(&same).env("COLOUR", "canary").run().ok().says("reused").says("COLOUR");
    assert!(again.id() == id && !again.stderr.contains("canary"));

    home.shx(&["run", "-b", "-n", "web", "sleep 599"]).exits(125).says("--replace");
    let new = home.start(&["-n", "web", "--replace", "sleep 599"]);
    assert_eq!(home.job(&id)["state"], "killed");
    assert_eq!(home.job("web")["id"].to_string(), new);
}

#[test]
fn callers_at_once_get_one_job() {
    let home = Home::new();
    let same = ["run", "-n", "web", "--until-output", "up", "echo up; sleep 600"];
    let runs: Vec<_> = (0..8).map(|_| home.call(&same).spawn()).collect();
    let ids: Vec<_> = runs.into_iter().map(|run| run.finish().ok().id()).collect();
    assert!(ids.iter().all(|id| *id == ids[0]) && home.jobs().len() == 1, "{ids:?}");
}

#[test]
fn a_bare_shx_shows_how_to_start_or_lists_the_jobs() {
    let home = Home::new();
    home.shx(&[]).ok().shows("shx run --bg");
    home.start(&["-n", "web", "-d", "the \x1b[2J shop", "sleep 600"]);
    home.shx(&[]).ok().shows("web").shows(r"the \x1b[2J shop: sleep 600");
}
