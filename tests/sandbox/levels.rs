//! Where the sandbox cannot be set up, nothing runs as if it could.

use super::lab::{Lab, Tier, without};
use crate::support::Home;

#[test]
fn without_landlock_or_seccomp_it_is_refused_with_the_reason() {
    for (call, cause) in [
        (libc::SYS_landlock_create_ruleset, "Landlock is not available"),
        (libc::SYS_seccomp, "seccomp"),
    ] {
        let home = Home::ordinary_user();
        without(call, libc::ENOSYS, || {
            assert_eq!(home.level(), "broken");
            home.shx(&["run", "--sandbox", "touch m"]).exits(125).says(cause);
            home.shx(&["run", "echo plain"]).ok().prints("plain\n");
        });
        assert!(!home.path("m").exists());
    }
}

#[test]
fn a_landlock_that_is_too_old_is_refused() {
    let Some(lab) = Lab::new(Tier::BASIC) else { return };
    for abi in ["1", "2"] {
        lab.configure(&format!("[sandbox]\nmax_landlock_abi = {abi}\n"));
        lab.inside("true").exits(125).says(&format!("this is ABI {abi}"));
    }
}

/// Ubuntu grants the namespace, and nothing in it.
#[test]
fn a_namespace_that_allows_no_mounts_counts_as_none() {
    let Some(_) = Lab::new(Tier::FULL) else { return };
    let home = Home::ordinary_user();
    without(libc::SYS_open_tree, libc::EPERM, || {
        assert_eq!(home.level(), "basic");
        home.shx(&["run", "--sandbox", "touch m && touch ~/m"]).exits(1);
    });
    assert!(home.path("m").exists());
}

#[test]
fn a_project_cannot_lower_the_level() {
    let Some(lab) = Lab::new(Tier::FULL) else { return };
    for toml in ["max_landlock_abi = 2", "enabled = false"] {
        lab.write(".shx.toml", format!("[sandbox]\n{toml}\n"));
        lab.inside("true").exits(125).says(".shx.toml, line 2");
    }
}
