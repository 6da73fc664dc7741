//! Text from a job or a command line, made harmless for a table or a prompt.

use std::borrow::Cow;

/// Spells out every character that could drive a terminal, break a line, or reorder or hide text.
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            _ if !is_hidden(character) => shown.push(character),
            '\n' | '\r' | '\t' => shown.extend(character.escape_default()),
            ..='\x7f' => shown.push_str(&format!("\\x{:02x}", u32::from(character))),
            _ => shown.extend(character.escape_unicode()),
        }
    }
    Cow::Owned(shown)
}

/// The joiners U+200C and U+200D are not here: emoji and several scripts are spelt with them.
fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}'
                | '\u{200b}'
                | '\u{200e}'..='\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{feff}'
                | '\u{e0000}'..='\u{e007f}'
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_overrides_become_visible() {
        assert_eq!(escape("a\n\t\x1b[2J\x7f\u{9b}\u{202e}z"), r"a\n\t\x1b[2J\x7f\u{9b}\u{202e}z");
    }

    #[test]
    fn ordinary_text_is_not_copied() {
        assert!(matches!(escape(r#"grep "é\d" 世界 👩‍💻"#), Cow::Borrowed(_)));
    }
}
