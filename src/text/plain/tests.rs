use super::*;
use crate::text::samples;

fn of(text: &str) -> String {
    plain(text.as_bytes())
}

fn of_pieces(pieces: &[&[u8]]) -> String {
    let (mut plain, mut text) = (Plain::wrapped_at(Some(20)), String::new());
    pieces.iter().for_each(|piece| plain.push(piece, &mut text));
    plain.finish(&mut text);
    text
}

/// What a follower gets after each piece, and at the end.
fn followed(pieces: &[&str]) -> Vec<String> {
    let mut plain = Plain::default();
    let mut all = vec![String::new(); pieces.len() + 1];
    for (piece, out) in pieces.iter().zip(&mut all) {
        plain.push(piece.as_bytes(), out);
        plain.flush(out);
    }
    plain.finish(&mut all[pieces.len()]);
    all
}

#[test]
fn ordinary_text_is_unchanged() {
    for text in ["", "\n", "a", "a\n\n\tb  \n£é世\u{301}\n\n", "prompt: "] {
        assert_eq!(of(text), text);
    }
}

#[test]
fn escapes_go_and_crlf_is_a_line_feed() {
    let link = "\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\";
    assert_eq!(of(&format!("\x1b[1;32mok\x1b(B\x1b[m\x07\r\n{link}\r\r\n")), "ok\nlink\n");
}

#[test]
fn a_line_reads_as_it_was_last_drawn() {
    for (drawn, read) in [
        ("0%\r50%\r100%\n", "100%\n"),
        ("\r0%\r100%\r", "100%"),
        ("working...\rdone      \n", "done\n"),
        ("working...\r\x1b[Kdone", "done"),
        ("working...\x1b[2K\x1b[1Gdone", "done"),
        ("⠙\x1b[1G\x1b[0K⠹\x1b[1G\x1b[0Kadded", "added"),
        ("lx\x08 \x08s", "ls"),
        ("N\x08NA\x08A _\x08x", "NA x"),
        ("世界\rab", "ab界"),
        ("世界\ra", "a 界"),
        ("ac\x08\x1b[@b", "abc"),
        ("abxc\x1b[2D\x1b[P", "abc"),
        ("a\x1b[3Cb-\x1b[2b", "a   b---"),
        ("\x1b710%\x1b8100%", "100%"),
    ] {
        assert_eq!(of(drawn), read, "{drawn:?}");
    }
}

#[test]
fn a_block_reads_as_it_was_last_drawn() {
    assert_eq!(of("top\na 1\nb 1\n\x1b[2Aa 2\nb 2\nend\n"), "top\na 2\nb 2\nend\n");
    assert_eq!(of("top\na\nb\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gdone\n"), "top\ndone\n");
    assert_eq!(of("top\na\nb\n\x1b[2F\x1b[Jdone"), "top\ndone");
    assert_eq!(of("a 1\nb 1\n\x1b[2Aa 2\r\x1b[2B"), "a 2\nb 1\n");
}

#[test]
fn redrawing_wrapped_lines_erases_nothing_above_them() {
    samples::check(300, |rng| {
        let (mut drawn, mut frame, mut rows) = ("kept\r\n".to_owned(), Vec::new(), 0);
        for _ in 0..5 {
            let up = rows.max(1) - 1;
            drawn += &match rng.u8(..3) {
                0 => "\x1b[2K\x1b[1A".repeat(up) + "\x1b[2K\x1b[G",
                1 => "\x1b[1G\x1b[0K".to_owned() + &"\x1b[1A\x1b[0K".repeat(up),
                _ if up > 0 => format!("\r\x1b[{up}A\x1b[J"),
                _ => "\r\x1b[J".to_owned(),
            };
            frame = (0..rng.usize(1..4))
                .map(|_| rng.lowercase().to_string().repeat(rng.usize(..70)))
                .collect();
            rows = frame.iter().map(|line| line.len().div_ceil(20).max(1)).sum();
            drawn += &frame.join("\r\n");
        }
        let text = of_pieces(&[drawn.as_bytes()]);
        assert_eq!(text.trim_end(), format!("kept\n{}", frame.join("\n")).trim_end(), "{drawn:?}");
    });
}

