use super::*;
use crate::terminal::Modes;
use crate::text::samples;

const SMALL: Size = Size { rows: 6, cols: 20 };

fn fed(output: &str) -> (Screen, String) {
    let (mut screen, mut answers) = (Screen::new(SMALL), Vec::new());
    screen.feed(output.as_bytes(), &mut answers);
    (screen, String::from_utf8(answers).unwrap())
}

/// Stands for a real terminal.
fn shown(pieces: &[&[u8]]) -> avt::Terminal {
    let mut terminal =
        avt::Terminal::with_scrollback(SMALL.cols.into(), SMALL.rows.into(), None).unwrap();
    terminal.feed(str::from_utf8(&pieces.concat()).unwrap());
    terminal
}

fn assert_alike(got: &avt::Terminal, want: &avt::Terminal) {
    for (got, want) in got.screen().visible_rows().zip(want.screen().visible_rows()) {
        assert_eq!(got.text(), want.text());
        assert_eq!(got.cells(), want.cells());
    }
    assert_eq!(got.cursor(), want.cursor());
    assert_eq!(got.active_screen_kind(), want.active_screen_kind());
}

#[test]
fn the_text_is_what_the_screen_shows_now() {
    assert_eq!(fed("old\x1b[2J\x1b[2;3H\x1b[1m世界\x1b[4;1H> ").0.text(), "\n  世界\n\n>\n");
    assert_eq!(fed("").0.text(), "");
}

#[test]
fn combining_marks_are_kept_and_take_no_column() {
    let (mut screen, answer) = fed("e\u{301}⚠\u{fe0f}x\x1b[6n\x1b[3Gy");
    assert_eq!(answer, "\x1b[1;4R");
    assert_eq!(screen.text(), "e\u{301}⚠\u{fe0f}y\n");
}

#[test]
fn queries_are_answered_in_order_and_never_restored() {
    let (mut screen, answers) = fed("a\r\nbc\x1b[6n\x1b[5n\x1b[18t\x1b[?25$p\x1b[?2026$p\x1b[c");
    assert_eq!(answers, "\x1b[2;3R\x1b[0n\x1b[8;6;20t\x1b[?25;1$y\x1b[?2026;0$y\x1b[?62;22c");
    assert_eq!(fed(str::from_utf8(&screen.restore()).unwrap()).1, "");
    assert_eq!(fed("\x1b[999;999Hx\x1b[6n").1, "\x1b[6;20R");
}

#[test]
fn an_echoed_answer_is_not_answered() {
    let (_, answers) = fed("\x1b[c\x1b[>c\x1b[5n\x1b[6n\x1b[?6n\x1b[>q\x1b[18t\x1b[?1$p");
    assert_eq!(fed(&answers).1, "");
}

#[test]
fn modes_that_the_emulator_lacks_are_restored() {
    let (mut screen, _) = fed("\x1b[?1049h\x1b[?1h\x1b=\x1b[?1002;1006;2004h\x1b[>1u\x1b[5 q");
    assert!(screen.application_cursor_keys());
    let restore = String::from_utf8(screen.restore()).unwrap();
    for mode in ["[?1049h", "[?1h", "=", "[?1002h", "[?1006h", "[?2004h", "[>1u", "[5 q"] {
        assert!(restore.contains(&format!("\x1b{mode}")), "{mode} in {restore:?}");
    }
    assert!(restore.is_ascii());
}

#[test]
fn restoring_keeps_what_the_user_had_on_screen() {
    for output in ["job", "\x1b[Hjob", "\x1b[?1049hjob", "before\r\n\x1b[?1049hjob"] {
        let terminal = shown(&[b"one\r\n$ shx attach\r\n", &fed(output).0.restore()]);
        assert_eq!(terminal.primary_screen().text()[..2], ["one", "$ shx attach"]);
        assert!(terminal.screen().text().contains(&"job".to_owned()));
    }
}

#[test]
fn skipping_and_packing_change_nothing() {
    samples::check(1500, |rng| {
        let bytes = samples::output(rng);
        let mut screen = Screen::new(SMALL);
        for piece in samples::split(rng, &bytes) {
            screen.feed(piece, &mut Vec::new());
            if rng.u8(..) == 0 {
                screen.rest();
            }
        }
        assert_alike(screen.state.emulator.terminal(), &shown(&[&bytes]));
    });
}

#[test]
fn a_viewer_who_joins_at_any_byte_sees_what_one_from_the_start_does() {
    samples::check(1500, |rng| {
        // Naming a row makes the two screens comparable cell by cell.
        let bytes = [b"\x1b[H", &samples::output(rng)[..]].concat();
        let (before, after) = bytes.split_at(rng.usize(3..=bytes.len()));
        let mut screen = Screen::new(SMALL);
        screen.feed(before, &mut Vec::new());
        let restore = screen.restore();

        let undo = |pieces: &[&[u8]]| {
            let mut modes = Modes::default();
            pieces.iter().for_each(|piece| modes.watch(piece));
            modes.undo()
        };
        assert_eq!(undo(&[&restore, after]), undo(&[&bytes]));
        assert_alike(&shown(&[&restore, after]), &shown(&[&bytes]));
    });
}

#[test]
fn hostile_output_and_absurd_sizes_are_harmless() {
    samples::check(500, |rng| {
        let mut screen = Screen::new(SMALL);
        for _ in 0..4 {
            screen.feed(&samples::hostile(rng), &mut Vec::new());
            screen.restore();
            screen.resize(Size { rows: rng.u16(..9), cols: rng.u16(..30) });
        }
        screen.feed(b"\x18\x1bcok", &mut Vec::new());
        assert_eq!(screen.text(), "ok\n");
    });
    let mut screen = Screen::new(Size { rows: u16::MAX, cols: u16::MAX });
    let mut answer = Vec::new();
    screen.feed(b"\x1b[18t", &mut answer);
    assert_eq!(answer, b"\x1b[8;500;1000t");
}
