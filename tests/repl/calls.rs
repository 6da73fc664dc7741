//! State, output, timeouts, queues and interrupts, in both languages.

use serde_json::json;

use super::Repl;
use crate::support::{Gate, Running, Signal, eventually};

#[test]
fn state_lasts_and_the_last_expression_is_printed() {
    Repl::each(|repl| {
        repl.run("x = 20; y = 1; void_ = 0").ok().quiet();
        repl.run(&format!("{}; x * 2 + y + 1", repl.print("first"))).ok().prints("first\n42\n");
        repl.run("'é€'").ok().prints("'é€'\n");
        repl.run("").ok().prints("");
    });
}

#[test]
fn a_value_starts_on_its_own_line() {
    Repl::each(|repl| {
        repl.run(&format!("{}; 1", repl.system("printf a"))).ok().prints("a\n1\n");
    });
}

#[test]
fn code_on_stdin_may_have_a_byte_order_mark_and_crlf() {
    Repl::each(|repl| {
        repl.call(&[]).feed("\u{feff}a = 1\r\n\r\na + 1\r\n").ok().prints("2\n");
        repl.call(&[]).feed(b"'\xe9'").exits(125).says("not UTF-8 at byte 1");
        repl.call(&[]).feed(vec![b' '; 5 << 20]).exits(125).says("at most 4.0 MiB");
    });
}

#[test]
fn code_may_be_longer_than_a_socket_holds() {
    Repl::each(|repl| {
        let text = format!("'{}'", "é".repeat(1 << 20));
        let code = repl.pick(format!("len({text})"), format!("{text}.length"));
        repl.call(&[]).feed(code).ok().prints("1048576\n");
    });
}

#[test]
fn json_keeps_output_value_and_error_apart() {
    Repl::each(|repl| {
        let report = repl.with(&["--json", &format!("{}; 3", repl.print("hi"))]).ok().json();
        let parts = ["output", "value", "error", "promoted", "state_lost"].map(|key| &report[key]);
        assert_eq!(json!(parts), json!(["hi\n", "3", null, false, false]));
        let report = repl.with(&["--json", "nope"]).exits(1).quiet().json();
        assert!(report["error"].as_str().unwrap().contains("nope"), "{report}");
        assert_eq!(report["value"], json!(null));
    });
}

#[test]
fn json_is_bounded() {
    Repl::each(|repl| {
        let long = repl.pick("'v' * 100000", "BigInt('9'.repeat(5000))");
        let code = format!("{}; {long}", repl.system("seq 100000"));
        let report = repl.with(&["--json", "--max-output", "1000", &code]).ok().json();
        let [output, value] = ["output", "value"].map(|key| report[key].as_str().unwrap());
        assert!(output.starts_with("1\n2\n") && output.ends_with("\n100000\n"), "{output}");
        assert!(
            output.len() <= 1000 && value.len() <= 1000 && value.contains("omitted"),
            "{report}"
        );
    });
}

#[test]
fn much_output_arrives_whole() {
    Repl::each(|repl| {
        let code = repl.pick(
            "for i in range(3000): print(i, 'x' * 1000)",
            "for (let i = 0; i < 3000; i++) console.log(i, 'x'.repeat(1000))",
        );
        let lines: String = (0..3000).map(|i| format!("{i} {}\n", "x".repeat(1000))).collect();
        assert!(repl.run(code).ok().stdout == lines);
        repl.run("1").ok().prints("1\n");
    });
}

#[test]
fn a_client_gets_all_output_and_the_rest_is_kept_within_the_limit() {
    Repl::each(|repl| {
        repl.home.configure("[limits]\ndisk_per_job = '16MiB'\nring_per_job = '64KiB'");
        let flood = |gate: &Gate| {
            repl.system(&format!("echo go; {gate}; yes 2>/dev/null | head -c 50000000"))
        };
        let gate = repl.home.gate();
        let running = repl.begin(&format!("{}; 7", flood(&gate)), "go");
        gate.release();
        assert_eq!(running.finish().ok().stdout.len(), "go\n7\n".len() + 50_000_000);

        let gate = repl.home.gate();
        repl.leave(&format!("{}; {}; 8", flood(&gate), repl.print("last")), "go");
        gate.release();
        assert!(repl.home.await_output(repl.language, "last").len() <= 16 << 20);
        let rest = repl.with(&["--wait"]).ok().says("were dropped").stdout;
        assert!(rest.ends_with("y\nlast\n8\n"));
    });
}

#[test]
fn what_comes_between_calls_opens_the_next_reply() {
    Repl::each(|repl| {
        let gate = repl.home.gate();
        repl.run(&format!("{}; 1", repl.system(&format!("({gate}; echo late) &")))).prints("1\n");
        gate.release();
        repl.home.await_output(repl.language, "late");
        repl.run("2").ok().prints("late\n2\n");
        repl.run("3").ok().prints("3\n");
    });
}

#[test]
fn wait_collects_what_a_timeout_left() {
    Repl::each(|repl| {
        let gate = repl.home.gate();
        repl.run(&repl.print("old")).ok();
        let mut shown = repl.leave(&repl.gated("a", &gate, 5), "a begins");
        shown += &repl.with(&["--wait", "-t", "200ms"]).exits(75).stdout;
        assert_eq!(shown, "a begins\n");
        gate.release();
        repl.with(&["--wait"]).ok().prints("a ends\n5\n").quiet();
        repl.with(&["--wait"]).ok().prints("").says("no call is running");
    });
}

#[test]
fn a_later_call_leaves_an_uncollected_one_its_output() {
    Repl::each(|repl| {
        let gate = repl.home.gate();
        let shown = repl.leave(&repl.gated("a", &gate, 5), "a begins");
        gate.release();
        repl.run(&repl.print("b")).ok().prints("b\n").says("--wait");
        assert_eq!(shown + &repl.with(&["--wait"]).ok().stdout, "a begins\na ends\n5\n");
    });
}