#[test]
fn clearing_the_screen_loses_nothing() {
    for clear in ["\x1b[H\x1b[2J\x1b[3J", "\x1bc", "\x1b[1;1H\x1b[0J", "\r\x1b[999A\x1b[J"] {
        assert_eq!(of(&format!("{clear}error{clear}again\n{clear}ok\n")), "error\nagain\nok\n");
    }
    assert_eq!(of("$ vi\n\x1b[?1049h\x1b[Hone\x1b[2;3Htwo\x1b[?1049l$"), "$ vi\none\n  two\n$");
}

#[test]
fn separated_fields_stay_apart() {
    assert_eq!(of("a\0b\x1fc"), "a␀b␟c");
}

#[test]
fn a_split_character_is_one_character() {
    assert_eq!(of_pieces(&[b"\xe2\x82", b"\xac"]), "€");
    assert_eq!(plain(b"\xffok\xe2\x82"), "\u{fffd}ok\u{fffd}");
}

#[test]
fn a_follower_gets_a_prompt_once() {
    assert_eq!(followed(&["a\nName: ", "", "Al", "\r\n"]), ["a\nName: ", "", "Al", "\n", ""]);
    assert_eq!(followed(&["> ", "\r\x1b[K", "> x\n"]), ["> ", "", "x\n", ""]);
}

#[test]
fn a_follower_gets_only_the_lines_that_a_redraw_changed() {
    assert_eq!(followed(&["10%", "\r10%", "\r99%\n"]), ["10%", "", "\n99%\n", ""]);
    assert_eq!(followed(&["a\nb 1\n", "\x1b[2A\x1b[Ja\nb 2\n"]), ["a\nb 1\n", "b 2\n", ""]);
}

/// Output with stretches that pass the limits on lines held and on the length of a line.
fn long_sample(rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = samples::hostile(rng);
    for _ in 0..rng.usize(..3) {
        let (unit, most) = [("line\n", 3 * REACH), ("xé", LONGEST_LINE)][rng.usize(..2)];
        bytes.extend(unit.repeat(rng.usize(..most)).bytes());
        bytes.extend(samples::hostile(rng));
    }
    bytes
}

#[test]
fn any_split_gives_the_same_text_and_no_controls() {
    samples::check(600, |rng| {
        let bytes = long_sample(rng);
        let whole = of_pieces(&[&bytes]);
        assert_eq!(of_pieces(&samples::split(rng, &bytes)), whole);
        assert!(!whole.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    });
}

#[test]
fn a_follower_misses_no_line() {
    samples::check(600, |rng| {
        let bytes = samples::hostile(rng);
        let (mut follower, mut text) = (Plain::default(), String::new());
        for piece in samples::split(rng, &bytes) {
            follower.push(piece, &mut text);
            follower.flush(&mut text);
        }
        follower.finish(&mut text);
        for line in plain(&bytes).lines() {
            assert!(text.contains(line.trim_end()), "{line:?} is not in {text:?}");
        }
    });
}

#[test]
fn a_follower_of_text_without_redraws_gets_each_byte_at_once() {
    samples::check(100, |rng| {
        let units = [("\n", 3), ("ab \n", 3 * REACH), (" ", 3), ("x", 2 * LONGEST_LINE)];
        let (mut plain, mut out) = (Plain::default(), String::new());
        for _ in 0..20 {
            let (unit, most) = units[rng.usize(..units.len())];
            let piece = unit.repeat(rng.usize(..most));
            plain.push(piece.as_bytes(), &mut out);
            plain.flush(&mut out);
            assert_eq!(std::mem::take(&mut out), piece);
        }
    });
}

#[test]
fn what_is_held_is_bounded() {
    for unit in ["x", "x\n", "\u{301}", "x\r\u{301}", "x\r\x1b[999@", "\x1b[999C\x1b[999Bx"] {
        let (mut plain, mut out) = (Plain::default(), String::new());
        plain.push(unit.repeat(3 * LONGEST_LINE / unit.len()).as_bytes(), &mut out);
        assert!(plain.page.rows.len() <= REACH);
        let longest = plain.page.rows.iter().map(|row| row.line.text().len()).max();
        assert!(longest <= Some(2 * LONGEST_LINE), "{unit:?}");
    }
}
