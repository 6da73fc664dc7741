//! Whether a program for sed or awk only prints. Both languages can write files and run commands.

use std::iter::Peekable;
use std::str::Chars;

type Text<'a> = Peekable<Chars<'a>>;

/// Accepts addresses, the commands that only move text about, and `s` and `y` without `w` or `e`.
pub fn sed_only_prints(program: &str) -> bool {
    sed(&mut program.chars().peekable()).is_some()
}

fn sed(text: &mut Text) -> Option<()> {
    while let Some(c) = text.next() {
        match c {
            '/' => delimited(text, '/', true)?,
            's' | 'y' => {
                let delimiter = text.next().filter(|&c| "/|#,:@!%_".contains(c))?;
                delimited(text, delimiter, c == 's')?;
                delimited(text, delimiter, false)?;
                while text.next_if(|&c| "gpiImM".contains(c) || c.is_ascii_digit()).is_some() {}
            }
            _ if c.is_ascii_digit() || " \t\n;{}$,!+~I=dDgGhHlnNpPqQxz".contains(c) => {}
            _ => return None,
        }
    }
    Some(())
}

fn delimited(text: &mut Text, delimiter: char, is_regex: bool) -> Option<()> {
    loop {
        match text.next().filter(|&c| c != '\n')? {
            c if c == delimiter => return Some(()),
            '\\' => drop(text.next()?),
            '[' if is_regex => bracket(text)?,
            _ => {}
        }
    }
}

/// A delimiter inside brackets is ordinary. To a sed that thinks otherwise the bracket is unclosed,
/// and it runs nothing.
fn bracket(text: &mut Text) -> Option<()> {
    text.next_if_eq(&'^');
    text.next_if_eq(&']');
    loop {
        match text.next()? {
            ']' => return Some(()),
            '[' if text.next_if_eq(&':').is_some() => {
                while text.next_if(char::is_ascii_lowercase).is_some() {}
                text.next_if_eq(&':').and(text.next_if_eq(&']'))?;
            }
            '[' if matches!(text.peek(), Some('.' | '=')) => return None,
            _ => {}
        }
    }
}

/// Output is redirected only after a `print`, so a `>` or `|` before the first one is an operator.
pub fn awk_only_prints(program: &str) -> bool {
    let printing = program.find("print").map_or("", |start| &program[start..]);
    let reaches_out = ["system", "getline", "@", "ENVIRON", "ARGV", "SYMTAB", "\\\n", "\\\r"];
    !reaches_out.iter().any(|word| program.contains(word))
        && !printing.replace("||", "").contains(['>', '|'])
}
