//! Rule files, trust, editing and the audit log.

use Audience::{Agent, ClaudeCode, Person};
use Decision::{Allow, Ask, Deny};

use super::trust::Grant;
use super::*;

const CONFIG: &str = "shx/config.toml";
const PROJECT: &str = "home/app/.shx.toml";
const CLAUDE: &str = "home/.claude/settings.json";

#[test]
fn an_edit_applies_at_once() {
    let mut fixture = Fixture::new();
    for name in ["aa", "bb", "aa"] {
        fixture.write(CONFIG, &format!("permissions.deny = ['Bash({name})']"));
        fixture.judge(Agent).expect(Deny, &[name]);
    }
    fs::remove_file(&fixture.paths.config).unwrap();
    fixture.judge(Agent).expect(Ask, &["aa"]);
}

#[test]
fn a_malformed_file_is_an_error_with_its_line() {
    for (path, text, advice) in [
        (CONFIG, "[permissions]\ndeny = [\n'Bash(a',\n]", "must end with `)`"),
        (CONFIG, "[permissions]\ndeny = [\n'bash(a)',\n]", "write it as Bash(...)"),
        (CONFIG, "[permissions]\ndeny = [\n'rm -rf *',\n]", "write Bash(COMMAND)"),
        (CONFIG, "[permissions]\ndeny = [\n'REPL(ruby)',\n]", "REPL(python)"),
        (CONFIG, "[permissions]\n\ndenny = []", "denny"),
        (PROJECT, "[permissions]\n\nclassifier = 'x'", "classifier"),
        (
            CLAUDE,
            "{\"permissions\":\n{\"deny\": [\n\"Bash(a\",\n\"Bash(b)\"]}}",
            "must end with `)`",
        ),
        (CLAUDE, "{\"permissions\":\n{\"deny\":\n\"Bash\"}}", "expected a sequence"),
        (CLAUDE, "{\"permissions\":\n{\"deny\": [\n\"rm -rf *\"]}}", "write Bash(COMMAND)"),
        (CLAUDE, "{\n\n", "EOF"),
    ] {
        let mut fixture = Fixture::new();
        let file = fixture.write(path, text);
        let error = fixture.load(Agent).unwrap_err();
        assert_eq!((&error.file, error.line), (&file, Some(3)), "{error}");
        assert!(error.message.contains(advice), "{error}");
    }
}

#[test]
fn a_file_that_would_block_is_refused() {
    let mut fixture = Fixture::new();
    let mode = rustix::fs::Mode::RWXU;
    rustix::fs::mkfifoat(rustix::fs::CWD, fixture.project.join(".shx.toml"), mode).unwrap();
    assert!(fixture.load(Person).unwrap_err().message.contains("ordinary file"));
}

#[test]
fn claude_codes_files_bind_agents_and_only_tighten_its_own_calls() {
    let mut fixture = Fixture::new();
    let settings = r#"{"model": "x", "permissions": {"defaultMode": "plan",
        "allow": ["Bash(make:*)", "WebFetch(domain:a.test)", "mcp__a__b", "*", "Bash(node -e 'f\\(1\\)')"],
        "ask": ["Bash(git push:*)"], "deny": ["Bash(touch:*)", "Agent(x)", "Read"]}}"#;
    fixture.write(CLAUDE, &format!("\u{feff}{}", settings.replace('\n', "\r\n")));
    let scripts = ["make x", "node -e 'f(1)'", "other", "git push", "touch m"];
    for (audience, mode, expected) in [
        (Agent, Mode::Manual, [Allow, Allow, Ask, Ask, Deny]),
        (ClaudeCode, Mode::Bypass, [Allow, Allow, Allow, Ask, Deny]),
        (Person, Mode::Bypass, [Allow; 5]),
    ] {
        let judge = fixture.judge(audience).mode(mode);
        assert_eq!(scripts.map(|text| judge.verdict(text).decision), expected, "{audience:?}");
    }
    let managed =
        r#"{"allowManagedPermissionRulesOnly": true, "permissions": {"allow": ["Bash(other)"]}}"#;
    fixture.write("managed/managed-settings.d/a.json", managed);
    fixture.judge(Agent).expect(Allow, &["other"]);
    fixture.judge(Agent).expect(Ask, &["make x"]);
}

