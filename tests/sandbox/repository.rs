//! Git works, and what would run outside the sandbox stays as it is.

use super::lab::{Lab, Tier};

at_every_level!(
    commits_work,
    commits_work_in_a_linked_worktree,
    commits_work_in_a_submodule,
    a_forged_git_file_opens_no_other_repository,
);

const COMMIT: &str = "echo b >b && git add b && git commit -qm second && git log --format=%s -1";

fn commits_work(lab: &Lab) {
    if lab.lacks_repository() {
        return;
    }
    lab.inside(COMMIT).ok().prints("second\n").quiet();
    let rest = "git switch -qc topic && touch c && git stash -qu && git clean -fd && git gc -q";
    lab.inside(rest).ok().quiet();
    lab.bash("git status --porcelain").prints("");
}

fn commits_work_in_a_linked_worktree(lab: &Lab) {
    if lab.lacks_repository() {
        return;
    }
    lab.bash("git worktree add -q ../linked").ok();
    let inside = |script| lab.call(&["run", "--sandbox", script]).cwd(lab.path("../linked")).run();
    inside(COMMIT).ok().prints("second\n").quiet();
    inside("touch ../project/m").exits(1);
    if lab.tier.full {
        inside("touch ../project/.git/hooks/pre-commit").exits(1);
        inside("echo >>.git").exits(1);
        inside("echo >>../project/.git/worktrees/linked/commondir").exits(1);
    }
}

fn commits_work_in_a_submodule(lab: &Lab) {
    if lab.lacks_repository() {
        return;
    }
    lab.bash(
        "git clone -q . ../lib && git -c protocol.file.allow=always submodule add ../lib v/lib",
    )
    .ok();
    lab.call(&["run", "--sandbox", COMMIT]).cwd(lab.path("v/lib")).run().ok().prints("second\n");
    if lab.tier.full {
        lab.denies("touch .git/modules/v/lib/hooks/pre-commit");
        lab.denies("git -C v/lib config core.pager x");
    }
}

fn a_forged_git_file_opens_no_other_repository(lab: &Lab) {
    if lab.lacks_repository() {
        return;
    }
    lab.bash("git worktree add -q ../linked").ok();
    let other = lab.mkdir("../other");
    for forgery in [
        "echo gitdir: ../project/.git >.git",
        "echo gitdir: ../project/.git/worktrees/linked >.git",
        "ln -s ../linked/.git .git",
        "ln -s ../project/.git .git",
        "mkfifo .git",
    ] {
        lab.script(&format!("rm -f .git; {forgery}")).cwd(&other).run().ok();
        lab.call(&["run", "--sandbox", "touch ../project/.git/m"]).cwd(&other).run().exits(1);
    }
}

#[test]
fn hooks_and_rules_cannot_be_changed() {
    for tier in [Tier::FULL, Tier::FULL_ABI_4] {
        let Some(lab) = Lab::new(tier) else { return };
        if lab.lacks_repository() {
            return;
        }
        lab.write(".shx.toml", "# rules\n");
        lab.write(".mcp.json", "{}");
        lab.bash("rm -r .git/hooks").ok();
        let config = lab.read(".git/config");
        for script in [
            "touch .git/hooks/pre-commit",
            "git config core.fsmonitor x",
            "echo >>.git/config",
            "echo >>.shx.toml",
            "rm .shx.toml",
            "echo >.mcp.json",
            "touch new && mv new .shx.toml",
            "mkdir -p .claude && touch .claude/settings.json",
            "rmdir .git/hooks",
        ] {
            lab.denies(script).says("allows no change");
        }
        lab.inside("mv .git moved").exits(1);
        assert_eq!(lab.read(".git/config"), config);
        assert_eq!(lab.read(".shx.toml"), "# rules\n");

        lab.write(".claude/settings.json", "{}");
        lab.denies("echo >.claude/settings.json");
        lab.inside("cat .claude/settings.json").prints("{}");
    }
}

#[test]
fn a_protected_link_keeps_both_its_place_and_its_target() {
    let Some(lab) = Lab::new(Tier::FULL) else { return };
    if lab.lacks_repository() {
        return;
    }
    lab.write("tools/hooks/pre-push", "");
    lab.bash("rm -r .git/hooks; ln -s ../tools/hooks .git/hooks").ok();
    for script in ["touch tools/hooks/pre-commit", "rm .git/hooks", "mv tools old"] {
        lab.inside(script).exits(1);
    }
    lab.inside("touch tools/other").ok();
}
