//! Names, and the projects that they belong to.

use std::path::{Path, PathBuf};

use crate::support::{Home, Outcome};

const WEB: [&str; 5] = ["run", "--bg", "--name", "web", "pwd; sleep 600"];

fn repository(home: &Home, name: &str) -> PathBuf {
    home.mkdir(Path::new(name).join(".git"));
    home.path(name)
}

fn shx_in(home: &Home, dir: &Path, words: &[&str]) -> Outcome {
    home.call(words).cwd(dir).run()
}

#[test]
fn a_name_means_the_job_in_the_callers_project() {
    let home = Home::new();
    let (one, two) = (repository(&home, "one"), repository(&home, "two"));
    let ids = [&one, &two].map(|dir| shx_in(&home, dir, &WEB).ok().id());
    shx_in(&home, &home.mkdir("two/src/deep"), &["kill", "web"]).ok();
    assert_eq!(home.job(&ids[0])["state"], "running");
    assert_eq!(home.job(&ids[1])["state"], "killed");
}

#[test]
fn from_elsewhere_a_name_can_be_read_but_not_changed() {
    let home = Home::new();
    let id = shx_in(&home, &repository(&home, "one"), &WEB).ok().id();
    home.await_output("web", "/one\n");
    home.shx(&["kill", "web"]).refuses(125, &id);
    assert_eq!(home.job("web")["state"], "running");

    let second = shx_in(&home, &repository(&home, "two"), &WEB).ok().id();
    home.shx(&["tail", "web"]).refuses(125, &id).says(&second);
    home.shx(&["kill", &id]).ok();
}

#[test]
fn a_name_means_the_running_job_or_else_the_latest() {
    let home = Home::new();
    for code in [1, 2] {
        home.shx(&["run", "--name", "web", &format!("exit {code}")]).exits(code);
        home.shx(&["wait", "web"]).exits(code);
    }
    let id = home.shx(&WEB).ok().id();
    assert_eq!(home.job("web")["id"].to_string(), id);
}

#[test]
fn the_same_command_under_the_same_name_is_reused() {
    let home = Home::new();
    let id = home.shx(&WEB).ok().id();
    assert_eq!(home.shx(&WEB).ok().says("already").id(), id);
    let differing = home.call(&WEB).env("API_KEY", "canary").run().ok().says("API_KEY");
    assert!(!differing.stderr.contains("canary"));
    assert_eq!((differing.id(), home.jobs().len()), (id, 1));
}

#[test]
fn callers_at_the_same_moment_get_one_job() {
    let home = Home::new();
    let callers: Vec<_> = (0..10).map(|_| home.call(&WEB).spawn()).collect();
    let ids: Vec<_> = callers.into_iter().map(|caller| caller.finish().ok().id()).collect();
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");
    assert_eq!(home.jobs().len(), 1);
}

#[test]
fn anything_else_under_that_name_is_refused() {
    let home = Home::new();
    home.mkdir(".git");
    home.mkdir("sub");
    home.shx(&WEB).ok();
    let others: [&[&str]; 3] =
        [&["sleep 601"], &["-C", "sub", WEB[4]], &["--deadline", "1h", WEB[4]]];
    for other in others {
        home.shx(&[&WEB[..4], other].concat()).refuses(125, "--replace");
    }
    assert_eq!(home.jobs().len(), 1);
}

#[test]
fn replace_starts_the_new_job_once_the_old_one_is_gone() {
    let home = Home::new();
    let slow = "trap 'sleep 0.2; echo old >>order; exit' TERM; sleep 600 & wait";
    let old = home.start(&["--name", "web", slow]);
    home.await_process("sleep 600");
    home.shx(&["run", "--name", "web", "--replace", "echo new >>order"]).ok();
    assert_eq!(home.read("order"), "old\nnew\n");
    assert_eq!(home.job(&old)["state"], "killed");
}

#[test]
fn a_name_cannot_be_mistaken_for_an_id() {
    let home = Home::new();
    for name in ["7", ""] {
        home.shx(&["run", "--name", name, "true"]).exits(125).says("name");
    }
}
