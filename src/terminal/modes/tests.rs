use super::*;
use crate::text::samples;

fn undo(shown: &str) -> String {
    let mut modes = Modes::default();
    modes.watch(shown.replace('^', "\x1b").as_bytes());
    String::from_utf8(modes.undo()).unwrap().replace('\x1b', "^")
}

#[test]
fn a_program_that_cleans_up_leaves_nothing_to_undo() {
    assert_eq!(undo("text\r\n^[1;31mred^[m^[6n^]11;?\x07^]0;title\x07"), "");
    assert_eq!(undo("^[?1049h^[22;0;0t^[?1h^=^[?25l^[2;9r^[r^[?25h^[?1l^>^[?1049l^[23;0;0t"), "");
}

#[test]
fn each_change_is_undone_and_no_other() {
    for (change, back) in [
        ("^[?1049h", "^[?1049l"),
        ("^[?47h", "^[?47l"),
        ("^[?1002;1006h", "^[?1002l^[?1006l"),
        ("^[?25l", "^[?25h"),
        ("^[?7l", "^[?7h"),
        ("^[?2004h", "^[?2004l"),
        ("^[?1h^=", "^[?1l^>"),
        ("^[4h", "^[4l"),
        ("^[5 q", "^[0 q"),
        ("^[>4;2m", "^[>4m"),
        ("^[>1u^[>3u", "^[<2u"),
        ("^[=5u", "^[=0u"),
        ("^[1;20r", "^7^[r^8"),
        ("^[31m", "^[0m"),
        ("^(0^)0\x0e", "^(B^)B\x0f"),
        ("^]11;red\x07", "^]111^\\"),
        ("^]8;;http://a^\\", "^]8;;^\\"),
        ("^]9;4;1;50^\\", "^]9;4;0^\\"),
        ("^[3", "\x18^\\"),
        ("^]0;title\nmore", "\x18^\\"),
    ] {
        assert_eq!(undo(change), back, "{change}");
    }
}

#[test]
fn each_screen_has_its_own_keyboard_stack_and_saved_attributes() {
    assert_eq!(undo("^[>1u^[31m^[?1049h^[m^[>1u^[>1u"), "^[<2u^[?1049l^[0m^[<1u");
}

#[test]
fn after_the_undo_an_emulator_is_as_new() {
    samples::check(1500, |rng| {
        let bytes = samples::output(rng);
        let mut modes = Modes::default();
        samples::split(rng, &bytes).into_iter().for_each(|piece| modes.watch(piece));
        let shown = String::from_utf8([bytes, modes.undo()].concat()).unwrap();

        // Erasing and saving the cursor hide what an undo is not meant to put back.
        let state = |shown: &str| {
            let mut terminal = avt::Terminal::new(20, 6).unwrap();
            terminal.feed(shown);
            assert_eq!(terminal.active_screen_kind(), avt::ScreenKind::Primary);
            terminal.feed("\x1b[2J\x1b[H\x1b7\x1b[?47h\x1b7\x1b[?47l");
            terminal.dump()
        };
        assert_eq!(state(&shown), state(""));
    });
}

#[test]
fn one_undo_is_enough_after_any_bytes() {
    samples::check(1500, |rng| {
        let mut modes = Modes::default();
        modes.watch(&samples::hostile(rng));
        modes.watch(&modes.undo());
        assert_eq!(modes.undo().escape_ascii().to_string(), "");
    });
}
