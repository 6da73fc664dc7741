//! A simple command, and the commands that it runs in turn.

use std::rc::Rc;

use super::builtins::DECLARATIONS;
use super::walk::{Redirection, Walk, Walker, assigned_name};
use super::{Arg, Command, Role, Step, Variable};
use crate::policy::commands::wrappers::{self, Inner, Wrapping};
use crate::policy::commands::{self, git};
use crate::policy::pattern::GLOB;
use crate::policy::syntax::{UNKNOWN, Word};

/// A command on its way to becoming a step.
struct Call<'a> {
    variables: Vec<Variable>,
    words: Vec<Arg>,
    offset: Option<usize>,
    /// Its here-document.
    input: Option<&'a Arg>,
    downloaded: bool,
}

impl Walker<'_> {
    pub(super) fn simple(&mut self, words: &[&Word], redirections: &[Redirection]) -> Walk {
        let downloads = self.downloads;
        let (assignments, words) =
            words.split_at(words.iter().take_while(|word| word.is_assignment()).count());
        let mut variables = Vec::new();
        for word in assignments {
            variables.extend(self.variable(word)?);
        }
        let declares = words.first().and_then(|word| word.bare());
        let declares = declares.is_some_and(|name| DECLARATIONS.contains(&name));
        let mut args = Vec::new();
        for word in words {
            match if declares { self.variable(word)? } else { None } {
                Some(Variable { name, value }) => {
                    let text = format!("{name}={}", value.text);
                    args.push(Arg { text, assigns: true, ..Rc::unwrap_or_clone(value) });
                }
                None => args.extend(self.arguments(word)?),
            }
        }
        let line = if redirections.is_empty() { String::new() } else { commands::written(&args) };
        let mut input = None;
        for redirection in redirections {
            input = self.redirect(redirection, &line)?.or(input);
        }
        if args.is_empty() {
            variables.into_iter().for_each(|variable| {
                self.assign(&variable.name, Rc::unwrap_or_clone(variable.value))
            });
            return Ok(());
        }
        if args[0].text == "read" {
            // It only says how this one line is split.
            variables.retain(|variable| &*variable.name != "IFS");
        }
        let downloaded = self.piped_download || self.downloads > downloads;
        let is_function = self.functions.contains(&args[0].text);
        let mut call = self.call(args, variables)?;
        (call.input, call.downloaded) = (input.as_ref(), downloaded);
        // `unset` may have removed the function.
        if is_function && !self.facts.may_change(&call.words[0].text) {
            self.finish(call, Role::Function);
            return Ok(());
        }
        self.run(call)
    }

    pub(super) fn run_list(&mut self, words: Vec<Arg>) -> Walk {
        if words.is_empty() {
            return Ok(());
        }
        let call = self.call(words, Vec::new())?;
        self.run(call)
    }

    fn variable(&mut self, word: &Word) -> Walk<Option<Variable>> {
        let Some((name, length)) = assigned_name(word) else { return Ok(None) };
        let mut value = self.value(word, length)?;
        if word.source[..word.source.find('=').unwrap_or(0)].contains('+') {
            value.text.insert(0, UNKNOWN);
        }
        Ok(Some(Variable::new(name, value)))
    }

    fn call<'a>(&mut self, words: Vec<Arg>, variables: Vec<Variable>) -> Walk<Call<'a>> {
        for variable in &variables {
            self.facts.note_value(&variable.name, variable.value.shape);
        }
        let variables: Vec<Variable> = self.given.iter().cloned().chain(variables).collect();
        let text: usize = words.iter().map(|word| word.text.len() + word.source.len()).sum();
        self.budget.spend(text + size_of::<usize>() * variables.len())?;
        Ok(Call { variables, words, offset: None, input: None, downloaded: false })
    }

    fn finish(&mut self, call: Call, role: Role) {
        let Call { variables, words, offset, downloaded, .. } = call;
        self.analysis.steps.push(Step::Run(Command { variables, words, role, offset, downloaded }));
    }

    fn run(&mut self, call: Call) -> Walk {
        let words = &call.words;
        let name = &words[0];
        // `[` is a command, but bash reads on after `name[` as if it were a subscript.
        if name.known().is_none() || name.text != "[" && name.text.contains('[') {
            self.doubt(&commands::written(words), "its command's name comes from an expansion");
        }
        if let Some(why) = git::doubt(words) {
            self.doubt(&commands::written(words), why);
        }
        if commands::hazards::is_download(words) {
            self.downloads += 1;
        }
        let role = if self.builtin(words) {
            Role::Builtin
        } else if let Some(wrapping) = wrappers::unwrap(words, call.input) {
            self.wrapper(&call, wrapping)?
        } else {
            Role::Program
        };
        self.finish(call, role);
        Ok(())
    }

    fn wrapper(&mut self, call: &Call, wrapping: Wrapping) -> Walk<Role> {
        let outer_steps = std::mem::take(&mut self.analysis.steps);
        let outer_given = std::mem::replace(&mut self.given, call.variables.clone());
        let outer_directory = self.directory.clone();
        let piped = std::mem::replace(&mut self.piped_download, call.downloaded);
        if let Some(why) = wrapping.doubt {
            self.doubt(&commands::written(&call.words), why);
        }
        if let Some(directory) = &wrapping.directory {
            self.enter(directory);
        }
        for variable in wrapping.variables {
            self.facts.note_value(&variable.name, variable.value.shape);
            self.given.push(variable);
        }
        let mut same_shell = matches!(call.words[0].text.as_str(), "command" | "builtin" | "time");
        for inner in wrapping.inner {
            same_shell |= matches!(inner, Inner::Script(_, None));
            self.nested(|walker| walker.inner(call, inner))?;
        }
        if !same_shell {
            self.directory = outer_directory;
        }
        self.piped_download = piped;
        let given = std::mem::replace(&mut self.given, outer_given);
        let mut steps = std::mem::replace(&mut self.analysis.steps, outer_steps);
        // With no command inside, nothing else would answer for these.
        if !steps.iter().any(|step| matches!(step, Step::Run(_))) {
            steps.extend(given.into_iter().filter(Variable::is_sensitive).map(Step::Set));
        }
        Ok(Role::Wrapper(wrapping.passage, steps))
    }

    fn inner(&mut self, outer: &Call, inner: Inner) -> Walk {
        match inner {
            Inner::Command(offset, words) => {
                let (input, downloaded) = (outer.input, outer.downloaded);
                let call = self.call(words, Vec::new())?;
                self.run(Call { offset: Some(offset), input, downloaded, ..call })
            }
            Inner::Script(script, dialect) => {
                if script.known().is_none() {
                    self.doubt(&script.source, "it runs text that comes from an expansion");
                }
                let text = script.text.replace(GLOB, "\0");
                let Some(dialect) = dialect else {
                    return self.script(&text, false);
                };
                let functions = std::mem::take(&mut self.functions);
                let outer = std::mem::replace(&mut self.dialect, dialect);
                self.script(&text, true)?;
                (self.functions, self.dialect) = (functions, outer);
                Ok(())
            }
        }
    }
}
