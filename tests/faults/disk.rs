//! The disk is full or cannot be written.

use std::fs;

use crate::support::{Home, Outcome, Running, eventually, sequence, skip};

/// A home whose state is on a small tmpfs, in a mount namespace that its `shx` enters.
struct SmallDisk {
    // Dropped in this order: the supervisor is stopped while the namespace is still held.
    home: Home,
    holder: Running,
    holders_home: Home,
}

impl SmallDisk {
    fn new() -> Option<Self> {
        let (home, holders_home) = (Home::new(), Home::new());
        if home.bash("unshare -rm mount -t tmpfs tmpfs .").code != 0 {
            skip("this system does not allow a mount in a user namespace");
            return None;
        }
        let state = home.mkdir(home.state());
        let mount = r#"mount -t tmpfs -o size=1m,mode=700 tmpfs "$0" && echo mounted && exec cat"#;
        let mut holder =
            holders_home.program("unshare", &["-rm", "sh", "-c", mount]).arg(state).spawn();
        holder.expect("mounted");
        let disk = Self { home, holder, holders_home };
        let shx = disk.home.bin().join("shx");
        let binary = fs::read_link(&shx).unwrap();
        fs::remove_file(&shx).unwrap();
        let wrapper =
            format!("#!/bin/sh\nexec {} env -C \"$PWD\" {binary:?} \"$@\"\n", disk.enter());
        disk.home.write_program(shx, &wrapper);
        Some(disk)
    }

    fn enter(&self) -> String {
        format!("nsenter -t {} -U -m --preserve-credentials", self.holder.pid())
    }

    /// Runs `command` on the small disk.
    fn inside(&self, command: &str) -> Outcome {
        self.holders_home.bash(&format!(
            "{} env -C {:?} {command}",
            self.enter(),
            self.home.state()
        ))
    }

    fn fill(&self) {
        self.inside("cp /dev/zero filler").says("No space left");
    }

    fn free(&self) {
        self.inside("rm filler").ok();
    }
}

#[track_caller]
fn assert_reported(home: &Home, problem: &str) {
    let status = home.shx(&["daemon", "status"]);
    assert!(format!("{}{}", status.stdout, status.stderr).contains(problem), "{status:?}");
}

#[test]
fn a_job_that_fills_the_disk_runs_on_from_the_ring() {
    let Some(disk) = SmallDisk::new() else { return };
    let home = &disk.home;
    let id = home.start(&["seq 1000000; exit 42"]);
    home.shx(&["wait", &id]).exits(42);
    home.shx(&["tail", &id]).ok().prints(sequence(999_981, 1_000_000));
    let kept = home.shx(&["tail", "--all", &id]).says("dropped").stdout;
    assert_eq!(home.job(&id)["dropped_bytes"], sequence(1, 1_000_000).len() - kept.len());
    assert_reported(home, "No space left");
}

#[test]
fn on_a_full_disk_jobs_start_and_end_and_nothing_that_fits_the_ring_is_lost() {
    let Some(disk) = SmallDisk::new() else { return };
    let home = &disk.home;
    let old = home.start(&["sleep", "600"]);
    disk.fill();
    home.shx(&["run", "seq 1000000; exit 3"]).exits(3).prints(sequence(1, 1_000_000));
    for _ in 0..20 {
        let id = home.start(&["seq 10000; exit 42"]);
        home.shx(&["wait", &id]).exits(42);
        home.shx(&["tail", "--all", &id]).prints(sequence(1, 10_000));
    }
    home.shx(&["kill", &old]).ok();
    assert_reported(home, "No space left");
}

#[test]
fn once_there_is_room_again_everything_is_stored() {
    let Some(disk) = SmallDisk::new() else { return };
    let home = &disk.home;
    home.shx(&["daemon", "start"]).ok();
    disk.fill();
    let ended = [(); 20].map(|()| home.start(&["exit 3"]));
    ended.iter().for_each(|id| drop(home.shx(&["wait", id]).exits(3)));
    let gate = home.gate();
    let id = home.start(&[&format!("seq 10000; {gate}; seq 10001 20000; exit 42")]);
    home.await_output(&id, "\n10000\n");
    disk.free();
    gate.release();
    home.shx(&["wait", &id]).exits(42);
    home.shx(&["daemon", "stop"]).ok();
    home.shx(&["tail", "--all", &id]).prints(sequence(1, 20_000));
    ended.iter().for_each(|id| drop(home.shx(&["wait", id]).exits(3)));
}

#[test]
fn a_supervisor_starts_on_a_full_disk_and_keeps_what_was_there() {
    let Some(disk) = SmallDisk::new() else { return };
    let home = &disk.home;
    let finished = home.start(&["echo kept; exit 3"]);
    home.shx(&["wait", &finished]).exits(3);
    disk.fill();
    let gate = home.gate();
    let running = [(); 20].map(|()| home.start(&[&format!("{gate}; exit 42")]));
    for _ in 0..2 {
        home.supervisor().kill();
        home.shx(&["wait", &finished]).exits(3);
    }
    assert_eq!(home.output(&finished), "kept\n");
    gate.release();
    running.iter().for_each(|id| drop(home.shx(&["wait", id]).exits(42)));
}

#[test]
fn a_read_only_disk_with_no_supervisor_is_one_clear_error() {
    let Some(disk) = SmallDisk::new() else { return };
    disk.inside("mount -o remount,bind,ro .").ok();
    disk.home.shx(&["run", "true"]).refuses(125, "Read-only");
}

#[test]
fn output_that_cannot_be_stored_is_served_from_the_ring() {
    let home = Home::ordinary_user();
    home.shx(&["wait", &home.start(&["echo first"])]).ok();
    home.bash("chmod 500 $SHX_HOME/state/output").ok();
    let id = home.start(&["seq 10000; exit 42"]);
    home.shx(&["wait", &id]).exits(42);
    home.shx(&["tail", "--all", &id]).prints(sequence(1, 10_000));
    assert_reported(&home, "ermission denied");
    home.bash("chmod 700 $SHX_HOME/state/output").ok();
}

#[test]
fn a_limit_on_file_size_is_one_more_kind_of_full_disk() {
    let home = Home::ordinary_user();
    let id = home.bash("ulimit -f 64; shx run --bg 'seq 100000; touch done; exit 42'").ok().id();
    let supervisor = home.supervisor();
    eventually("the job ends", || home.path("done").exists());
    home.shx(&["wait", &id]).exits(42);
    home.shx(&["tail", "-n", "1", &id]).prints("100000\n");
    assert!(supervisor.is_alive());
}

#[test]
fn trying_a_full_disk_again_leaves_no_litter() {
    let Some(disk) = SmallDisk::new() else { return };
    disk.home.configure("[limits]\nring_per_job = '4KiB'");
    disk.home.shx(&["daemon", "start"]).ok();
    disk.fill();
    let id = disk.home.start(&["for n in 1 2 3 4; do seq 10000; sleep 1.1; done"]);
    disk.home.shx(&["wait", &id]).ok();
    assert!(disk.inside("ls output").ok().stdout.lines().count() <= 2);
}
