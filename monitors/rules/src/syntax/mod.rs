//! Reads a script into a [`Tree`], in which names are not yet resolved.

mod automata;
mod blocks;
mod events;
mod expressions;
mod pieces;
mod rules;

use std::{collections::BTreeMap, ops::Range};

use simwatch_diagnostics::{Diagnostic, Source, suggest};
use simwatch_expr::{Ast, ExprId, Parser, Token, TokenKind};
use simwatch_payloads::Time;
use xxhash_rust::xxh3::Xxh3;

use crate::{Code, Parameter, ProgramPoint, Result, Type};

/// How deep keys may nest.
pub(crate) const MAX_KEYS: usize = 8;
/// How deep statements, and uses of named conditions, actions and events, may nest.
pub(crate) const MAX_NESTING: usize = 64;
/// How many rules, transitions, events and blocks a script may have in all.
const MAX_ITEMS: usize = 20_000;

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub(crate) text: String,
    pub(crate) span: Range<usize>,
}

impl From<Token<'_>> for Name {
    fn from(token: Token<'_>) -> Self {
        Self { text: token.content().to_owned(), span: token.span() }
    }
}

/// `name`, `name(arguments)` or `target.name(arguments)`.
#[derive(Clone, Debug)]
pub(crate) struct Invocation {
    pub(crate) target: Option<Name>,
    pub(crate) name: Name,
    pub(crate) arguments: Vec<ExprId>,
}

#[derive(Default)]
pub(crate) struct Tree {
    /// The whole script is the first, and outer blocks come before inner ones.
    pub(crate) blocks: Vec<Block>,
    pub(crate) events: Vec<Event>,
    /// In the order of the file.
    pub(crate) rules: Vec<Rule>,
    pub(crate) automata: Vec<Automaton>,
    pub(crate) imports: Vec<Code>,
    /// What the receivers of a channel say that it carries.
    pub(crate) payloads: BTreeMap<String, Vec<Parameter>>,
}

/// The script, or a `foreach` with one key.
#[derive(Default)]
pub(crate) struct Block {
    pub(crate) parent: usize,
    pub(crate) key: Option<Parameter>,
    /// Whether it stands for a key other than the last in `foreach (A a, B b)`.
    pub(crate) is_implicit: bool,
    pub(crate) from: Vec<Pattern>,
    pub(crate) until: Vec<Pattern>,
    pub(crate) states: Vec<(Name, State)>,
    pub(crate) conditions: BTreeMap<String, Body<ExprId>>,
    pub(crate) actions: BTreeMap<String, Body<Vec<Statement>>>,
}

pub(crate) enum State {
    Variable(Type, Option<ExprId>),
    Clock { starts: bool },
    Channel(Option<Vec<Parameter>>),
}

pub(crate) enum Body<T> {
    Monitor(T),
    System(Routine),
}

pub(crate) struct Routine {
    pub(crate) name: Name,
    /// Without a list, they are the names that its code mentions.
    pub(crate) parameters: Option<Vec<Parameter>>,
    pub(crate) code: Vec<Code>,
}

pub(crate) struct Event {
    pub(crate) name: Name,
    pub(crate) parameters: Vec<Parameter>,
    /// Further names for parameters.
    pub(crate) aliases: Vec<(String, String)>,
    pub(crate) filter: Option<ExprId>,
    /// The events that it is another name for. If there are none, it comes from the system.
    pub(crate) members: Vec<Pattern>,
    pub(crate) points: Vec<ProgramPoint>,
    pub(crate) watches: Vec<Watch>,
}

/// Binds an event to signals.
#[derive(Clone)]
pub(crate) struct Watch {
    /// Whether any change of `subject` counts, and not only its becoming true.
    pub(crate) is_change: bool,
    pub(crate) subject: ExprId,
    /// For each parameter.
    pub(crate) values: Vec<ExprId>,
}

/// The event of a rule.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub(crate) name: Name,
    /// For a clock: after how long, and whether again and again.
    pub(crate) alarm: Option<(Time, bool)>,
    /// Whether it is written `channel.receive(..)`.
    pub(crate) receives: bool,
    /// A name is `None` for `_`.
    pub(crate) arguments: Vec<(Option<Type>, Option<Name>)>,
}

pub(crate) struct Rule {
    pub(crate) name: String,
    pub(crate) span: Range<usize>,
    pub(crate) block: usize,
    pub(crate) patterns: Vec<Pattern>,
    pub(crate) condition: Option<ExprId>,
    pub(crate) action: Vec<Statement>,
    pub(crate) transition: Option<Transition>,
}

#[derive(Clone, Copy)]
pub(crate) struct Transition {
    pub(crate) automaton: usize,
    /// `None` enters the starting state.
    pub(crate) from: Option<usize>,
    pub(crate) to: usize,
}

pub(crate) struct Automaton {
    pub(crate) name: Name,
    pub(crate) block: usize,
    pub(crate) states: Vec<(Name, Role, Vec<Statement>)>,
    pub(crate) start: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Accepting,
    Bad,
    Normal,
    Starting,
}

pub(crate) enum Statement {
    Assign(Name, ExprId),
    Invoke(Invocation),
    Say { is_warning: bool, parts: Vec<ExprId> },
    If(ExprId, Vec<Statement>, Vec<Statement>),
}

