//! Walks the tree of a script.

use std::collections::HashSet;

use brush_parser::ast;

use super::variables::Facts;
use super::{Analysis, Arg, Dialect, Shape, Step, Variable};
use crate::policy::syntax::{Budget, Excess, Lexer, Piece, Token, Tree, Word, assignment, is_name};
use crate::policy::verdict::clip;
use crate::policy::{Request, Subject, commands};

pub(super) type Walk<T = ()> = Result<T, Excess>;

/// A longer word is not taken for a path.
pub(super) const PATH_MAX: usize = 1024;

const SYNTAX_ERROR: &str = "it does not parse";

pub(super) struct Walker<'a> {
    pub request: &'a Request,
    pub budget: Budget,
    pub facts: Facts,
    pub analysis: Analysis,
    pub dialect: Dialect,
    pub directory: String,
    /// The variables that the call, or a wrapper, gives to every command here.
    pub given: Vec<Variable>,
    /// The functions that are certainly defined by now.
    pub functions: HashSet<String>,
    /// How many downloads have been seen.
    pub downloads: usize,
    /// The input here comes from a download.
    pub piped_download: bool,
}

pub(super) struct Redirection<'a> {
    kind: Flow,
    word: &'a Word,
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Read,
    Write,
    CopyInput,
    CopyOutput,
    Text,
}

impl<'a> Walker<'a> {
    pub fn new(request: &'a Request, budget: Budget, facts: Facts) -> Self {
        let directory = request.directory.to_string_lossy().into_owned();
        Self {
            request,
            budget,
            facts,
            analysis: Analysis { directories: vec![directory.clone()], ..Analysis::default() },
            dialect: Dialect::Bash,
            directory,
            given: Vec::new(),
            functions: Default::default(),
            downloads: 0,
            piped_download: false,
        }
    }

    pub fn request(&mut self) -> Walk {
        let request = self.request;
        for variable in request.given() {
            self.facts.note_value(&variable.name, variable.value.shape);
            self.mention(&variable.value);
            self.given.push(variable);
        }
        match &request.subject {
            Subject::Script { text, dialect } => {
                self.dialect = *dialect;
                self.script(text, true)?;
                // The shell itself heeds some variables, whatever the script is.
                if !self.analysis.steps.iter().any(|step| matches!(step, Step::Run(_))) {
                    self.analysis
                        .steps
                        .extend(self.given.drain(..).filter(Variable::is_sensitive).map(Step::Set));
                }
            }
            Subject::Arguments(words) => {
                let words: Vec<Arg> = words.iter().map(|word| Arg::literal(word)).collect();
                words.iter().for_each(|word| self.mention(word));
                self.run_list(words)?;
            }
            Subject::Code { .. } => {}
        }
        Ok(())
    }

    pub fn doubt(&mut self, text: &str, why: &'static str) {
        self.analysis.steps.push(Step::Doubt { text: clip(text), why });
    }

    pub fn mention(&mut self, arg: &Arg) {
        if arg.text.len() <= PATH_MAX && arg.shape != Shape::Number {
            self.analysis.mentions.push(arg.text.clone());
        }
    }

    pub fn nested<T>(&mut self, walk: impl FnOnce(&mut Self) -> Walk<T>) -> Walk<T> {
        self.budget.descend()?;
        let value = walk(self)?;
        self.budget.ascend();
        Ok(value)
    }

    pub fn subshell(&mut self, walk: impl FnOnce(&mut Self) -> Walk) -> Walk {
        let directory = self.directory.clone();
        self.nested(walk)?;
        self.directory = directory;
        Ok(())
    }