#[test]
fn claude_codes_path_denies_bind_reads_and_writes() {
    let mut fixture = Fixture::new();
    let deny = r#"["Read(./.env)", "Read(*.pem)", "Read(~/notes/**)", "Edit(/docs/**)"]"#;
    fixture.write(
        "home/app/.claude/settings.json",
        &format!(r#"{{"permissions": {{"deny": {deny}}}}}"#),
    );
    let files = [".env", "keys/a/b.pem", "docs/a", "src/a.rs"]
        .map(|path| fixture.write(&format!("home/app/{path}"), ""));
    let judge = fixture.judge(Agent);
    judge.expect(
        Ask,
        &[
            "cat .env",
            "cat .e*",
            "cd src; head ../.env",
            "git show HEAD:.env",
            "cat x/y.pem",
            "cat ~/notes/a/b",
            "grep -r a .",
            "rg a keys",
        ],
    );
    judge.expect(
        Allow,
        &[
            "cat .env.example src/*.rs",
            "ls .env",
            "grep .env x",
            "grep -r a src",
            "grep -r --include=*.rs a .",
        ],
    );
    judge.expect(Deny, &["echo > docs/new"]);
    assert_eq!(judge.verdict("cat .env").parts[0].rule.as_deref(), Some("Read(./.env)"));
    assert_eq!(judge.policy.denied_reads(), files[..2]);
    assert_eq!(judge.policy.denied_writes(), [fixture.project.join("docs")]);
}

#[test]
fn a_project_tightens_at_once_and_loosens_rule_by_rule() {
    let mut fixture = Fixture::new();
    let settings = |more: &str| {
        format!(
            "[permissions]\nmode = 'manual'\ndeny = ['Bash(ls)']\nallow = ['Bash(a)'{more}]\n\
             [sandbox]\ndeny_read = ['x']\nallow_write = ['y'{more}]"
        )
    };
    fixture.write(PROJECT, &settings(""));
    fixture.write(
        "home/app/.claude/settings.local.json",
        r#"{"permissions": {"allow": ["Bash(c)"]}}"#,
    );
    let judge = fixture.judge(Agent);
    judge.expect(Deny, &["ls"]);
    judge.expect(Ask, &["a", "c"]);
    assert_eq!(
        [Mode::Auto, Mode::Strict].map(|mode| judge.policy.mode(mode)),
        [Mode::Manual, Mode::Strict]
    );
    let paths = judge.policy.sandbox_paths();
    assert_eq!((paths.allow_write.len(), paths.deny_read.len()), (0, 1));

    let grants = judge.policy.grants();
    assert!(grants.contains(&Grant::AllowWrite("y".into())));
    trust::update(&fixture.paths, &fixture.project, |trusted| *trusted = grants).unwrap();
    fixture.write(PROJECT, &settings(", 'Bash(b)'"));
    let judge = fixture.judge(Agent);
    judge.expect(Allow, &["a", "c"]);
    judge.expect(Ask, &["b"]);
    assert_eq!(judge.policy.sandbox_paths().allow_write, ["y"]);

    fixture.write("home/clone/.shx.toml", &settings(""));
    fixture.project = fixture.home.join("clone");
    fixture.judge(Agent).expect(Ask, &["a"]);
}

#[test]
fn adding_and_removing_a_rule_keeps_the_rest_of_the_file() {
    let fixture = Fixture::new();
    let rule: Rule = "Bash(new)".parse().unwrap();
    for (before, after) in [
        ("allow = ['Bash(a)'] # one\n", "allow = ['Bash(a)', \"Bash(new)\"] # one\n"),
        (
            "# top\nallow = [\n  # above\n  'Bash(a)', # beside\n]\n",
            "# top\nallow = [\n  # above\n  'Bash(a)', # beside\n  \"Bash(new)\",\n]\n",
        ),
    ] {
        for newline in ["\n", "\r\n"] {
            let whole = |text| format!("[permissions]\n{text}").replace('\n', newline);
            let file = fixture.write(CONFIG, &whole(before));
            assert!(edit::add(&file, Allow, &rule).unwrap());
            assert!(!edit::add(&file, Allow, &rule).unwrap());
            assert_eq!(fs::read_to_string(&file).unwrap(), whole(after));
            assert!(edit::remove(&file, rule.as_str()).unwrap());
            assert_eq!(fs::read_to_string(&file).unwrap(), whole(before));
        }
    }
    let file = fixture.write(
        CONFIG,
        "[permissions]\nask = [\n  'Bash(a)', # a\n  'Bash(new)',\n  # b\n  'Bash(b)',\n]\n",
    );
    edit::add(&file, Deny, &rule).unwrap();
    let moved = "[permissions]\nask = [\n  'Bash(a)', # a\n  # b\n  'Bash(b)',\n]\ndeny = [\n    \"Bash(new)\",\n]\n";
    assert_eq!(fs::read_to_string(&file).unwrap(), moved);
}

#[test]
fn edits_at_the_same_time_all_last_and_a_link_stays_a_link() {
    let mut fixture = Fixture::new();
    let (real, link) = (fixture.write("shx/real.toml", ""), fixture.paths.config.clone());
    std::os::unix::fs::symlink(real, &link).unwrap();
    std::thread::scope(|scope| {
        for index in 0..8 {
            let link = &link;
            scope.spawn(move || {
                edit::add(link, Allow, &format!("Bash(a{index})").parse().unwrap()).unwrap()
            });
        }
    });
    assert_eq!(fixture.load(Person).unwrap().listing().len(), 8);
    assert!(link.is_symlink());
}

#[test]
fn the_audit_log_is_capped_and_holds_no_values() {
    let mut fixture = Fixture::new();
    fs::create_dir_all(&fixture.paths.state).unwrap();
    let judge = fixture.judge(Agent);
    let log = audit::Log::new(&fixture.paths);
    let record = |text: &str| {
        let variables = vec![("TOKEN".to_owned(), "canary".to_owned())];
        let request = Request { subject: script(text), variables, ..fixture.request() };
        audit::Record::new(&request, &judge.policy.judge(&request))
    };
    for (text, logged) in [
        ("A=canary b='x canary' make --jobs=2", "A=*** b=*** make --jobs=2"),
        ("export A+=$(< x)canary; ls", "export A+=***; ls"),
        ("env \"A=x canary\" make", "env \"A=*** make"),
        ("shx run --env=A=canary -eB=canary make", "shx run --env=A=*** -eB=*** make"),
        ("A=\"x\\\" canary", "A=***"),
    ] {
        let record = record(text);
        assert_eq!(record.command, logged);
        assert!(!format!("{record:?}").contains("canary"), "{record:?}");
    }
    let long = record(&"x".repeat(5000));
    (0..1500).for_each(|_| log.append(&long).unwrap());
    log.append(&record("last")).unwrap();
    let files = fs::read_dir(&fixture.paths.state).unwrap();
    let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!((1 << 20..(2 << 20) + 5000).contains(&bytes), "{bytes}");
    assert_eq!(log.read().unwrap().last().unwrap().command, "last");
}
