//! A job gets its own caller's surroundings, and nothing of the supervisor's first caller.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Home, entries_under};

/// All but the one on file locks, which Linux ignores and shx uses to mark a job's processes.
const SOFT_LIMITS: &str = "umask; ulimit -Sa | grep -v 'file locks'";

#[test]
fn the_environment_is_the_callers_with_two_additions() {
    let home = Home::new();
    let variables = |script: &str| {
        let odd = "export ODD=$'two\\nlines=\\xff' EMPTY=;";
        let listing = home.bash(&format!("{odd} {script}")).ok().stdout_bytes;
        let mut variables: Vec<_> = listing
            .split(|&byte| byte == 0)
            .map(|variable| variable.escape_ascii().to_string())
            .filter(|variable| !variable.starts_with("_="))
            .collect();
        variables.sort();
        variables
    };
    let through_shx = variables("shx run env -0");
    let id = home.newest_job();
    assert_eq!(through_shx, variables(&format!("SHX_JOB={id} PYTHONUNBUFFERED=1 env -0")));
}

#[test]
fn the_callers_own_python_buffering_is_kept() {
    let call = ["run", "echo [${PYTHONUNBUFFERED-unset}]"];
    Home::new().call(&call).env("PYTHONUNBUFFERED", "").run().prints("[]\n");
}

#[test]
fn env_adds_and_overrides_variables() {
    let call = ["run", "-e", "A=new", "--env", "B=x=y", "-e", "C=", "echo $A $B [${C-unset}]"];
    Home::new().call(&call).env("A", "old").run().ok().prints("new x=y []\n");
}

#[test]
fn the_directory_is_the_callers_or_the_one_given() {
    let home = Home::new();
    let dir = home.mkdir("a dir/below");
    let line = format!("{}\n", dir.display());
    home.call(&["run", "pwd"]).cwd(&dir).run().prints(&line);
    home.shx(&["run", "--workdir", "a dir/below", "pwd"]).prints(&line);
    home.bash("shx run -C 'a dir/../a dir/below' printenv PWD").prints(&line);
    assert_eq!(home.job(&home.newest_job())["cwd"], dir.to_str().unwrap());
}

#[test]
fn umask_and_limits_are_the_callers() {
    let home = Home::ordinary_user();
    home.shx(&["daemon", "start"]).ok();
    home.bash("umask 027; ulimit -n 300; shx run 'umask; ulimit -n'").prints("0027\n300\n");
    let show = &format!("{SOFT_LIMITS}; ulimit -Ha");
    home.shx(&["run", show]).prints(home.bash(show).stdout).quiet();
}

#[test]
fn the_first_callers_soft_limits_and_umask_are_not_passed_on() {
    let home = Home::ordinary_user();
    home.bash("umask 073; ulimit -S -n 100 -f 1 -t 1000; shx run true").ok();
    home.shx(&["run", SOFT_LIMITS]).prints(home.bash(SOFT_LIMITS).stdout).quiet();
    let id = home.start(&["head -c 2000000 /dev/zero"]);
    home.shx(&["wait", &id]).ok();
    assert_eq!(home.output(&id).len(), 2_000_000);
}

#[test]
fn the_first_callers_processors_do_not_confine_later_jobs() {
    let home = Home::new();
    let first = "first=$(taskset -cp $$ | grep -oP ': \\K\\d+'); taskset -c $first shx run true";
    home.bash(&format!("{first} && (($(shx run nproc) >= $(nproc)))")).ok();
}

#[test]
fn a_limit_that_cannot_be_granted_gets_a_notice() {
    let home = Home::ordinary_user();
    home.bash("ulimit -n 200; shx run true").ok();
    home.bash("ulimit -n 300; shx run 'ulimit -n'").ok().prints("200\n").says("limit");
}

#[test]
fn the_first_callers_descriptors_and_variables_are_not_kept() {
    let home = Home::new();
    home.bash("FIRST=1 shx run true 3>&1 | cat").ok();
    home.shx(&["run", "echo ${FIRST-unset}"]).prints("unset\n");
}

#[test]
fn a_job_has_three_descriptors() {
    let home = Home::new();
    home.start(&["sleep", "600"]);
    home.bash("shx run 'ls /proc/$$/fd; true' 3</dev/null 9>/dev/null").prints("0\n1\n2\n");
}

#[test]
fn the_first_callers_ignored_signals_are_not_passed_on() {
    let home = Home::new();
    home.bash("trap '' INT HUP TERM QUIT CHLD; shx run true").ok();
    home.shx(&["run", "kill -INT $$; echo alive"]).exits(130).prints("");
    let masks = home.shx(&["run", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]);
    masks.prints("SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

#[test]
fn the_first_callers_directory_may_be_deleted() {
    let home = Home::new();
    home.bash("mkdir gone; cd gone; shx run true; cd ..; rmdir gone").ok();
    home.shx(&["run", "echo later"]).ok().prints("later\n").quiet();
    home.shx(&["daemon", "restart"]).ok();
}

#[test]
fn a_caller_with_closed_descriptors_is_served() {
    let home = Home::new();
    home.bash("shx run 'cat; echo a; exit 3' <&- >&- 2>&-").exits(3);
    home.bash("shx run 'cat; echo b' <&-").ok().prints("b\n");
}

#[test]
fn values_of_variables_are_in_no_file_and_no_listing() {
    let home = Home::new();
    let starts = "TOKEN=canary shx run --bg sleep 600; shx run --bg -e TOKEN=canary sleep 600
                  shx run --bg TOKEN=canary sleep 600; shx run --json TOKEN=canary true 1";
    let looks =
        "shx ls; shx ls --all --json; for n in 1 2 3; do shx show $n; shx show --json $n; done";
    let script = format!("set -e; {starts}; {looks}; shx daemon restart; {looks}");
    let said = home.bash(&script).ok();
    assert!(!said.stdout.contains("canary") && !said.stderr.contains("canary"), "{said:?}");
    home.bash("grep -rl -D skip canary $SHX_HOME $HOME $TMPDIR").exits(1);
}

#[test]
fn state_is_private_whatever_the_umask() {
    let home = Home::new();
    home.bash("umask 0; shx wait $(shx run --bg 'echo hi')").ok();
    let mut entries = entries_under(&home.state());
    entries.push((home.state(), fs::metadata(home.state()).unwrap()));
    assert!(entries.iter().any(|(_, entry)| entry.is_file()));
    for (path, entry) in entries {
        let mode = entry.permissions().mode() & 0o777;
        assert!(!entry.is_dir() || mode == 0o700, "{path:?} has mode {mode:o}");
        assert!(!entry.is_file() || mode == 0o600, "{path:?} has mode {mode:o}");
    }
}
