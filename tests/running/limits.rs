//! Memory, disk and the number of jobs stay within their limits, and what is dropped is reported.

use crate::support::{Home, bytes_under, eventually, sequence};

const MIB: u64 = 1 << 20;

fn disk(home: &Home) -> u64 {
    bytes_under(&home.state().join("output"))
}

#[test]
fn a_stalled_follower_neither_holds_up_a_flood_nor_costs_memory() {
    let home = Home::new();
    home.configure("[limits]\ndisk_per_job = '8MiB'");
    let (flood, read) = (home.gate(), home.gate());
    let id = home.start(&[&format!("echo up; {flood}; yes | head -c 300M")]);
    let script = format!("shx tail -f {id} | {{ head -1; {read}; wc -c; }}");
    let mut follower = home.script(&script).spawn();
    follower.expect("up\n");
    let memory = || home.supervisor().statistic("VmHWM") * 1024;
    let before = memory();
    flood.release();
    home.shx(&["wait", &id]).ok();
    assert!(memory() - before < 16 * MIB, "grew from {before} to {}", memory());
    assert!(disk(&home) <= 8 * MIB, "{}", disk(&home));
    read.release();
    follower.finish().ok().says("dropped");
    assert_eq!(home.job(&id)["output_bytes"], 300 * MIB + 3);
}

#[test]
fn past_the_cap_the_start_and_the_latest_are_kept_and_the_gap_is_counted() {
    let home = Home::new();
    home.configure("[limits]\nring_per_job = '64KiB'\ndisk_per_job = '1MiB'");
    let id = home.start(&["seq 1000000"]);
    home.shx(&["wait", &id]).ok();
    let whole = sequence(1, 1_000_000);
    let kept = home.shx(&["tail", "--all", &id]).ok().says("dropped").stdout;
    let head = kept.bytes().zip(whole.bytes()).take_while(|(a, b)| a == b).count();
    assert!(head > 1000 && kept.len() - head > 100_000 && whole.ends_with(&kept[head..]));
    assert_eq!(home.job(&id)["dropped_bytes"], whole.len() - kept.len());
    assert!(disk(&home) <= MIB);
    home.shx(&["tail", &id]).prints(sequence(999_981, 1_000_000)).quiet();
}

#[test]
fn limits_count_bytes_and_not_lines() {
    let home = Home::new();
    home.configure("[limits]\ndisk_per_job = '4MiB'");
    let id = home.start(&["head -c 50000000 /dev/zero | tr '\\0' x; printf END; sleep 600"]);
    home.await_job(&id, |job| job["output_bytes"] == 50_000_003);
    assert!(home.shx(&["tail", "-n", "1", &id]).ok().stdout.ends_with("xEND"));
    assert!(disk(&home) <= 4 * MIB);
}

#[test]
fn output_beyond_the_rings_is_read_from_disk() {
    let home = Home::new();
    home.configure("[limits]\nring_per_job = '16KiB'\nring_total = '32KiB'");
    let ids = [(); 5].map(|()| home.start(&["seq 50000; sleep 600"]));
    home.shx(&["run", "seq 50000"]).ok();
    for id in ids.iter().chain([&home.newest_job()]) {
        assert!(home.await_output(id, "\n50000\n") == sequence(1, 50_000));
    }
}

#[test]
fn finished_jobs_give_up_their_disk_first() {
    let home = Home::new();
    home.configure("[limits]\nring_per_job = '64KiB'\ndisk_total = '4MiB'");
    let running = home.start(&["seq 200000; sleep 600"]);
    home.await_output(&running, "\n200000\n");
    let finished = [(); 5].map(|()| {
        let id = home.start(&["seq 200000; exit 3"]);
        home.shx(&["wait", &id]).exits(3);
        id
    });
    eventually("the disk is within its limit", || disk(&home) <= 4 * MIB);
    for id in [&running, &finished[4]] {
        home.shx(&["tail", "--all", id]).prints(sequence(1, 200_000));
    }
    home.shx(&["tail", "--all", &finished[0]]).says("dropped");
    home.shx(&["wait", &finished[0]]).exits(3);
}

#[test]
fn running_jobs_together_stay_within_the_total() {
    let home = Home::new();
    home.configure("[limits]\nring_per_job = '64KiB'\ndisk_total = '4MiB'");
    let ids = [(); 4].map(|()| home.start(&["seq 1000000; sleep 600"]));
    for id in &ids {
        home.await_job(id, |job| job["output_bytes"] == 6_888_896);
    }
    eventually("the disk is within its limit", || disk(&home) <= 4 * MIB);
    for id in &ids {
        home.shx(&["tail", "-n", "1", id]).prints("1000000\n");
    }
}

#[test]
fn the_oldest_finished_jobs_are_forgotten_but_not_for_short_runs() {
    let home = Home::new();
    home.configure("[limits]\nfinished_jobs = 5");
    home.shx(&["run", "sleep 600 &"]).ok();
    let lingering = home.newest_job();
    let ids = [(); 8].map(|()| {
        let id = home.start(&["echo kept"]);
        home.shx(&["wait", &id]).ok();
        id
    });
    home.bash("for n in {1..30}; do shx run true; done").ok();
    home.shx(&["show", &ids[0]]).exits(125);
    assert!(ids[3..].iter().all(|id| home.output(id) == "kept\n"));
    assert_eq!(home.job(&lingering)["processes"], 1);
    assert!(home.jobs().len() <= 11);
}

#[test]
fn old_finished_jobs_are_forgotten() {
    let home = Home::new();
    home.configure("[limits]\nfinished_age = '200ms'");
    let running = home.start(&["sleep", "600"]);
    let id = home.start(&["true"]);
    eventually("the job is forgotten", || {
        home.shx(&["run", "true"]).ok();
        home.shx(&["show", &id]).code == 125
    });
    assert_eq!(home.job(&running)["state"], "running");
}

#[test]
fn one_live_job_too_many_is_refused() {
    let home = Home::new();
    home.configure("[limits]\nlive_jobs = 2");
    let ids = [(); 2].map(|()| home.start(&["sleep", "600"]));
    home.shx(&["run", "touch m"]).refuses(125, "live_jobs");
    assert!(!home.path("m").exists());
    home.shx(&["kill", &ids[0]]).ok();
    home.shx(&["run", "true"]).ok();
}
