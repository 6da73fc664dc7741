//! The colours and styles in force, as set by `CSI ... m`.

use std::fmt;

use super::scan::{Csi, number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    Indexed(u8),
    Rgb(u8, u8, u8),
}

/// Displays as the one sequence that sets exactly these attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// Bit N stands for the style with code N.
    styles: u128,
    pub foreground: Option<Color>,
    pub background: Option<Color>,
    underline: Option<Color>,
}

impl Attributes {
    pub fn any(&self) -> bool {
        *self != Self::default()
    }

    pub fn apply(&mut self, sequence: &Csi<'_>) {
        let mut parameters = sequence.parameters.split(|&byte| byte == b';');
        while let Some(parameter) = parameters.next() {
            match number(parameter) {
                code @ (38 | 48 | 58) => {
                    let color = match parameter.iter().filter(|&&byte| byte == b':').count() {
                        0 => extended_color(&mut parameters, false),
                        parts => {
                            let rest = parameter.split(|&byte| byte == b':').skip(1);
                            extended_color(rest, parts > 4)
                        }
                    };
                    let slot = match code {
                        38 => &mut self.foreground,
                        48 => &mut self.background,
                        _ => &mut self.underline,
                    };
                    *slot = color.or(*slot);
                }
                4 if parameter == b"4:0" => self.set(24),
                code => self.set(code),
            }
        }
    }

    /// Applies a code that takes no arguments.
    pub fn set(&mut self, code: u16) {
        let indexed = |first: u16| Some(Color::Indexed((code - first) as u8));
        match code {
            0 => *self = Self::default(),
            1 | 2 => self.styles = self.styles & !0b110 | 1 << code,
            3..=9 | 11..=21 | 51..=53 | 73 | 74 => self.styles |= 1 << code,
            10 => self.unset(11..=19),
            22 => self.unset([1, 2]),
            23 => self.unset([3, 20]),
            24 => self.unset([4, 21]),
            25 => self.unset([5, 6]),
            27..=29 => self.unset([code - 20]),
            54 => self.unset([51, 52]),
            55 => self.unset([53]),
            75 => self.unset([73, 74]),
            30..=37 => self.foreground = indexed(30),
            90..=97 => self.foreground = indexed(90 - 8),
            40..=47 => self.background = indexed(40),
            100..=107 => self.background = indexed(100 - 8),
            39 => self.foreground = None,
            49 => self.background = None,
            59 => self.underline = None,
            _ => {}
        }
    }

    fn unset(&mut self, codes: impl IntoIterator<Item = u16>) {
        codes.into_iter().for_each(|code| self.styles &= !(1 << code));
    }
}

fn extended_color<'a>(parts: impl Iterator<Item = &'a [u8]>, has_space: bool) -> Option<Color> {
    let mut parts = parts.map(|part| number(part) as u8);
    match parts.next()? {
        5 => Some(Color::Indexed(parts.next()?)),
        2 => Some(Color::Rgb(parts.nth(has_space.into())?, parts.next()?, parts.next()?)),
        _ => None,
    }
}

impl fmt::Display for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\x1b[0")?;
        for code in (0..=self.styles.checked_ilog2().unwrap_or(0)).skip(1) {
            if self.styles & 1 << code != 0 {
                write!(f, ";{code}")?;
            }
        }
        for (code, color) in [(38, self.foreground), (48, self.background), (58, self.underline)] {
            match color {
                None => {}
                Some(Color::Indexed(n @ 0..8)) if code != 58 => write!(f, ";{}", code - 8 + n)?,
                Some(Color::Indexed(n @ 8..16)) if code != 58 => write!(f, ";{}", code + 44 + n)?,
                Some(Color::Indexed(n)) => write!(f, ";{code};5;{n}")?,
                Some(Color::Rgb(r, g, b)) => write!(f, ";{code};2;{r};{g};{b}")?,
            }
        }
        f.write_str("m")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{Scanner, Token};

    fn after(parameters: &str) -> String {
        let mut attributes = Attributes::default();
        Scanner::default().scan(format!("\x1b[{parameters}m").as_bytes(), |token| match token {
            Token::Csi(csi) => attributes.apply(&csi),
            other => panic!("{other:?}"),
        });
        attributes.to_string().replace("\x1b[", "")
    }

    #[test]
    fn each_attribute_has_its_own_reset() {
        assert_eq!(after("1;4;31;102;53"), "0;1;4;53;31;102m");
        assert_eq!(after("1;4;31;102;53;22;24;39;49;55"), "0m");
        assert_eq!(after("4:3;4:0"), "0m");
    }

    #[test]
    fn a_zero_inside_a_colour_is_no_reset() {
        assert_eq!(after("1;38;2;0;0;0;48;5;0"), "0;1;38;2;0;0;0;40m");
        assert_eq!(after("38:2::1:2:3;48:2:4:5:6;58:5:7"), "0;38;2;1;2;3;48;2;4;5;6;58;5;7m");
    }
}
