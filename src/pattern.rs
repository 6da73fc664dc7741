//! Regular expressions that users type.

/// A one-line account of why `text` is not a valid pattern. The library's own spans several.
pub fn explain(text: &str, error: &regex::Error) -> String {
    let whole = error.to_string();
    let cause = whole.lines().last().unwrap_or_default().trim_start_matches("error: ");
    format!("`{text}` is not a valid regular expression: {cause}")
}
