use super::*;

const ALLOW: &[&str] = &[
    "* --version",
    "cargo *",
    "docker compose logs *",
    "docker compose ps *",
    "gh pr diff *",
    "gh pr view *",
    "git add *",
    "git checkout *",
    "git commit *",
    "git fetch *",
    "git pull *",
    "git stash *",
    "git switch *",
    "go *",
    "make *",
    "mkdir *",
    "npm ci",
    "npm ls *",
    "npm run *",
    "npm test *",
    "npx eslint *",
    "npx prettier *",
    "npx tsc *",
    "npx vitest *",
    "pytest *",
    "python -m pytest *",
    "ruff *",
    "source .venv/bin/activate",
    "uv run *",
];

#[test]
fn everyday_commands_raise_few_needless_questions() {
    let judge = with_rules(ALLOW, &["git push *", "cargo publish *"], &["rm -rf *", "sudo *"]);
    let lines = include_str!("everyday.txt").lines().filter(|line| !line.starts_with('#'));
    let (mut harmless, mut needless) = (0, Vec::new());
    for (label, text) in lines.map(|line| line.split_once(' ').unwrap()) {
        let verdict = judge.verdict(&text.replace('⏎', "\n"));
        let runs = verdict.decision == Decision::Allow;
        if label == "run" {
            harmless += 1;
            needless.extend((!runs).then(|| format!("{text} => {}", verdict.reason)));
        } else {
            assert!(!runs, "{text}");
        }
    }
    println!("needless questions: {} of {harmless}\n{}", needless.len(), needless.join("\n"));
    assert!(needless.len() * 50 < harmless);
}
