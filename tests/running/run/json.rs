//! `--json`: one bounded, plain-text result.

use regex::Regex;
use serde_json::Value;

use crate::support::{Home, sequence};

fn result(home: &Home, words: &[&str]) -> Value {
    home.shx(&[&["run", "--json"], words].concat()).json()
}

/// The text before and after the marker line, and the marker.
fn around_marker(output: &str) -> (&str, &str, &str) {
    let marker = Regex::new(r"(?m)^.*shx tail.*$").unwrap().find(output).expect("no marker");
    (&output[..marker.start()], marker.as_str(), &output[marker.end()..])
}

#[test]
fn the_result_is_the_job_with_its_output() {
    let home = Home::new();
    let result = home.shx(&["run", "--json", "echo a; echo b >&2; exit 3"]).exits(3).quiet().json();
    assert_eq!(result["output"], "a\nb\n");
    assert_eq!(result["omitted_chars"], 0);
    assert_eq!(result["promoted"], false);
    for (field, value) in home.jobs()[0].as_object().unwrap() {
        assert_eq!(&result[field], value, "{field}");
    }
}

#[test]
fn split_keeps_the_streams_apart() {
    let result = result(&Home::new(), &["--split", "echo a; echo b >&2"]);
    assert_eq!((&result["stdout"], &result["stderr"]), (&"a\n".into(), &"b\n".into()));
}

#[test]
fn a_character_split_between_writes_is_one_character() {
    let script = r#"printf "\342\202"; sleep 0.3; printf "\254""#;
    assert_eq!(result(&Home::new(), &[script])["output"], "€");
}

#[test]
fn the_output_is_plain_text() {
    let script = r"printf '\e[31mred\e[0m\n\e]0;title\a 10%%\r 50%%\r100%%\ncrlf\r\n\377!'";
    assert_eq!(result(&Home::new(), &[script])["output"], "red\n100%\ncrlf\n\u{fffd}!");
}

#[test]
fn long_output_keeps_both_ends_and_counts_the_rest() {
    let home = Home::new();
    let script = "echo FIRST; seq 200000; echo LAST; exit 1";
    let result = home.shx(&["run", "--json", script]).exits(1).json();
    let whole = format!("FIRST\n{}LAST\n", sequence(1, 200_000));
    let omitted = result["omitted_chars"].as_u64().unwrap() as usize;
    let (head, marker, tail) = around_marker(result["output"].as_str().unwrap());
    let (head, tail) = (head.trim_end(), tail.trim_start());
    assert!(head.starts_with("FIRST\n") && whole.starts_with(head));
    assert!(tail.ends_with("LAST\n") && whole.ends_with(tail));
    assert!(head.len() < tail.len() && (25_000..=30_000).contains(&(head.len() + tail.len())));
    // The line ends on either side of the marker may be the job's or the marker's.
    assert!((0..=2).contains(&(whole.len() - head.len() - tail.len() - omitted)));
    assert!(marker.replace(',', "").contains(&omitted.to_string()), "{marker}");
    home.shx(&["tail", "--all", &result["id"].to_string()]).prints(whole);
}

#[test]
fn max_output_counts_characters_and_cuts_between_them() {
    let home = Home::new();
    let euros = |count: u32| {
        result(&home, &["--max-output", "1000", &format!("printf '€%.0s' $(seq {count})")])
    };
    assert_eq!(euros(1000)["output"], "€".repeat(1000));
    let cut = euros(5000);
    let output = cut["output"].as_str().unwrap();
    let kept = output.matches('€').count() as u64;
    assert!(kept <= 1000 && !output.contains('\u{fffd}'), "{output}");
    assert_eq!(cut["omitted_chars"], 5000 - kept);
}

#[test]
fn the_count_is_exact_beyond_what_the_disk_keeps() {
    let home = Home::new();
    home.configure("[limits]\nring_per_job = '64KiB'\ndisk_per_job = '256KiB'\n");
    let result = result(&home, &["head -c 5000000 /dev/zero | tr '\\0' @"]);
    let kept = result["output"].as_str().unwrap().matches('@').count() as u64;
    assert_eq!(result["omitted_chars"], 5_000_000 - kept);
}

#[test]
fn a_promoted_job_reports_what_it_has_so_far() {
    let home = Home::new();
    let gate = home.gate();
    let script = format!("echo a; {gate}; echo b");
    let result = home.shx(&["run", "--json", "-t", "500ms", &script]).exits(75).json();
    assert_eq!((&result["promoted"], &result["state"]), (&true.into(), &"running".into()));
    assert!(result["exit_code"].is_null());
    let id = result["id"].to_string();
    gate.release();
    home.shx(&["wait", &id]).ok();
    let rest = home.shx(&["tail", "--new", &id]).stdout;
    assert_eq!(format!("{}{rest}", result["output"].as_str().unwrap()), "a\nb\n");
}

#[test]
fn a_background_start_reports_the_job() {
    let result = Home::new().shx(&["run", "--json", "--bg", "sleep", "600"]).ok().json();
    assert_eq!((&result["state"], &result["background"]), (&"running".into(), &true.into()));
}
