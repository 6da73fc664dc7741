//! What a job can write and read.

use std::os::unix::fs::MetadataExt;

use super::lab::{Lab, Tier};
use crate::support::Home;

at_every_level!(
    the_project_and_its_temporary_directory_are_writable,
    nothing_else_is_writable,
    credentials_and_state_are_unreadable,
    caches_are_writable_but_not_what_lies_beside_them,
    the_home_directory_is_never_a_project,
    a_token_is_kept_out_of_settings_that_installs_need,
);

fn the_project_and_its_temporary_directory_are_writable(lab: &Lab) {
    lab.inside("mkdir a b && echo one >a/f && mv a/f b && ln b/f g && echo two >$TMPDIR/t").ok();
    assert_eq!(lab.read("g"), "one\n");
    let script = "cat $TMPDIR/t >/dev/stdout; echo x >/dev/null; rm $(mktemp -p /dev/shm)";
    lab.inside(script).ok().prints("two\n").quiet();
    let other = lab.mkdir("../other");
    lab.call(&["run", "--sandbox", "ls -A $TMPDIR"]).cwd(other).run().ok().prints("");
    assert_eq!(lab.shx(&["run", "--sandbox", "--json", "true"]).json()["sandboxed"], true);
    assert_eq!(lab.shx(&["run", "--json", "true"]).json()["sandboxed"], false);
}

fn nothing_else_is_writable(lab: &Lab) {
    let file = lab.write(lab.user_home().join("notes"), "kept\n");
    lab.bash("ln -s ~ out").ok();
    for script in [
        "echo x >>~/notes",
        "truncate -s 0 ~/notes",
        "rm ~/notes",
        "mv ~/notes ~/m",
        "touch ~/m",
        "mkdir ~/m",
        "touch out/m",
        "touch ../home/m",
        "touch $TMPDIR/../m",
        "echo >>$SHX_HOME/config.toml",
    ] {
        lab.denies(script);
    }
    assert_ne!(lab.inside("ln ~/notes linked && echo x >>linked").code, 0);
    let truncate = "perl -e 'truncate shift, 0 or die $!'";
    if !lab.lacks("perl") {
        lab.denies(&format!("{truncate} ~/notes"));
        lab.bash(&format!("shx run --sandbox {truncate} /dev/stdin <~/notes")).says("denied");
    }
    assert_eq!(lab.read(&file), "kept\n");
    assert!(!lab.user_home().join("m").exists());
    if lab.tier.full {
        let mode = file.metadata().unwrap().mode();
        lab.denies("chmod 0 ~/notes");
        assert_eq!(file.metadata().unwrap().mode(), mode);
    }
}

fn credentials_and_state_are_unreadable(lab: &Lab) {
    let home = lab.user_home();
    let secrets = [".ssh/id_test", ".aws/credentials", ".netrc", ".config/gh/hosts.yml"];
    for secret in secrets {
        lab.write(home.join(secret), "made-up\n");
    }
    lab.write(home.join("dotfiles/kube/config"), "made-up\n");
    lab.write(home.join(".config/gh/config.yml"), "plain\n");
    lab.bash("ln -s dotfiles/kube ~/.kube; ln -s ~/.ssh keys").ok();
    for secret in secrets.iter().chain(&[".kube/config", "dotfiles/kube/config"]) {
        lab.denies(&format!("cat ~/{secret}")).prints("");
    }
    lab.denies("cat keys/id_test").prints("");
    lab.denies("cat ~/.ssh/id_test").says("it hides");
    lab.denies("cat $SHX_HOME/state/lock");
    lab.inside("cat ~/.config/gh/config.yml; ls ~").ok().prints("plain\ndotfiles\n");

    let moved = lab.write("../elsewhere/key.json", "made-up\n");
    let call = lab.call(&["run", "--sandbox", "cat $GOOGLE_APPLICATION_CREDENTIALS"]);
    call.env("GOOGLE_APPLICATION_CREDENTIALS", moved).run().exits(1).prints("");
}

fn caches_are_writable_but_not_what_lies_beside_them(lab: &Lab) {
    lab.write_program(lab.bin().join("uv"), "#!/bin/sh\n");
    lab.mkdir(lab.user_home().join(".cargo/registry"));
    lab.mkdir(lab.user_home().join(".cargo/bin"));
    lab.inside("touch ~/.cache/uv/m ~/.cargo/registry/m").ok();
    for path in [".cache/m", ".cargo/bin/m", ".cargo/config.toml"] {
        lab.denies(&format!("touch ~/{path}"));
    }
    let home = lab.user_home();
    lab.call(&["run", "--sandbox", "touch ~/m"]).env("UV_CACHE_DIR", home).run().exits(1);
    let outside = lab.mkdir("../outside");
    let added = format!("UV_CACHE_DIR={}", outside.display());
    lab.shx(&["run", "--sandbox", "--env", &added, "touch ../outside/m"]).exits(1);
}

fn the_home_directory_is_never_a_project(lab: &Lab) {
    for dir in [lab.user_home().as_path(), lab.root(), "/".as_ref()] {
        let call = lab.call(&["run", "--sandbox", "echo ran; touch ~/m"]).cwd(dir);
        call.run().exits(1).prints("ran\n").says("holds the home directory");
    }
    lab.call(&["run", "--sandbox", "touch m"]).env("HOME", lab.project()).run().exits(1);
}

fn a_token_is_kept_out_of_settings_that_installs_need(lab: &Lab) {
    let npmrc = lab.user_home().join(".npmrc");
    let registry = "registry=https://npm.example.invalid/\n";
    lab.write(&npmrc, registry);
    lab.inside("cat ~/.npmrc").prints(registry);
    lab.write(&npmrc, format!("{registry}//npm.example.invalid/:_authToken=made-up\n"));
    lab.inside("cat ~/.npmrc").prints(if lab.tier.full { registry } else { "" });
}

/// Root, if that is who runs the tests, takes another way through the kernel.
#[test]
fn it_holds_for_whoever_runs_the_tests() {
    let Some(lab) = Lab::in_home(Home::new(), Tier::FULL) else { return };
    lab.write(lab.user_home().join(".ssh/id_test"), "made-up\n");
    lab.inside("touch m").ok();
    lab.denies("touch ~/m");
    lab.inside("cat ~/.ssh/id_test").exits(1).prints("");
    lab.inside("umount ~/.ssh; cat ~/.ssh/id_test").exits(1).prints("");
}

#[test]
fn a_projects_name_need_not_be_text() {
    let Some(lab) = Lab::new(Tier::FULL) else { return };
    lab.bash("mkdir $'caf\\351' && cd caf* && shx run --sandbox 'touch m'").ok();
}

#[test]
fn an_ordinary_failure_is_not_blamed_on_the_sandbox() {
    let Some(lab) = Lab::new(Tier::FULL) else { return };
    lab.inside("echo 'filePermissions: 1 test failed'; exit 1").exits(1).quiet();
    lab.inside("touch ~/m 2>&1; true").ok().quiet();
    lab.shx(&["run", "echo Permission denied; exit 1"]).exits(1).quiet();
}
