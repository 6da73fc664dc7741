//! The start and the end of any amount of output, as plain text of a limited length.

use super::Plain;

/// The start gets one part in this many. The end is where the errors and the totals are.
const HEAD_SHARE: usize = 5;
/// Input is taken this much at a time, so that one huge push needs no more memory than many.
const STEP: usize = 64 << 10;
/// A cut moves to a line end if that is no further than this many bytes.
const NEARBY: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    pub text: String,
    pub omitted_chars: u64,
}

#[derive(Debug)]
pub struct Bounded {
    max_chars: usize,
    plain: Plain,
    /// The head, and directly after it the latest text.
    text: String,
    /// Characters dropped from between the two so far.
    dropped: u64,
}

impl Bounded {
    pub fn new(max_chars: usize) -> Self {
        Self { max_chars, plain: Plain::default(), text: String::new(), dropped: 0 }
    }

    /// See `Plain::wrapped_at`. It comes before any output.
    pub fn wrapped_at(self, columns: Option<u16>) -> Self {
        Self { plain: Plain::wrapped_at(columns), ..self }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        // Enough bytes for `max_chars` of the longest characters, wherever the cut falls.
        let enough = self.max_chars.saturating_add(1).saturating_mul(char::MAX.len_utf8());
        for step in bytes.chunks(STEP) {
            self.plain.push(step, &mut self.text);
            if self.text.len() > enough.saturating_mul(4) {
                let start = self.text.floor_char_boundary(enough);
                let end = self.text.floor_char_boundary(self.text.len() - enough);
                self.dropped += self.text[start..end].chars().count() as u64;
                self.text.drain(start..end);
            }
        }
    }

    /// The marker names `how_to_read`, and counts towards the limit unless that would leave less
    /// than half of it for the output.
    pub fn finish(mut self, how_to_read: &str) -> Excerpt {
        self.plain.finish(&mut self.text);
        let total = self.dropped + self.text.chars().count() as u64;
        if total <= self.max_chars as u64 {
            return Excerpt { text: self.text, omitted_chars: 0 };
        }
        let marker =
            |count| format!("[... {count} characters omitted; read them with: {how_to_read}]\n");
        let room = self.max_chars.saturating_sub(marker(total).chars().count() + 1);
        let room = room.max(self.max_chars.div_ceil(2));
        let head = head(&self.text, room / HEAD_SHARE);
        let tail = tail(&self.text, room - head.chars().count());
        let omitted_chars = total - (head.chars().count() + tail.chars().count()) as u64;
        let gap = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
        Excerpt { text: format!("{head}{gap}{}{tail}", marker(omitted_chars)), omitted_chars }
    }
}

fn head(text: &str, chars: usize) -> &str {
    let head = &text[..text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at)];
    match head.rfind('\n') {
        _ if !head.is_empty() && text[head.len()..].starts_with('\n') => &text[..=head.len()],
        Some(end) if head.len() - end <= NEARBY => &head[..=end],
        _ => head,
    }
}

fn tail(text: &str, chars: usize) -> &str {
    let start = text.char_indices().rev().take(chars).last().map_or(text.len(), |(at, _)| at);
    let (before, tail) = text.split_at(start);
    match tail.find('\n') {
        Some(end) if !before.ends_with('\n') && end < NEARBY.min(tail.len() / 2) => {
            &tail[end + 1..]
        }
        _ => tail,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{plain, samples};

    fn excerpt(max_chars: usize, pieces: &[&[u8]]) -> Excerpt {
        let mut bounded = Bounded::new(max_chars);
        pieces.iter().for_each(|piece| bounded.push(piece));
        bounded.finish("shx tail 7 --all")
    }

    #[test]
    fn the_limit_counts_characters_of_plain_text() {
        let fits = excerpt(3, &["\x1b[31m€€€\x1b[0m".as_bytes()]);
        assert_eq!(fits, Excerpt { text: "€€€".into(), omitted_chars: 0 });
        assert_eq!(excerpt(usize::MAX, &[b"all"]).text, "all");
    }

    #[test]
    fn long_output_keeps_whole_lines_from_both_ends() {
        let numbers: String = (1..=200_000).map(|n| format!("{n}\n")).collect();
        let Excerpt { text, .. } = excerpt(30_000, &[b"FIRST\n", numbers.as_bytes(), b"LAST\n"]);
        assert!((29_900..=30_000).contains(&text.len()));
        let (head, rest) = text.split_once("[... ").unwrap();
        let (_, tail) = rest.split_once("shx tail 7 --all]").unwrap();
        assert!(numbers.starts_with(head.strip_prefix("FIRST\n").unwrap()));
        assert!(numbers.ends_with(tail.strip_suffix("LAST\n").unwrap()));
        assert!(tail.len() > 3 * head.len());
    }

    #[test]
    fn the_count_is_exact_for_any_limit_and_split() {
        samples::check(500, |rng| {
            let bytes = samples::hostile(rng).repeat(rng.usize(1..6));
            let max_chars = rng.usize(..400);
            let whole = plain(&bytes);
            let got = excerpt(max_chars, &samples::split(rng, &bytes));
            assert_eq!(got, excerpt(max_chars, &[&bytes]));
            let Some((head, rest)) = got.text.split_once("[... ") else {
                return assert_eq!((got.text, got.omitted_chars), (whole, 0));
            };
            let (count, tail) = rest.split_once("--all]\n").unwrap();
            let head = if whole.starts_with(head) { head } else { &head[..head.len() - 1] };
            assert!(whole.starts_with(head) && whole.ends_with(tail));
            assert!(count.starts_with(&format!("{} ", got.omitted_chars)));
            let kept = head.chars().count() + tail.chars().count();
            assert!(kept <= max_chars);
            assert_eq!(kept + got.omitted_chars as usize, whole.chars().count());
        });
    }

    #[test]
    fn a_flood_without_a_newline_takes_no_memory() {
        let mut bounded = Bounded::new(1000);
        bounded.push(&vec![b'x'; 32 << 20]);
        bounded.push(b"END");
        assert!(bounded.text.capacity() < 4 * STEP);
        assert!(bounded.finish("").text.ends_with("xEND"));
    }
}
