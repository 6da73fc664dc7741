//! The supervisor is killed or restarted while jobs run.

use crate::support::{AWKWARD_TREE, Home, Role, Signal, eventually, sequence};

/// Runs `test` once for each way in which a supervisor is replaced.
fn with_each_replacement(test: impl Fn(&Home, &dyn Fn())) {
    let home = Home::new();
    test(&home, &|| home.supervisor().kill());
    let home = Home::new();
    test(&home, &|| {
        home.shx(&["daemon", "restart"]).ok();
    });
}

#[test]
fn output_and_status_are_whole_and_other_jobs_can_still_be_killed() {
    with_each_replacement(|home, replace| {
        let other = home.start(&[&format!("{AWKWARD_TREE} wait")]);
        let tree = home.await_awkward_tree();
        let id = home.start(&["for n in {1..500}; do echo $n; sleep 0.001; done; exit 42"]);
        home.await_output(&id, "\n20\n");
        replace();
        home.shx(&["wait", &id]).exits(42);
        home.shx(&["tail", "--all", &id]).prints(sequence(1, 500)).quiet();
        assert!(tree.iter().all(|process| process.is_alive()));
        home.shx(&["kill", "--grace", "50ms", &other]).ok();
        assert!(tree.iter().all(|process| process.now().is_none()));
    });
}

#[test]
fn it_comes_back_with_no_client_to_ask_for_it() {
    let home = Home::new();
    let gate = home.gate();
    // More than any pipe holds, so it ends only if a supervisor reads it.
    home.start(&[&format!("{gate}; seq 1000000; touch done")]);
    home.supervisor().kill();
    gate.release();
    eventually("the job ends", || home.path("done").exists());
    eventually("there is one supervisor", || home.processes_in(Role::Supervisor).len() == 1);
}

#[test]
fn waiting_clients_carry_on_with_nothing_missed_or_repeated() {
    with_each_replacement(|home, replace| {
        let gates = [(); 3].map(|()| home.gate());
        let [a, b, c] = &gates;
        let script =
            format!("seq 1000; {a}; seq 1001 300000; {b}; seq 300001 600000; {c}; exit 42");
        let id = home.start(&[&script]);
        let mut run = home.call(&["run", &script]).spawn();
        let mut tail = home.call(&["tail", "-f", "--all", &id]).spawn();
        let wait = home.call(&["wait", &id]).spawn();
        for (gate, line) in gates.iter().zip(["\n1000\n", "\n300000\n", "\n600000\n"]) {
            run.expect(line);
            tail.expect(line);
            replace();
            gate.release();
            replace();
        }
        run.finish().exits(42).prints(sequence(1, 600_000));
        tail.finish().ok().prints(sequence(1, 600_000));
        wait.finish().exits(42);
        assert_eq!(home.jobs().len(), 2);
    });
}

#[test]
fn a_stalled_reader_loses_nothing() {
    with_each_replacement(|home, replace| {
        let gate = home.gate();
        let run = home.script(&format!("shx run seq 1000000 | {{ {gate}; cat; }}")).spawn();
        let seq = home.await_process("seq 1000000");
        eventually("the job is held back", || seq.now().is_none_or(|seq| seq.state == 'S'));
        replace();
        gate.release();
        run.finish().prints(sequence(1, 1_000_000));
    });
}

#[test]
fn a_foreground_job_keeps_its_input_streams_and_signals() {
    with_each_replacement(|home, replace| {
        let mut run =
            home.call(&["run", "while read x; do echo out $x; echo err $x >&2; done"]).spawn();
        for word in ["a", "b"] {
            run.send(format!("{word}\n"));
            run.expect(&format!("out {word}\n"));
            run.expect_stderr(&format!("err {word}\n"));
            replace();
        }
        run.signal(Signal::INT);
        assert_eq!(run.finish().exits(130).prints("out a\nout b\n").stderr, "err a\nerr b\n");
    });
}

