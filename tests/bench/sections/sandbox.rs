//! What the sandbox adds to a start and to real work, beside bubblewrap.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use serde_json::{Map, json};

use crate::rig::figure::Figure;
use crate::rig::program::{self, Checked};
use crate::rig::race::Race;
use crate::rig::report::Bound::AtMost;
use crate::rig::report::{Report, SHX};
use crate::rig::tool::Tool;

const BUBBLEWRAP: &str = "bubblewrap";
const OUTSIDE: &str = "shx, no sandbox";
const SECRETS: [&str; 3] = [".ssh", ".aws", ".gnupg"];

pub fn measure(report: &mut Report) {
    let home = env::home_dir().unwrap();
    for dir in SECRETS.map(|name| home.join(name)) {
        fs::create_dir(&dir).unwrap();
        fs::write(dir.join("key"), "made up").unwrap();
    }
    fs::create_dir_all(".git/hooks").unwrap();
    fs::write(".git/config", "").unwrap();
    let shx = Tool::shx();
    let run = |option, words: &[&str]| shx.command(&[&["run", option], words].concat());
    let key = home.join(".ssh/key").display().to_string();

    run("--sandbox", &["cat", &key]).ends_with(1);
    let mut race = Race::default();
    race.enter(SHX, || run("--sandbox", &["echo", "hi"]).prints("hi\n"));
    race.enter(OUTSIDE, || run("--no-sandbox", &["echo", "hi"]).prints("hi\n"));
    race.enter("alone", || program::command("echo", ["hi"]).prints("hi\n"));
    if program::find("bwrap").is_some() {
        bubblewrap(&home).args(["cat", &key]).ends_with(1);
        race.enter(BUBBLEWRAP, || bubblewrap(&home).args(["echo", "hi"]).prints("hi\n"));
    }
    let row = report.row("`echo hi`", race.run(300));
    let added = row.get(BUBBLEWRAP).map(|&peer| (row[SHX] - row[OUTSIDE]) / (peer - row["alone"]));
    report.goal("Added start-up against bubblewrap's", added, AtMost(Figure::ratio(0.5)));

    let slowdown = program::find("npm").and_then(|_| {
        write_npm_project();
        let install = |option| {
            let (time, _) = run(option, &[&["npm", "ci"], &NPM_OPTIONS[..]].concat()).timed();
            assert!(Path::new("node_modules/package9/49.js").exists());
            fs::remove_dir_all("node_modules").unwrap();
            time
        };
        let mut race = Race::default();
        race.enter(SHX, || install("--sandbox")).enter(OUTSIDE, || install("--no-sandbox"));
        report
            .row("`npm ci` of 500 files", race.run_for(21, Duration::from_secs(15)))
            .against(OUTSIDE)
    });
    report.goal("`npm ci` against no sandbox", slowdown, AtMost(Figure::ratio(1.02)));
}

/// The nearest that bubblewrap comes to shx's default profile.
fn bubblewrap(home: &Path) -> Command {
    let options = ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc"];
    let mut command = program::command("bwrap", options);
    let project = env::current_dir().unwrap();
    for (option, path) in [
        ("--bind", project.clone()),
        ("--bind", env::temp_dir()),
        ("--ro-bind", project.join(".git/hooks")),
        ("--ro-bind", project.join(".git/config")),
    ] {
        command.arg(option).args([&path, &path]);
    }
    for name in SECRETS {
        command.arg("--tmpfs").arg(home.join(name));
    }
    command
}

const NPM_OPTIONS: [&str; 4] = ["--offline", "--no-audit", "--no-fund", "--no-update-notifier"];

/// Ten local packages, so that the network plays no part.
fn write_npm_project() {
    fs::create_dir("package").unwrap();
    for file in 0..50 {
        fs::write(format!("package/{file}.js"), "exports.x = 1;\n".repeat(100)).unwrap();
    }
    let mut dependencies = Map::new();
    for name in (0..10).map(|n| format!("package{n}")) {
        let manifest = json!({"name": name, "version": "1.0.0"});
        fs::write("package/package.json", manifest.to_string()).unwrap();
        program::command("tar", ["czf", &format!("{name}.tgz"), "package"]).text();
        dependencies.insert(name.clone(), format!("file:{name}.tgz").into());
    }
    fs::write("package.json", json!({"dependencies": dependencies}).to_string()).unwrap();
    program::command("npm", ["install", "--package-lock-only"]).args(NPM_OPTIONS).text();
}