/// The tree, its expressions, and a digest of the words and signs.
pub(crate) fn parse(source: &Source) -> Result<(Tree, Ast<Invocation>, u128)> {
    let parser = Parser::with_pieces(source, pieces::recognizer(source))?;
    let mut digest = Xxh3::new();
    for token in (0..).map(|at| parser.peek(at)).take_while(|token| token.kind != TokenKind::End) {
        let words = match pieces::is_code(token) {
            true => token.content().split_whitespace().collect(),
            false => vec![token.text],
        };
        words.iter().flat_map(|word| [word.as_bytes(), b"\n"]).for_each(|it| digest.update(it));
    }
    let tree = Tree { blocks: vec![Block::default()], ..Tree::default() };
    let mut reader = Reader { parser, tree, nesting: 0 };
    while reader.parser.peek(0).kind != TokenKind::End {
        reader.nested(|reader| reader.item(0))?;
    }
    Ok((reader.tree, reader.parser.into_ast(), digest.digest128()))
}

struct Reader<'s> {
    parser: Parser<'s, Invocation>,
    tree: Tree,
    nesting: usize,
}

impl Reader<'_> {
    fn error(&self, span: &Range<usize>, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(message).at(self.parser.source(), span.clone())
    }

    fn twice(&self, name: &Name) -> Diagnostic {
        self.error(&name.span, format!("`{}` is declared twice", name.text))
            .hint("give one of them another name")
    }

    /// Whether the next token is `keyword`, in any case.
    fn is_at(&self, keyword: &str) -> bool {
        self.parser.peek(0).text.eq_ignore_ascii_case(keyword)
    }

    fn accept(&mut self, keyword: &str) -> bool {
        self.is_at(keyword).then(|| self.parser.take()).is_some()
    }

    /// Takes `keyword` if a brace follows it.
    fn accept_heading(&mut self, keyword: &str) -> bool {
        self.parser.peek(1).text == "{" && self.accept(keyword)
    }

    fn is_name(&self, ahead: usize) -> bool {
        matches!(self.parser.peek(ahead).kind, TokenKind::Word | TokenKind::Quoted)
    }

    fn name(&mut self, what: &str) -> Result<Name> {
        if !self.is_name(0) {
            return Err(self.parser.expected(what, "a name starts with a letter or `_`"));
        }
        Ok(self.parser.take().into())
    }

    /// Reads `{`, then entries up to `}`. Commas and semicolons may stand between them.
    fn braced(&mut self, mut entry: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let opening = self.parser.peek(0).span();
        self.parser.expect("{", "a block stands in braces")?;
        while !self.accept("}") {
            if self.parser.peek(0).kind == TokenKind::End {
                let error = self.error(&opening, "this brace is never closed");
                return Err(error.hint("add `}` where the block ends"));
            } else if !self.accept(";") && !self.accept(",") {
                self.nested(&mut entry)?;
            }
        }
        Ok(())
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            let message = format!("this nests over {MAX_NESTING} levels deep");
            return Err(self.error(&self.parser.peek(0).span(), message).hint("split it up"));
        } else if self.tree.rules.len() + self.tree.events.len() + self.tree.blocks.len()
            > MAX_ITEMS
        {
            let message = format!("the script has over {MAX_ITEMS} rules, events and blocks");
            return Err(self.error(&self.parser.peek(0).span(), message).hint("split it up"));
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// Reads `(`, then entries with commas between, then `)`.
    fn listed<T>(&mut self, mut entry: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parser.expect("(", "a list stands in parentheses")?;
        let mut entries = Vec::new();
        while !self.accept(")") {
            if !entries.is_empty() {
                self.parser
                    .expect(",", "separate them with commas, and close the list with `)`")?;
            }
            entries.push(entry(self)?);
        }
        Ok(entries)
    }

    fn parameters(&mut self) -> Result<Vec<Parameter>> {
        let mut seen = std::collections::BTreeSet::new();
        self.listed(|reader| {
            let (of, name) = reader.typed()?;
            if !seen.insert(name.text.clone()) {
                return Err(reader.twice(&name));
            }
            Ok(Parameter { name: name.text, of })
        })
    }

    fn typed(&mut self) -> Result<(Type, Name)> {
        if !self.is_name(0) || !self.is_name(1) {
            let remedy = "write the type first, as in `int count`, `text name` or `User u`";
            return Err(self.parser.expected("a type and a name", remedy));
        }
        let written = self.parser.take();
        Ok((self.type_named(&written.into())?, self.parser.take().into()))
    }

    fn type_named(&self, name: &Name) -> Result<Type> {
        let is_class = |text: &str| {
            text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
                && text.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_uppercase))
        };
        Ok(match name.text.to_lowercase().as_str() {
            "int" | "integer" | "long" => Type::Int,
            "float" | "double" => Type::Float,
            "bool" | "boolean" => Type::Bool,
            "text" | "string" | "str" => Type::Text,
            _ if is_class(&name.text) => Type::Object(name.text.clone()),
            _ => {
                return Err(self
                    .error(&name.span, format!("there is no type `{}`", name.text))
                    .hint(suggest(&name.text, ["int", "float", "bool", "text"]))
                    .hint("the name of a class starts with a capital"));
            }
        })
    }

    fn span_from(&self, first: Token<'_>) -> Range<usize> {
        first.start..self.parser.previous().span().end
    }
}