    /// `certain` says that the script's own commands are sure to run, each in its turn.
    pub fn script(&mut self, text: &str, certain: bool) -> Walk {
        let dialect = self.dialect;
        if dialect == Dialect::PowerShell {
            self.doubt(text, "shx cannot parse PowerShell");
            return Ok(());
        }
        let (tokens, remarks) = Lexer::read(text, &mut self.budget)?;
        let is_alike = match dialect {
            Dialect::Bash => true,
            Dialect::Posix => !remarks.needs_bash,
            _ => !remarks.needs_bash && is_plain(text, &tokens),
        };
        let is_whole_line = text.ends_with('\n')
            && !text.contains(|c: char| c == '!' || c.is_control() && c != '\n');
        let foreign = match dialect {
            Dialect::Typed if !is_whole_line => {
                Some("what it runs depends on the shell's line editor or history")
            }
            Dialect::Typed if !is_alike => Some("what it runs depends on the state of the shell"),
            _ => (!is_alike).then_some("this shell may read it in another way than bash does"),
        };
        if let Some(why) = remarks.doubt.or(foreign) {
            self.doubt(text, why);
        }
        let first = self.analysis.steps.len();
        self.tokens(&tokens, text, certain)?;
        // Other shells have builtins of the same names that evaluate their arguments.
        let is_builtin = |step: &Step| {
            matches!(step, Step::Run(command) if matches!(command.role, super::Role::Builtin)
                && !commands::listed("cd exit", &command.words[0].text))
        };
        if matches!(dialect, Dialect::Other | Dialect::Typed)
            && self.analysis.steps[first..].iter().any(is_builtin)
        {
            self.doubt(text, "this shell's builtins may differ from bash's");
        }
        Ok(())
    }

    pub fn tokens(&mut self, tokens: &[Token], source: &str, certain: bool) -> Walk {
        let tree = Tree::parse(tokens);
        let Some(program) = &tree.program else {
            self.doubt(source, SYNTAX_ERROR);
            return self.without_grammar(tokens);
        };
        for list in &program.complete_commands {
            self.list(&tree, list, certain)?;
        }
        Ok(())
    }

    /// Bash runs the lines before a syntax error, so deny rules must see them.
    fn without_grammar(&mut self, tokens: &[Token]) -> Walk {
        let redirects =
            |token: &Token| matches!(token, Token::Syntax(text) if text.contains(['<', '>']));
        for command in tokens.split(|token| matches!(token, Token::Syntax(_)) && !redirects(token))
        {
            let mut words = Vec::new();
            for (index, token) in command.iter().enumerate() {
                match token {
                    Token::Word(word) if index == 0 || !redirects(&command[index - 1]) => {
                        words.push(word);
                    }
                    _ => self.lone_token(token)?,
                }
            }
            self.simple(&words, &[])?;
        }
        Ok(())
    }

    fn lone_token(&mut self, token: &Token) -> Walk {
        match token {
            Token::Word(word) | Token::Arithmetic(word) => self.value(word, 0).map(drop),
            Token::Test(words) => self.extended_test(words),
            Token::Syntax(_) => Ok(()),
        }
    }

