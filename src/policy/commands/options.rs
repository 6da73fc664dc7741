//! Splits arguments into options and operands, as getopt would.

use super::listed;
use crate::policy::analysis::{Arg, Shape};
use crate::policy::pattern::HOLES;
use crate::policy::syntax::UNKNOWN;

/// Any other long option might take a `--` after it as its value.
const WITHOUT_VALUE: &str = "--all --cached --follow --hidden --name-only --name-status --numstat \
    --oneline --patch --porcelain --short --staged --stat";

#[derive(Default)]
pub struct Options<'a> {
    flags: Vec<(String, Option<Arg>)>,
    pub operands: Vec<&'a Arg>,
    /// There may be options besides those found.
    pub unclear: bool,
}

impl<'a> Options<'a> {
    /// `valued` lists the options that take the next argument as their value.
    pub fn anywhere(args: &'a [Arg], valued: &str) -> Self {
        Self::parse(args, valued, false)
    }

    /// For a command whose options end at its first operand.
    pub fn leading(args: &'a [Arg], valued: &str) -> Self {
        Self::parse(args, valued, true)
    }

    fn parse(args: &'a [Arg], valued: &str, stops: bool) -> Self {
        let mut options = Self::default();
        let mut args = args.iter();
        let mut may_want_value = false;
        while let Some(arg) = args.next() {
            let text = arg.text.as_str();
            if text == "--" && !may_want_value {
                break;
            }
            may_want_value = false;
            if !text.starts_with('-') || text == "-" {
                options.unclear |= arg.may_be_option() || stops && arg.many;
                options.operands.push(arg);
                if stops {
                    break;
                }
                continue;
            }
            options.unclear |= arg.many && text.contains(UNKNOWN);
            if text.starts_with("--") {
                let (name, value) = match text.find('=') {
                    Some(end) => (&text[..end], Some(arg.tail(end + 1))),
                    None if listed(valued, text) => (text, options.value(args.next())),
                    None => {
                        may_want_value = text != "--" && !listed(WITHOUT_VALUE, text);
                        (text, None)
                    }
                };
                options.unclear |= name.contains(HOLES);
                options.flags.push((name.to_owned(), value));
                continue;
            }
            for (index, letter) in text.char_indices().skip(1) {
                options.unclear |= HOLES.contains(&letter);
                let (name, end) = (format!("-{letter}"), index + letter.len_utf8());
                if !listed(valued, &name) {
                    options.flags.push((name, None));
                    continue;
                }
                // A value that is only an expansion may be empty, and the next argument be taken.
                options.unclear |= end < text.len() && text[end..].trim_matches(HOLES).is_empty();
                let value =
                    if end < text.len() { Some(arg.tail(end)) } else { options.value(args.next()) };
                options.flags.push((name, value));
                break;
            }
        }
        options.operands.extend(args);
        options
    }

    /// A value that looks like an option is one, if the list of valued options is wrong.
    fn value(&mut self, value: Option<&Arg>) -> Option<Arg> {
        let value = value?;
        let is_negative = value.text.starts_with('-') && value.tail(1).shape == Shape::Number;
        self.unclear |= value.many || value.may_be_option() && !is_negative;
        Some(value.clone())
    }

    /// Whether one of `names` is given, perhaps abbreviated.
    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| is_one_of(flag, names))
    }

    /// Whether nothing but the options in `lists` is given, each spelled out.
    pub fn has_only(&self, lists: &[&str]) -> bool {
        let is_listed = |flag: &str| lists.iter().any(|list| listed(list, flag));
        !self.unclear && self.flags.iter().all(|(flag, _)| is_listed(flag))
    }

    pub fn values<'b>(&'b self, names: &'b str) -> impl Iterator<Item = &'b Arg> {
        let given = self.flags.iter().filter(move |(flag, _)| is_one_of(flag, names));
        given.filter_map(|(_, value)| value.as_ref())
    }

    pub fn all_values(&self) -> impl Iterator<Item = (&str, &Arg)> {
        self.flags.iter().filter_map(|(flag, value)| Some((flag.as_str(), value.as_ref()?)))
    }
}

fn is_one_of(flag: &str, names: &str) -> bool {
    let abbreviates =
        |name: &str| flag.len() > 2 && flag.starts_with("--") && name.starts_with(flag);
    names.split_ascii_whitespace().any(|name| name == flag || abbreviates(name))
}