#[test]
fn a_background_jobs_input_stays_open() {
    with_each_replacement(|home, replace| {
        let id = home.start(&["head -1"]);
        replace();
        home.shx(&["send", &id, "still here"]).ok();
        home.shx(&["wait", &id]).ok();
        assert_eq!(home.output(&id), "still here\n");
    });
}

#[test]
fn a_foreground_job_is_still_promoted_at_its_timeout() {
    with_each_replacement(|home, replace| {
        let run = home.call(&["run", "-t", "2s", "true; sleep 600"]).spawn();
        home.await_process("sleep 600");
        replace();
        run.finish().exits(75);
        assert_eq!(home.job(&home.newest_job())["background"], true);
    });
}

#[test]
fn a_foreground_job_whose_caller_died_too_runs_on_in_the_background() {
    let home = Home::new();
    let gate = home.gate();
    let mut run = home.call(&["run", &format!("echo 1; {gate}; seq 2 1000000; exit 42")]).spawn();
    run.expect("1\n");
    let supervisor = home.supervisor();
    supervisor.signal(Signal::STOP);
    drop(run);
    supervisor.kill();
    gate.release();
    let id = home.newest_job();
    home.shx(&["wait", &id]).exits(42);
    assert!(home.output(&id).ends_with(&sequence(2, 1_000_000)));
}

#[test]
fn a_job_that_ends_while_no_supervisor_looks_has_its_true_status() {
    let home = Home::new();
    let gate = home.gate();
    let ids =
        ["exit 42", "kill -SEGV $$"].map(|end| home.start(&[&format!("{gate}; echo last; {end}")]));
    let supervisor = home.supervisor();
    supervisor.signal(Signal::STOP);
    gate.release();
    eventually("both have ended", || home.processes().iter().all(|process| process.name != "bash"));
    supervisor.kill();
    for (id, code) in ids.iter().zip([42, 139]) {
        home.shx(&["wait", id]).exits(code);
        assert_eq!(home.output(id), "last\n");
    }
}

#[test]
fn a_deadline_that_passes_while_no_supervisor_looks_holds() {
    let home = Home::new();
    let id = home.start(&["--deadline", "1s", "sleep", "600"]);
    let supervisor = home.supervisor();
    supervisor.signal(Signal::STOP);
    std::thread::sleep(std::time::Duration::from_secs(1));
    supervisor.kill();
    eventually("the job is gone", || home.processes_running("sleep 600").is_empty());
    home.shx(&["wait", &id]).exits(124);
}

#[test]
fn a_kill_in_progress_is_completed() {
    with_each_replacement(|home, replace| {
        let id =
            home.start(&["trap 'echo term' TERM; echo ready; while :; do sleep 600 & wait; done"]);
        home.await_output(&id, "ready");
        let kill = home.call(&["kill", "--grace", "1s", &id]).spawn();
        home.await_output(&id, "term");
        replace();
        kill.finish().ok();
        assert!(home.processes_running("sleep 600").is_empty());
        assert_eq!(home.job(&id)["state"], "killed");
    });
}

#[test]
fn all_that_is_known_of_a_job_is_kept() {
    with_each_replacement(|home, replace| {
        home.shx(&["run", "setsid sleep 601 & exit 3"]).exits(3);
        let lingering = home.newest_job();
        let id = home.start(&["--name", "web", "-d", "serves", "echo seen; exec sleep 600"]);
        home.await_output(&id, "seen");
        home.await_process("sleep 600");
        home.shx(&["tail", "--new", &id]).prints("seen\n");
        home.shx(&["kill", "--signal", "STOP", &id]).ok();
        let facts = || {
            let mut jobs = home.jobs();
            for job in &mut jobs {
                job["cpu_percent"].take();
                job["memory_bytes"].take();
            }
            jobs
        };
        let before = facts();
        replace();
        assert_eq!(facts(), before);
        home.shx(&["tail", "--new", "web"]).ok().prints("");
        home.shx(&["kill", &lingering]).ok();
        assert!(home.processes_running("sleep 601").is_empty());
    });
}

