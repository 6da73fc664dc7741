//! Each of these would overflow the stack, or take years, in a parser without limits.

use Decision::{Allow, Ask};

use super::*;
use crate::policy::syntax::{MAX_BYTES, MAX_DEPTH, MAX_TOKENS};

const NESTINGS: &[(&str, &str)] = &[
    ("( ", " )"),
    ("{ ", "; }"),
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("cat <(", ")"),
    ("if true; then ", "; fi"),
    ("for x do ", "; done"),
    ("function f { ", "; }"),
    ("nice ", ""),
    ("eval ", ""),
];

fn nest((open, close): (&str, &str), depth: usize) -> String {
    format!("{}ls{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn nesting_is_followed_up_to_the_limit_and_no_further() {
    let judge = with_rules(&[], &[], &[]);
    for &nesting in NESTINGS {
        judge.expect(Allow, &[&nest(nesting, MAX_DEPTH)]);
        for depth in [MAX_DEPTH + 1, 5000] {
            let verdict = judge.verdict(&nest(nesting, depth));
            assert!(verdict.decision == Ask && verdict.reason.ends_with("to check"), "{nesting:?}");
        }
    }
}

#[test]
fn unclosed_and_ambiguous_nesting_gets_an_answer() {
    let judge = with_rules(&[], &[], &[]);
    let others = [
        ("(", ""),
        ("$((", ") )"),
        ("${a[", "]}"),
        ("${a:-\"", "\"}"),
        ("a=(", ")"),
        ("a[$(", ""),
        ("case x in x) ", " esac"),
        ("coproc ", ""),
        ("[[ ( ! ", ""),
        ("cat <<'' ", ""),
        ("cat <<A\n$(", ""),
        ("{a,", "}"),
        ("{a,b}", ""),
        ("a=$b; b=$c; c=$d; d=$1; echo $((a)); ", ""),
    ];
    for (open, close) in others.into_iter().chain(NESTINGS.iter().map(|&(open, _)| (open, " ("))) {
        for depth in [4, 30, 5000] {
            judge.expect(Ask, &[&nest((open, close), depth)]);
        }
    }
}

#[test]
fn a_script_is_judged_up_to_the_size_limit() {
    let judge = with_rules(&[], &[], &["touch *"]);
    let document = |bytes: usize| format!("cat <<A\n{}\nA", "x".repeat(bytes - 10));
    judge.expect(Allow, &[&document(MAX_BYTES)]);
    let many = judge.verdict(&("ls\n".repeat(5000) + "touch m"));
    assert_eq!((many.decision, many.parts.len()), (Decision::Deny, 100));
    assert_eq!(many.parts[0].command, "touch m");
    assert!(judge.verdict(&"ls;".repeat(MAX_TOKENS / 2 + 1)).reason.ends_with("too many to check"));
    // Its deny rules go unchecked, so even a person is asked.
    judge.mode(Mode::Bypass).expect(Ask, &[&document(MAX_BYTES + 1)]);
    with_rules(&[], &[], &[]).mode(Mode::Bypass).expect(Allow, &[&document(MAX_BYTES + 1)]);
}
