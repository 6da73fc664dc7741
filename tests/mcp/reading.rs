//! The `output` and `wait` tools, and results that are cut.

use serde_json::json;

use crate::support::Home;

fn numbers(last: u32) -> String {
    (1..=last).map(|n| format!("{n}\n")).collect()
}

#[test]
fn a_long_result_is_cut_and_can_be_read_whole_by_following_its_advice() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let answer = client.bash("seq 50000").ok().says("1\n2\n").says("50000\n");
    assert!(answer.output().len() <= 30_000 && answer["omitted_chars"].as_u64() > Some(250_000));
    let job = answer.id();
    answer.says(&format!("output(job={job}, offset=0)"));

    let (mut whole, mut offset) = (String::new(), json!(0));
    loop {
        let page = client.call("output", json!({"job": job, "offset": offset})).ok();
        assert!(page.output().len() <= 30_000 && page.output().ends_with('\n'));
        whole += page.output();
        offset = page["next_offset"].clone();
        if !page.text.contains(&format!("more: output(job={job}, offset={offset})")) {
            break;
        }
    }
    assert!(whole == numbers(50_000));
}

#[test]
fn a_page_never_splits_a_character() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let job = client.bash("printf x; printf '€%.0s' {1..15000}").id();
    let first = client.call("output", json!({"job": job, "offset": 0}));
    let second = client.call("output", json!({"job": job, "offset": first["next_offset"]}));
    assert!([first.output(), second.output()].concat() == format!("x{}", "€".repeat(15_000)));
}

#[test]
fn paging_crosses_dropped_output_and_says_so() {
    let home = Home::trusting_with("[limits]\nring_per_job = '64KiB'\ndisk_per_job = '256KiB'");
    let mut client = home.mcp();
    let job = client.start("seq 500000");
    home.shx(&["wait", &job]).ok();
    let page = client.call("output", json!({"job": job, "offset": 1_000_000})).ok().says("dropped");
    assert!(page["next_offset"].as_u64() > Some(3_000_000), "{page:?}");
    client
        .call("output", json!({"job": job, "grep": "^500000$"}))
        .prints("500000\n")
        .says("dropped");
}

#[test]
fn output_is_plain_text() {
    let home = Home::trusting();
    home.mcp()
        .bash(r"printf '\e[31mred\e[0m\n10%%\r100%%\n\377\n'")
        .prints("red\n100%\n\u{fffd}\n");
}

#[test]
fn new_output_comes_once_whoever_else_reads() {
    let home = Home::trusting();
    let (mut client, gate) = (home.mcp(), home.gate());
    let job = client.start(&format!("echo a; {gate}; echo b"));
    home.await_output(&job, "a");
    home.shx(&["tail", "--new", &job]).prints("a\n");
    client.call("output", json!({"job": job})).prints("a\n").says("is running");
    client.call("output", json!({"job": job})).prints("").says("no new output");
    gate.release();
    client.call("wait", json!({"job": job})).prints("b\n").has("exit_code", 0);
    home.mcp().call("output", json!({"job": job})).prints("a\nb\n");
}

#[test]
fn lines_and_grep_choose_without_consuming() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let job = client.start("seq 30");
    home.shx(&["wait", &job]).ok();
    let mut read = |mut arguments: serde_json::Value| {
        arguments["job"] = job.parse::<u64>().unwrap().into();
        client.call("output", arguments)
    };
    read(json!({"lines": 2})).prints("29\n30\n");
    read(json!({"grep": "7$"})).prints("7\n17\n27\n");
    read(json!({"grep": "7$", "lines": 1})).prints("27\n");
    read(json!({"grep": "x"})).prints("").says("no line matches");
    read(json!({"offset": 2, "lines": 2})).prints("2\n3\n").has("next_offset", 6);
    read(json!({"offset": 9999})).prints("").omits("more:");
    read(json!({"screen": true})).fails("pty=true");
    read(json!({})).prints(&numbers(30));
}

#[test]
fn wait_takes_a_condition_and_a_timeout() {
    let home = Home::trusting();
    let (mut client, gate) = (home.mcp(), home.gate());
    let job = client.start(&format!("echo early; {gate}"));
    let until = |pattern, timeout| json!({"job": job, "until_output": pattern, "timeout": timeout});
    client.call("wait", until("early", 60_000)).prints("early\n").says("is ready");
    client.call("wait", until("never", 50)).prints("").says("timed out").has("state", "running");
    gate.release();
    client.call("wait", until("never", 60_000)).says("ended before it was ready");
}

#[test]
fn a_wrapped_line_that_is_redrawn_takes_no_other_with_it() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let command = r"echo kept; printf 'x%.0s' {1..100}; printf '\n\e[2A\e[Jdone\n'";
    let job =
        client.call("bash", json!({"command": command, "pty": true})).prints("kept\ndone\n").id();
    client.call("output", json!({"job": job, "offset": 0})).prints("kept\ndone\n");
}
