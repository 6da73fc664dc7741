//! `shx permissions`.

use serde_json::json;

use super::home_with;
use crate::support::Home;

#[test]
fn check_explains_each_part_and_runs_nothing() {
    let home = home_with("allow = ['Bash(make *)']\ndeny = ['Bash(rm *)']");
    let file = home.shx_home().join("config.toml");
    let verdict = home
        .shx(&["permissions", "check", "--json", "make | tail; touch m; rm x"])
        .exits(77)
        .json();
    let parts = verdict["parts"].as_array().unwrap();
    let summary = |part: &serde_json::Value| {
        json!([part["command"], part["decision"], part["rule"], part["file"]])
    };
    assert_eq!(verdict["decision"], "deny");
    assert_eq!(
        parts.iter().map(summary).collect::<Vec<_>>(),
        [
            json!(["make", "allow", "Bash(make *)", file]),
            json!(["tail", "allow", null, null]),
            json!(["touch m", "ask", null, null]),
            json!(["rm x", "deny", "Bash(rm *)", file]),
        ]
    );
    home.shx(&["permissions", "check", "make", "--json", "; rm x"])
        .ok()
        .shows("allow: `make --json");
    home.shx(&["permissions", "check", "CC=x", "make"]).exits(77).shows("with CC set");
    home.shx(&["permissions", "check", "--mode", "bypass", "touch m"]).ok();
    home.shx(&["permissions", "check", "--mode", "auto", "git push -f"]).exits(77).shows("deny: ");
    home.shx(&["permissions", "check", "--shell", "sh", "make &>/dev/null"]).exits(77);
    assert!(!home.is_marked() && home.processes().is_empty());
}

#[test]
fn rules_are_added_listed_and_removed() {
    let home = Home::new();
    home.shx(&["permissions"]).ok().says("there are no rules");
    home.shx(&["permissions", "allow", "npm run *"]).refuses(125, "Bash(COMMAND)");
    home.shx(&["permissions", "allow", "Bash(a *)", "Bash"]).ok().says("warning");
    home.shx(&["permissions", "deny", "Bash(a *)"]).ok();
    home.shx(&["permissions", "allow", "--project", "Bash(b)"]).ok();
    home.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(c)"]}}"#);
    let rules = || {
        let listing = home.shx(&["permissions", "--json"]).ok().json();
        let summary =
            |rule: &serde_json::Value| json!([rule["list"], rule["rule"], rule["in_force"]]);
        json!(listing["rules"].as_array().unwrap().iter().map(summary).collect::<Vec<_>>())
    };
    assert_eq!(
        rules(),
        json!([
            ["deny", "Bash(a *)", true],
            ["allow", "Bash", true],
            ["allow", "Bash(b)", true],
            ["allow", "Bash(c)", false]
        ])
    );
    home.shx(&["permissions"])
        .ok()
        .shows(".shx.toml")
        .shows("untrusted")
        .says("warning")
        .says("permissions trust");
    home.shx(&["permissions", "remove", "Bash(a *)", "Bash", "Bash(b)"]).ok();
    home.shx(&["permissions", "remove", "Bash(c)"]).refuses(125, "settings.json");
    home.shx(&["permissions", "remove", "Bash(d)"]).refuses(125, "no rule");
    home.shx(&["permissions", "trust", "Bash(d)"]).refuses(125, "Bash(d)");
    home.shx(&["permissions", "trust", "Bash(c)"]).ok();
    assert_eq!(rules(), json!([["allow", "Bash(c)", true]]));
}

#[test]
fn a_file_that_does_not_parse_is_left_as_it_is() {
    let home = home_with("allow = [");
    let file = home.shx_home().join("config.toml");
    let before = home.read(&file);
    home.shx(&["permissions", "deny", "Bash(a)"]).refuses(125, "config.toml, line ");
    home.shx(&["permissions", "check", "ls"]).refuses(125, "config.toml, line ");
    assert_eq!(home.read(&file), before);
}
