//! What the README and the manual show, taken from the files themselves.

use std::fs;

use super::sources;
use crate::support::Home;

/// The lines of the first block of this language.
fn block(page: &str, language: &str) -> String {
    let text = fs::read_to_string(sources().join(page)).unwrap();
    let (_, rest) = text.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.to_owned()
}

#[test]
fn the_readmes_session_works_as_written() {
    let home = Home::new();
    if home.lacks("npm") || home.lacks("node") {
        return;
    }
    let server =
        "require('http').createServer().listen(0, '127.0.0.1', () => console.log('serving'))";
    let scripts =
        serde_json::json!({"dev": format!("node -e \"{server}\""), "test": "echo passed"});
    fs::write(home.path("package.json"), serde_json::json!({"scripts": scripts}).to_string())
        .unwrap();
    let install = block("../README.md", "sh");
    home.bash(install.split_once("&& ").unwrap().1).ok().prints("hello\n");
    for line in block("../README.md", "console").lines() {
        home.bash(line.strip_prefix("$ ").unwrap()).ok();
    }
    assert_eq!(home.job("web")["state"], "killed");
    home.await_output("web", "serving");
    home.await_output("3", "passed");
}

#[test]
fn the_settings_page_gives_the_real_defaults() {
    let text = block("settings.md", "toml");
    let config: shx::config::Config = shx::config::parse("settings.md".as_ref(), &text).unwrap();
    assert_eq!(config.limits, shx::config::Limits::default());
}