#[test]
fn a_hundred_jobs_are_adopted() {
    with_each_replacement(|home, replace| {
        let gate = home.gate();
        let start =
            format!("for n in {{1..100}}; do shx run --bg \"{gate}; echo $n; exit $n\"; done");
        let ids = home.bash(&start).ok().stdout;
        replace();
        assert_eq!(home.jobs().iter().filter(|job| job["state"] == "running").count(), 100);
        gate.release();
        for (number, id) in (1..).zip(ids.lines()) {
            home.shx(&["wait", id]).exits(number);
            assert_eq!(home.output(id), format!("{number}\n"));
        }
    });
}

#[test]
fn a_signal_to_the_supervisor_harms_no_job() {
    let home = Home::new();
    let id = home.start(&["sleep", "600"]);
    for signal in [Signal::HUP, Signal::INT, Signal::TERM, Signal::PIPE] {
        home.supervisor().signal(signal);
        assert_eq!(home.job(&id)["state"], "running");
    }
}

#[test]
fn with_no_jobs_a_killed_supervisor_leaves_nothing_behind() {
    let home = Home::new();
    home.shx(&["run", "true"]).ok();
    home.shx(&["daemon", "restart"]).ok();
    home.supervisor().kill();
    eventually("all are gone", || home.processes().is_empty());
}

#[test]
fn an_idle_supervisor_and_its_keepers_never_wake() {
    let home = Home::new();
    home.shx(&["run", "echo hi"]).ok();
    home.start(&["sleep", "600"]);
    let wake_ups = || -> u64 {
        home.processes().iter().map(|process| process.statistic("voluntary_ctxt_switches")).sum()
    };
    home.await_process("sleep 600");
    eventually("two seconds pass with no wake-up", || {
        let before = wake_ups();
        std::thread::sleep(std::time::Duration::from_secs(2));
        wake_ups() == before
    });
}

#[test]
fn what_a_client_told_a_dying_supervisor_is_told_again() {
    let home = Home::new();
    let mut run = home.call(&["run", "echo up; sleep 600"]).spawn();
    run.expect("up");
    let (read, write) = (home.gate(), home.gate());
    let job = format!("echo up; {write}; yes");
    let mut pipeline = home.script(&format!("shx run '{job}' | {{ head -1; {read}; }}")).spawn();
    pipeline.expect("up");
    write.release();
    let yes = home.await_process("yes");
    eventually("the job is held back", || yes.now().unwrap().state == 'S');

    let supervisor = home.supervisor();
    supervisor.signal(Signal::STOP);
    run.signal(Signal::TERM);
    read.release();
    // Nothing shows that the clients have spoken. If they have not, the test is only weaker.
    std::thread::sleep(std::time::Duration::from_millis(200));
    supervisor.kill();
    run.finish().exits(143);
    pipeline.finish();
}

#[test]
fn status_names_a_supervisor_that_does_not_answer() {
    let home = Home::new();
    home.shx(&["daemon", "start"]).ok();
    let supervisor = home.supervisor();
    supervisor.signal(Signal::STOP);
    let status = home.shx(&["daemon", "status"]);
    supervisor.signal(Signal::CONT);
    status.refuses(125, &format!("(pid {}) does not answer", supervisor.pid));
    home.shx(&["run", "echo back"]).ok().prints("back\n");
}

#[test]
fn a_group_that_the_supervisor_lacks_is_named() {
    if !rustix::process::geteuid().is_root() {
        return crate::support::skip("joining a group needs root");
    }
    let home = Home::new();
    home.shx(&["daemon", "start"]).ok();
    home.bash("setpriv --groups 4242 shx run true").ok().says("without your group 4242");
    home.bash("shx daemon stop && setpriv --groups 4242 shx run id -G").ok().shows("4242").quiet();
}

#[test]
fn a_kernel_that_cannot_signal_safely_fails_the_start() {
    let home = Home::new();
    if home.lacks("strace") {
        return;
    }
    home.bash("strace -f -o /dev/null -e inject=pidfd_open:error=ENOSYS shx run true")
        .refuses(125, "Linux 5.3 or later");
}