#[test]
fn wait_covers_calls_that_timed_out_in_the_queue() {
    Repl::each(|repl| {
        let gate = repl.home.gate();
        let shown = repl.leave(&repl.gated("a", &gate, 5), "a begins");
        let failing = format!("{}; nope", repl.print("b"));
        repl.with(&["-t", "50ms", &failing]).exits(75).prints("").says("queued");
        gate.release();
        let rest = repl.with(&["--wait"]).exits(1).says("nope").stdout;
        let mut lines: Vec<_> = shown.lines().chain(rest.lines()).collect();
        // The first value comes before the second output only if the waiter was there in time.
        lines.sort();
        assert_eq!(lines, ["5", "a begins", "a ends", "b"]);
    });
}

#[test]
fn a_client_that_is_killed_leaves_its_result() {
    Repl::each(|repl| {
        let gate = repl.home.gate();
        drop(repl.begin(&repl.gated("a", &gate, 5), "a begins"));
        gate.release();
        repl.with(&["--wait"]).ok().shows("a ends\n5\n");
    });
}

#[test]
fn a_suspended_client_holds_nobody_up_and_loses_nothing() {
    Repl::each(|repl| {
        let gate = repl.home.gate();
        let mut first = repl.begin(&repl.gated("a", &gate, 5), "a begins");
        first.signal(Signal::STOP);
        gate.release();
        repl.run(&repl.print("b")).ok().prints("b\n");
        first.signal(Signal::CONT);
        first.finish().ok().prints("a begins\na ends\n5\n");
    });
}

#[test]
fn calls_at_once_share_one_interpreter_and_each_gets_its_own_output() {
    Repl::each(|repl| {
        let code = |n| {
            format!(
                "{}; {}; {n}",
                repl.print(&format!("<{n}")),
                repl.system(&format!("echo '{n}>'"))
            )
        };
        let calls: Vec<_> = (0..12).map(|n| repl.call(&[&code(n)]).spawn()).collect();
        for (n, call) in calls.into_iter().enumerate() {
            call.finish().ok().prints(format!("<{n}\n{n}>\n{n}\n"));
        }
        assert_eq!(repl.home.jobs().len(), 1);
    });
}

#[test]
fn an_interrupt_stops_a_loop_and_keeps_the_state() {
    Repl::each(|repl| {
        repl.run("x = 1").ok();
        repl.leave(&repl.spin(), "spinning");
        repl.with(&["--interrupt"]).ok().says("Interrupt");
        let mut running = repl.begin(&repl.spin(), "spinning");
        running.signal(Signal::INT);
        running.finish().exits(130).says("Interrupt");
        let running = repl.begin(&repl.spin(), "spinning");
        repl.with(&["--interrupt"]).ok();
        running.finish().exits(1).says("Interrupt");
        repl.run("x").ok().prints("1\n").quiet();
    });
}

#[test]
fn an_interrupt_reaches_a_child_process() {
    Repl::each(|repl| {
        repl.run("x = 1").ok();
        repl.leave(&repl.system("echo sleeping; exec sleep 600"), "sleeping");
        repl.with(&["--interrupt"]).ok();
        eventually("the child has ended", || repl.home.processes_running("sleep 600").is_empty());
        repl.run("x").ok().prints("1\n");
    });
}

#[test]
fn an_interrupt_between_calls_is_harmless() {
    Repl::each(|repl| {
        repl.run("x = 1").ok();
        repl.with(&["--interrupt"]).ok().says("no call is running");
        repl.home.shx(&["kill", "--signal", "INT", repl.language]).ok();
        repl.with(&["--wait"]).ok();
        repl.run("x").ok().prints("1\n").quiet();
    });
}

fn await_sigint_handler(client: &Running) {
    eventually("the client handles SIGINT", || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", client.pid())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        let asleep = status.contains("State:\tS");
        asleep && u64::from_str_radix(caught.trim(), 16).unwrap() & 2 != 0
    });
}

#[test]
fn ctrl_c_in_the_queue_withdraws_only_that_call() {
    Repl::each(|repl| {
        let gate = repl.home.gate();
        let first = repl.begin(&format!("x = 1; {}", repl.gated("a", &gate, 5)), "a begins");
        let mut second = repl.call(&["x = 2"]).spawn();
        await_sigint_handler(&second);
        second.signal(Signal::INT);
        second.finish().exits(130).says("will not run");
        gate.release();
        first.finish().ok().shows("a ends\n5\n");
        repl.run("x").ok().prints("1\n");
    });
}

#[test]
fn a_reader_that_leaves_does_not_stop_the_code() {
    Repl::each(|repl| {
        let gate = repl.home.gate();
        let code = format!("{}; {}", repl.system("seq 200000"), repl.gated("a", &gate, 5));
        let script =
            repl.home.script("shx repl $0 \"$1\" | head -n 1").arg(repl.language).arg(code);
        script.run().prints("1\n").says("still running");
        gate.release();
        repl.with(&["--wait"]).ok().shows("a ends\n5\n");
    });
}

#[test]
fn state_and_a_running_call_outlast_the_supervisor() {
    Repl::each(|repl| {
        let gate = repl.home.gate();
        repl.run(&format!("x = 1; {}", repl.print("old"))).ok();
        repl.home.shx(&["daemon", "restart"]).ok();
        let running = repl.begin(&repl.gated("a", &gate, 5), "a begins");
        repl.home.supervisor().kill();
        gate.release();
        running.finish().ok().prints("a begins\na ends\n5\n");
        repl.run("x").ok().prints("1\n").quiet();
    });
}
