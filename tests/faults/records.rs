//! What is stored outlives the supervisor and the machine, and damage costs only what it hit.

use std::fs;
use std::path::PathBuf;

use crate::support::{Home, bytes_under, entries_under, eventually, sequence};

fn journal(home: &Home) -> PathBuf {
    home.state().join("jobs.jsonl")
}

/// Three finished jobs, of which the Nth printed `job N` and exited with N, and no supervisor.
fn three_jobs(home: &Home) -> [String; 3] {
    let ids = [1, 2, 3].map(|number| {
        let id = home.start(&[&format!("echo job {number}; exit {number}")]);
        home.shx(&["wait", &id]).exits(number);
        id
    });
    home.shx(&["daemon", "stop"]).ok();
    ids
}

#[track_caller]
fn assert_intact(home: &Home, ids: &[String; 3], number: usize) {
    home.shx(&["wait", &ids[number - 1]]).exits(number as i32);
    assert_eq!(home.output(&ids[number - 1]), format!("job {number}\n"));
}

#[track_caller]
fn assert_next_id_follows(home: &Home, id: &str) {
    let next = home.start(&["true"]);
    assert!(next.parse::<u64>().unwrap() > id.parse().unwrap(), "{next} after {id}");
}

#[test]
fn after_a_reboot_finished_jobs_are_whole_and_running_ones_are_lost() {
    let home = Home::new();
    let finished = home.start(&["--name", "build", "seq 300000; exit 3"]);
    home.shx(&["wait", &finished]).exits(3);
    let before = home.job(&finished);
    let running = home.start(&["echo up; sleep 600"]);
    home.await_output(&running, "up");
    home.reboot();
    assert_eq!(home.job("build"), before);
    home.shx(&["tail", "--all", &finished]).prints(sequence(1, 300_000));
    home.assert_lost(&running);
    assert_eq!(home.output(&running), "up\n");
    assert_next_id_follows(&home, &running);
}

#[test]
fn a_foreground_jobs_status_and_output_outlive_the_supervisor() {
    let home = Home::new();
    home.shx(&["run", "echo out; exit 3"]).exits(3);
    let id = home.newest_job();
    home.shx(&["daemon", "stop"]).ok();
    home.shx(&["wait", &id]).exits(3);
    assert_eq!(home.output(&id), "out\n");
}

#[test]
fn ids_are_not_reused_even_when_every_job_is_forgotten() {
    let home = Home::new();
    let ids = three_jobs(&home);
    home.shx(&["clean"]).ok();
    for _ in 0..2 {
        home.reboot();
        assert!(home.jobs().is_empty());
    }
    assert_next_id_follows(&home, &ids[2]);
}

#[test]
fn a_journal_cut_short_anywhere_keeps_what_came_before() {
    for fraction in [0.0, 0.02, 0.5, 0.99] {
        let home = Home::new();
        let ids = three_jobs(&home);
        let whole = fs::read(journal(&home)).unwrap();
        fs::write(journal(&home), &whole[..(whole.len() as f64 * fraction) as usize]).unwrap();
        for job in home.jobs() {
            let code = if job["state"] == "lost" { &serde_json::Value::Null } else { &job["id"] };
            assert_eq!(&job["exit_code"], code);
        }
        if fraction >= 0.5 {
            assert_intact(&home, &ids, 1);
        }
        assert_next_id_follows(&home, &ids[2]);
        // What is written after the cut must not be joined to the broken line.
        let next = home.newest_job();
        home.shx(&["wait", &next]).ok();
        home.reboot();
        home.shx(&["wait", &next]).ok();
    }
}

#[test]
fn a_damaged_record_is_set_aside_and_reported() {
    let home = Home::new();
    let ids = three_jobs(&home);
    let damaged = fs::read_to_string(journal(&home)).unwrap().replace("echo job 2", "\0\"damage");
    fs::write(journal(&home), damaged).unwrap();
    assert_intact(&home, &ids, 1);
    assert_intact(&home, &ids, 3);
    let status = home.shx(&["daemon", "status"]);
    assert!(format!("{}{}", status.stdout, status.stderr).contains("damaged"), "{status:?}");
    home.bash("grep -rl -D skip '\"damage' $SHX_HOME | grep -v 'jobs.jsonl$'").ok();
}

#[test]
fn a_live_job_needs_no_journal() {
    let home = Home::new();
    let gate = home.gate();
    let id = home.start(&["--name", "web", &format!("echo a; {gate}; echo b; exit 42")]);
    home.await_output(&id, "a");
    fs::remove_file(journal(&home)).unwrap();
    home.supervisor().kill();
    assert_next_id_follows(&home, &id);
    gate.release();
    home.shx(&["wait", "web"]).exits(42);
    assert_eq!(home.output(&id), "a\nb\n");
}

#[test]
fn output_files_that_are_cut_short_or_missing_are_reported() {
    for remove in [false, true] {
        let home = Home::new();
        let id = home.start(&["seq 1000; exit 3"]);
        home.shx(&["wait", &id]).exits(3);
        home.shx(&["daemon", "stop"]).ok();
        for (path, _) in
            entries_under(&home.state().join("output")).iter().filter(|(_, entry)| entry.is_file())
        {
            fs::File::options().write(true).open(path).unwrap().set_len(10).unwrap();
            if remove {
                fs::remove_file(path).unwrap();
            }
        }
        let kept = home.shx(&["tail", "--all", &id]).says("dropped").stdout;
        assert!(sequence(1, 1000).starts_with(&kept));
        home.shx(&["wait", &id]).exits(3);
    }
}

#[test]
fn many_short_runs_leave_disk_and_descriptors_flat() {
    let home = Home::new();
    home.configure("[limits]\nfinished_jobs = 10");
    let description = "x".repeat(1000);
    let runs = |count: u32| {
        let run = format!("shx run -d {description} echo hi");
        home.bash(&format!("for n in {{1..{count}}}; do {run} || exit; done")).ok();
    };
    runs(20);
    let descriptors = home.supervisor().descriptors();
    runs(1000);
    assert!(home.supervisor().descriptors() <= descriptors + 8);
    assert!(bytes_under(&home.state()) < 1_500_000, "{}", bytes_under(&home.state()));
}

#[test]
fn deleting_the_output_directory_costs_no_later_output() {
    let home = Home::new();
    let gate = home.gate();
    let id = home.start(&[&format!("echo before; {gate}; seq 1000")]);
    home.await_output(&id, "before");
    let output = home.state().join("output");
    fs::remove_dir_all(&output).unwrap();
    eventually("the directory is back", || output.exists());
    gate.release();
    home.shx(&["wait", &id]).ok();
    let kept = home.output(&id);
    assert!(kept.ends_with(&sequence(1, 1000)), "{kept}");
    assert_eq!(
        home.job(&id)["dropped_bytes"],
        "before\n".len() + sequence(1, 1000).len() - kept.len()
    );
}