    fn list(&mut self, tree: &Tree, list: &ast::CompoundList, certain: bool) -> Walk {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            let waits = matches!(separator, ast::SeparatorOperator::Sequence);
            self.pipeline(tree, &chain.first, certain && waits)?;
            for ast::AndOr::And(pipeline) | ast::AndOr::Or(pipeline) in &chain.additional {
                self.pipeline(tree, pipeline, false)?;
            }
        }
        Ok(())
    }

    fn pipeline(&mut self, tree: &Tree, pipeline: &ast::Pipeline, certain: bool) -> Walk {
        if let [command] = pipeline.seq.as_slice() {
            return self.command(tree, command, certain);
        }
        let (piped, downloads) = (self.piped_download, self.downloads);
        let directory = self.directory.clone();
        let mut stages = Vec::new();
        for command in &pipeline.seq {
            self.piped_download = piped || self.downloads > downloads;
            self.command(tree, command, false)?;
            self.directory.clone_from(&directory);
            if let Some(Step::Run(command)) = self.analysis.steps.last() {
                stages.push(commands::line(&command.words));
            }
        }
        self.piped_download = piped;
        self.analysis.pipelines.push(stages.join(" | "));
        Ok(())
    }

    fn command(&mut self, tree: &Tree, command: &ast::Command, certain: bool) -> Walk {
        match command {
            ast::Command::Simple(simple) => self.simple_command(tree, simple),
            ast::Command::Compound(compound, redirections) => {
                self.compound(tree, compound, redirections.as_ref())
            }
            ast::Command::Function(ast::FunctionDefinition { fname, body }) => {
                let directory = self.directory.clone();
                self.compound(tree, &body.0, body.1.as_ref())?;
                self.directory = directory;
                let name = self.word(tree, &fname.value).and_then(Word::bare);
                match name.filter(|name| is_name(&name.replace('-', "_"))) {
                    Some(name)
                        if !commands::is_known(name) && !super::builtins::is_builtin(name) =>
                    {
                        self.functions.extend(certain.then(|| name.to_owned()));
                    }
                    _ => self.doubt(name.unwrap_or("function"), "a function hides a command"),
                }
                Ok(())
            }
            ast::Command::ExtendedTest(..) => self.unexpected(),
        }
    }

    /// The lexer gives the grammar no tokens that should lead here.
    fn unexpected(&mut self) -> Walk {
        self.doubt("the script", SYNTAX_ERROR);
        Ok(())
    }

    fn word<'t>(&mut self, tree: &Tree<'t>, stand_in: &str) -> Option<&'t Word> {
        match tree.token(stand_in) {
            Some(Token::Word(word)) => Some(word),
            _ => {
                self.doubt("the script", SYNTAX_ERROR);
                None
            }
        }
    }

    fn simple_command(&mut self, tree: &Tree, simple: &ast::SimpleCommand) -> Walk {
        let name = simple.word_or_name.as_ref().map(|name| name.value.as_str());
        if let Some(token @ (Token::Test(_) | Token::Arithmetic(_))) =
            name.and_then(|name| tree.token(name))
        {
            return self.lone_token(token);
        }
        let mut words = Vec::from_iter(name.and_then(|name| self.word(tree, name)));
        let mut redirections = Vec::new();
        let before = simple.prefix.iter().flat_map(|prefix| &prefix.0);
        for item in before.chain(simple.suffix.iter().flat_map(|suffix| &suffix.0)) {
            match item {
                ast::CommandPrefixOrSuffixItem::Word(word) => {
                    words.extend(self.word(tree, &word.value));
                }
                ast::CommandPrefixOrSuffixItem::IoRedirect(redirect) => {
                    redirections.extend(self.redirection(tree, redirect));
                }
                _ => self.unexpected()?,
            }
        }
        self.simple(&words, &redirections)
    }

    fn compound(
        &mut self,
        tree: &Tree,
        compound: &ast::CompoundCommand,
        redirections: Option<&ast::RedirectList>,
    ) -> Walk {
        for redirect in redirections.iter().flat_map(|list| &list.0) {
            if let Some(redirection) = self.redirection(tree, redirect) {
                self.redirect(&redirection, "")?;
            }
        }
        use ast::CompoundCommand::*;
        let lists = match compound {
            Subshell(inside) => {
                return self.subshell(|walker| walker.list(tree, &inside.list, false));
            }
            BraceGroup(group) => vec![&group.list],
            WhileClause(clause) | UntilClause(clause) => vec![&clause.0, &clause.1.list],
            IfClause(clause) => {
                let elses = clause.elses.iter().flatten();
                let elses = elses.flat_map(|arm| arm.condition.iter().chain([&arm.body]));
                [&clause.condition, &clause.then].into_iter().chain(elses).collect()
            }
            ForClause(clause) => {
                self.loop_header(tree, clause)?;
                vec![&clause.body.list]
            }
            CaseClause(clause) => {
                let patterns = clause.cases.iter().flat_map(|arm| &arm.patterns);
                for word in [&clause.value].into_iter().chain(patterns) {
                    if let Some(word) = self.word(tree, &word.value) {
                        self.value(word, 0)?;
                    }
                }
                clause.cases.iter().filter_map(|arm| arm.cmd.as_ref()).collect()
            }
            Arithmetic(_) | ArithmeticForClause(_) | Coprocess(_) => return self.unexpected(),
        };
        self.nested(|walker| lists.into_iter().try_for_each(|list| walker.list(tree, list, false)))
    }

    fn loop_header(&mut self, tree: &Tree, clause: &ast::ForClauseCommand) -> Walk {
        let mut shape = if clause.values.is_some() { Shape::Number } else { Shape::Anything };
        for word in clause.values.iter().flatten() {
            if let Some(word) = self.word(tree, &word.value) {
                shape = self.arguments(word)?.iter().map(|arg| arg.shape).fold(shape, Ord::max);
            }
        }
        match tree.token(&clause.variable_name) {
            Some(Token::Word(word)) if word.bare().is_some_and(is_name) => {
                self.assign(word.bare().unwrap_or_default(), Arg::unknown(shape, false));
                Ok(())
            }
            Some(token @ Token::Arithmetic(_)) => self.lone_token(token),
            _ => self.unexpected(),
        }
    }

    fn redirection<'t>(
        &mut self,
        tree: &Tree<'t>,
        redirect: &ast::IoRedirect,
    ) -> Option<Redirection<'t>> {
        use ast::IoFileRedirectKind as Kind;
        use ast::IoFileRedirectTarget::{Duplicate, Fd, Filename};
        let (kind, word) = match redirect {
            // The `2>&1` that `|&` stands for.
            ast::IoRedirect::File(_, _, Fd(_)) => return None,
            ast::IoRedirect::File(_, Kind::Read, Filename(word)) => (Flow::Read, word),
            ast::IoRedirect::File(_, _, Filename(word)) => (Flow::Write, word),
            ast::IoRedirect::File(_, Kind::DuplicateInput, Duplicate(word)) => {
                (Flow::CopyInput, word)
            }
            ast::IoRedirect::File(_, _, Duplicate(word)) => (Flow::CopyOutput, word),
            ast::IoRedirect::OutputAndError(word, _) => (Flow::Write, word),
            ast::IoRedirect::HereString(_, word) => (Flow::Text, word),
            _ => {
                self.doubt("the script", SYNTAX_ERROR);
                return None;
            }
        };
        Some(Redirection { kind, word: self.word(tree, &word.value)? })
    }

    /// Gives the text of a here-document or here-string.
    pub fn redirect(&mut self, redirection: &Redirection, command: &str) -> Walk<Option<Arg>> {
        let &Redirection { kind, word } = redirection;
        if kind == Flow::Text {
            return self.value(word, 0).map(Some);
        }
        for target in self.arguments(word)? {
            if matches!(kind, Flow::CopyInput | Flow::CopyOutput) {
                let number = target.text.strip_suffix('-').unwrap_or(&target.text);
                if number.bytes().all(|byte| byte.is_ascii_digit()) {
                    if !matches!(target.text.as_str(), "1" | "2") {
                        self.facts.note_rewiring();
                    }
                    continue;
                }
                // `>&name` writes a file, and expands its name a second time.
                if target.known().is_none_or(|name| name.contains(['$', '`', '(', '~'])) {
                    self.doubt(&word.source, "bash expands the word after `>&` twice");
                }
            }
            let is_harmless = match target.text.as_str() {
                "/dev/null" => true,
                "/dev/stdout" | "/dev/stderr" => !self.facts.may_be_rewired(),
                _ => matches!(word.pieces[..], [Piece::Process(_)]),
            };
            if matches!(kind, Flow::Read | Flow::CopyInput) {
                self.analysis.steps.push(Step::Read(target));
            } else if !is_harmless {
                let command = clip(command);
                self.analysis.steps.push(Step::Write { command, target });
            }
        }
        Ok(None)
    }
}

/// Without expansions, escapes or assignments, every shell reads a script alike.
fn is_plain(text: &str, tokens: &[Token]) -> bool {
    let is_command = |tokens: &[Token]| match tokens {
        [.., Token::Syntax(operator), Token::Word(_)] => !operator.contains(['<', '>']),
        [.., last] => matches!(last, Token::Word(_)),
        [] => false,
    };
    let assigns = |(index, token): (usize, &Token)| {
        matches!(token, Token::Word(word)
            if word.source.starts_with('=') || word.is_assignment() && !is_command(&tokens[..index]))
    };
    !text.contains(['$', '`', '\\', '(', '{']) && !tokens.iter().enumerate().any(assigns)
}

/// The name in an assignment word, and the length of all before its value.
pub(super) fn assigned_name(word: &Word) -> Option<(&str, usize)> {
    let Some(Piece::Bare(text)) = word.pieces.first() else { return None };
    assignment(text).map(|(name, value)| (name, text.len() - value.len()))
}
