//! The prompt on a terminal.

use super::Repl;
use crate::support::Terminal;

/// Types a line once the last line of the screen is `prompt`.
#[track_caller]
fn type_at(terminal: &mut Terminal, prompt: &str, keys: &str) {
    crate::support::eventually(&format!("the prompt is {prompt}"), || {
        terminal.screen().trim_end().lines().last() == Some(prompt)
    });
    terminal.send(keys);
}

#[test]
fn python_takes_blocks_history_and_interrupts() {
    let Some(repl) = Repl::of("python") else { return };
    let mut terminal = repl.call(&[]).env("TERM", "xterm").terminal();
    type_at(&mut terminal, ">>>", "def f(n):\r");
    type_at(&mut terminal, "...", "\treturn n * 1111\r");
    terminal.expect_screen("...     return n * 1111\n...");
    terminal.send("\r");
    type_at(&mut terminal, ">>>", "f(2)\r");
    terminal.expect_screen("2222");
    type_at(&mut terminal, ">>>", "\x1b[A + 1\r");
    terminal.expect_screen("2223");
    type_at(&mut terminal, ">>>", "print(f(3)); __import__('time').sleep(600)\r");
    terminal.expect_screen("3333");
    terminal.send("\x03");
    terminal.expect_screen("KeyboardInterrupt");
    type_at(&mut terminal, ">>>", "\x04");
    terminal.finish().ok();
    repl.run("f(4)").ok().prints("4444\n");
}

#[test]
fn node_reads_on_until_the_code_is_complete() {
    let Some(repl) = Repl::of("node") else { return };
    let mut terminal = repl.call(&[]).env("TERM", "xterm").terminal();
    type_at(&mut terminal, ">", "Math.max(1111 * 2,\r");
    type_at(&mut terminal, "...", "await 3)\r");
    terminal.expect_screen("2222");
    type_at(&mut terminal, ">", "process.exit(4)\r");
    terminal.finish().exits(4);
}
