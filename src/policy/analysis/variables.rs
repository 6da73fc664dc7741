//! What a script's variables may hold, and the arithmetic that depends on it.
//!
//! Arithmetic evaluates a variable's value as an expression, and a subscript in that expression may
//! hold a substitution: `x='a[$(command)]'; echo $((x))` runs the command. So arithmetic is trusted
//! only over variables that the script never gives anything but a number.

use std::collections::HashMap;
use std::rc::Rc;

use super::arguments::Atom;
use super::walk::Walker;
use super::{Arg, Shape, Step};
use crate::policy::commands::environment;
use crate::policy::pattern::HOLES;
use crate::policy::syntax::is_name_char;

/// Cheap to clone, since every command that is given it holds a copy.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Rc<str>,
    pub value: Rc<Arg>,
}

impl Variable {
    pub fn new(name: &str, value: Arg) -> Self {
        Self { name: name.into(), value: value.into() }
    }

    pub fn is_harmless(&self) -> bool {
        environment::is_harmless(&self.name, self.value.known())
    }

    pub fn is_sensitive(&self) -> bool {
        environment::is_sensitive(&self.name) && !self.is_harmless()
    }
}

/// What holds anywhere in the script, whatever the order of its steps. It only ever gets worse.
#[derive(Default)]
pub(super) struct Facts {
    shapes: HashMap<String, Shape>,
    arrays: bool,
    /// An output may be a copy of some other descriptor, such as an input file's.
    rewired: bool,
    pub assume_the_worst: bool,
    news: bool,
}

impl Facts {
    pub fn note_value(&mut self, name: &str, shape: Shape) {
        if self.shapes.get(name).is_none_or(|&old| old < shape) {
            self.shapes.insert(name.to_owned(), shape);
            self.news = true;
        }
    }

    pub fn note_array(&mut self) {
        self.news |= !std::mem::replace(&mut self.arrays, true);
    }

    pub fn note_rewiring(&mut self) {
        self.news |= !std::mem::replace(&mut self.rewired, true);
    }

    pub fn may_have_arrays(&self) -> bool {
        self.arrays || self.assume_the_worst
    }

    pub fn may_be_rewired(&self) -> bool {
        self.rewired || self.assume_the_worst
    }

    pub fn may_change(&self, name: &str) -> bool {
        self.shapes.contains_key(name) || self.assume_the_worst
    }

    /// Whether the last walk learned something that it should have known from its start.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.news) && !self.assume_the_worst
    }
}

impl Walker<'_> {
    fn is_inherited(&self, name: &str) -> bool {
        self.request.inherited.iter().any(|inherited| inherited == name)
    }

    pub(super) fn home(&self) -> Option<&str> {
        self.request.home.to_str().filter(|_| !self.facts.may_change("HOME"))
    }

    pub(super) fn shape(&self, name: &str) -> Shape {
        if self.facts.assume_the_worst {
            return Shape::Anything;
        }
        let at_first = environment::shape_in_bash(name).unwrap_or_else(|| {
            // The caller's environment is trusted not to be an attack, but not to be a number.
            let given = self.is_inherited(name) || environment::is_sensitive(name);
            if given { Shape::Plain } else { Shape::Number }
        });
        self.facts.shapes.get(name).map_or(at_first, |&shape| shape.max(at_first))
    }

    /// Sets a shell variable. Programs see it only if the environment has it already.
    pub(super) fn assign(&mut self, name: &str, value: Arg) {
        if self.is_inherited(name) || environment::is_sensitive(name) {
            self.export(name, value);
        } else {
            self.facts.note_value(name, value.shape);
        }
    }

    pub(super) fn export(&mut self, name: &str, value: Arg) {
        self.facts.note_value(name, value.shape);
        let variable = Variable::new(name, value);
        if !variable.is_harmless() {
            self.analysis.steps.push(Step::Set(variable));
        }
    }

    pub(super) fn arithmetic(&mut self, atoms: &[Atom], source: &str) {
        let mut text = String::new();
        let mut numbers = true;
        for atom in atoms {
            match *atom {
                Atom::Bare(c) | Atom::Quoted(c) => text.push(c),
                Atom::Quotes => {}
                // `a$n` would name some other variable.
                Atom::Hole { shape, .. } => {
                    let word = text.rsplit(|c| !is_name_char(c)).next().unwrap_or_default();
                    numbers &= shape == Shape::Number && word.is_empty();
                    text.push(' ');
                }
            }
        }
        if text.contains('[') {
            self.facts.note_array();
        }
        let assigns = text.contains('=') || text.contains("++") || text.contains("--");
        let is_inert = |name: &str| {
            self.shape(name) == Shape::Number && !(assigns && environment::is_sensitive(name))
        };
        numbers &= !text.contains(['$', '`'])
            && text
                .split(|c| !is_name_char(c))
                .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
                .all(is_inert);
        if !numbers {
            self.doubt(source, "arithmetic on a value that may not be a number can run commands");
        }
    }

    /// An argument that bash evaluates as arithmetic once it is expanded.
    pub(super) fn evaluated(&mut self, arg: &Arg) {
        if arg.shape != Shape::Number {
            let atom = |c| match HOLES.contains(&c) {
                true => Atom::Hole { shape: Shape::Anything, splits: false, secret: false },
                false => Atom::Quoted(c),
            };
            self.arithmetic(&arg.text.chars().map(atom).collect::<Vec<_>>(), &arg.source);
        }
    }
}
