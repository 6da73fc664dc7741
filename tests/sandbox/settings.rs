//! `[sandbox]` paths, good and bad.

use super::lab::{Lab, Tier};

at_every_level!(
    paths_can_be_opened_and_closed,
    a_bad_path_refuses_the_job,
    a_link_that_a_job_could_plant_widens_nothing,
    a_project_loosens_nothing_until_it_is_trusted,
    shx_keeps_its_own_files_in_a_writable_directory,
);

fn paths_can_be_opened_and_closed(lab: &Lab) {
    let home = lab.user_home();
    for file in [".ssh/known_hosts", ".ssh/id_test", ".aws/config", "diary/a", "shared/a", "log"] {
        lab.write(home.join(file), "text\n");
    }
    lab.set(
        "allow_write = ['~/shared', '../home/log']\n\
         allow_read = ['~/.ssh/known_hosts', '~/.aws']\n\
         deny_read = ['~/diary', '.env']",
    );
    lab.inside("touch ~/shared/b && echo >>~/log && cat ~/.ssh/known_hosts ~/.aws/config").ok();
    lab.denies("cat ~/.ssh/id_test");
    lab.denies("cat ~/diary/a");
    lab.denies("touch ~/.aws/m");
    if lab.tier.full {
        lab.write(".env", "made-up\n");
        lab.denies("cat .env").prints("");
        lab.denies("mv .env plain");
    }
}

fn a_bad_path_refuses_the_job(lab: &Lab) {
    for (toml, cause) in [
        ("allow_write = ['~/gone']", "allow_write has \"~/gone\": No such file"),
        ("allow_read = ['gone']", "allow_read has \"gone\": No such file"),
        ("deny_read = ['~/gone']", "deny_read has \"~/gone\": No such file"),
        ("deny_read = ['*.pem']", "patterns and variables are not expanded"),
        ("allow_write = ['']", "it is empty"),
        ("allow_write = ['/']", "nothing protected"),
        ("deny_read = ['.']", "a job cannot work in"),
        ("network = 'of'", "line 3"),
    ] {
        lab.set(toml);
        lab.inside("touch m").exits(125).says(cause);
    }
    assert!(!lab.path("m").exists());
}

fn a_link_that_a_job_could_plant_widens_nothing(lab: &Lab) {
    lab.write(lab.user_home().join(".ssh/id_test"), "made-up\n");
    lab.mkdir(lab.user_home().join("bin"));
    lab.inside("ln -s ~/bin build; ln -s ~/.ssh docs").ok();
    lab.set("allow_write = ['build']");
    lab.inside("touch build/m").exits(125).says("leads through the link");
    lab.set("allow_read = ['docs']");
    lab.inside("cat docs/id_test").exits(125).says("leads through the link");
    lab.set("");
    let call = lab.call(&["run", "--sandbox", "touch build/m"]);
    call.env("CARGO_TARGET_DIR", lab.path("build")).run().exits(1);
}

fn a_project_loosens_nothing_until_it_is_trusted(lab: &Lab) {
    lab.mkdir("../shared");
    lab.write("../private/a", "text\n");
    lab.write(".shx.toml", "[sandbox]\nallow_write = ['../shared']\ndeny_read = ['../private']\n");
    lab.denies("touch ../shared/m");
    lab.denies("cat ../private/a");
    lab.shx(&["permissions", "trust"]).ok();
    lab.inside("touch ../shared/m").ok();
}

fn shx_keeps_its_own_files_in_a_writable_directory(lab: &Lab) {
    lab.set("allow_write = ['..']");
    if !lab.tier.full {
        lab.inside("true").exits(125).says("at the basic level");
        return;
    }
    lab.inside("touch ../m").ok();
    for script in ["echo >>../shx/config.toml", "cat ../shx/state/lock", "mv ../shx ../old"] {
        lab.inside(script).exits(1);
    }
}

#[test]
fn a_project_among_credentials_is_refused() {
    let Some(lab) = Lab::new(Tier::FULL) else { return };
    let store = lab.mkdir(lab.user_home().join(".password-store"));
    lab.call(&["run", "--sandbox", "ls"]).cwd(store).run().exits(125).says("the sandbox hides");
}
