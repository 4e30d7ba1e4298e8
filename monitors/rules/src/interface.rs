//! What a script says about the watched system: its events, and the code that runs there.

use std::{fmt, ops::Range, str::FromStr};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::signals::SignalType;

/// The type of a parameter or a state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// A 64-bit signed integer.
    Int,
    /// A 64-bit float.
    Float,
    /// True or false.
    Bool,
    /// Text. A whole number is the same as its digits.
    Text,
    /// An object of that class. The monitor knows only its identifier, which is like a text.
    Object(String),
}

impl Type {
    pub(crate) fn signal_type(&self) -> SignalType {
        match self {
            Self::Int => SignalType::Int,
            Self::Float => SignalType::Float,
            Self::Bool => SignalType::Bool,
            Self::Text | Self::Object(_) => SignalType::Text,
        }
    }
}

impl From<SignalType> for Type {
    fn from(of: SignalType) -> Self {
        match of {
            SignalType::Int => Self::Int,
            SignalType::Float => Self::Float,
            SignalType::Bool => Self::Bool,
            SignalType::Text => Self::Text,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(class) => f.pad(class),
            plain => plain.signal_type().fmt(f),
        }
    }
}

/// A named, typed value of an event or a [`Routine`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type.
    pub of: Type,
}

/// A kind of event that the system sends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventType {
    /// Its name.
    pub name: String,
    /// Its values, in order.
    pub parameters: Vec<Parameter>,
    /// Whether it may need a system-side condition.
    pub asks: bool,
    /// Whether it may cause a system-side action at once, directly or through other rules.
    pub acts: bool,
    /// Where in a program it happens.
    pub points: Vec<ProgramPoint>,
}

/// A system-side condition or action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routine {
    /// Its name.
    pub name: String,
    /// Its arguments, in order.
    pub parameters: Vec<Parameter>,
    /// Its body in each language that the script gives.
    pub code: Vec<Code>,
}

/// Text in the system's language, which the monitor does not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    /// The language, if the script names it.
    pub language: Option<Language>,
    /// What stands between the braces.
    pub text: String,
}

/// A language for which hooks can be generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the languages")]
pub enum Language {
    Python,
    Java,
    Perl,
}

impl Language {
    /// Every language.
    pub const ALL: [Self; 3] = [Self::Python, Self::Java, Self::Perl];

    /// As scripts and the command line spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::Java => "java",
            Self::Perl => "perl",
        }
    }
}

impl FromStr for Language {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(text)).ok_or_else(
            || {
                Diagnostic::new(format!("there is no language `{text}`"))
                    .hint(suggest(text, Self::ALL.map(Self::name)))
            },
        )
    }
}

/// The execution of a method or function, at which an event happens.
///
/// All its names are made of letters, digits and `_`, and a class's also of dots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProgramPoint {
    /// The language, if the script names it.
    pub language: Option<Language>,
    /// The class, module or package, unless any will do.
    pub class: Option<String>,
    /// The name of the object whose method it is.
    pub target: Option<String>,
    /// The method or function. A constructor is `new`.
    pub method: String,
    /// The names of its first arguments, where they have one.
    pub arguments: Vec<Option<String>>,
    /// Whether further arguments may follow.
    pub has_more_arguments: bool,
    /// When in the execution.
    pub moment: Moment,
    /// The name of what is returned or thrown.
    pub result: Option<String>,
    /// The types that the script gives those names.
    pub types: Vec<Parameter>,
    /// Where each of the event's parameters comes from.
    pub values: Vec<Access>,
    /// Its bytes in the script.
    pub span: Range<usize>,
}

/// See [`ProgramPoint::moment`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Before the body runs.
    Entry,
    /// Once it has returned.
    Return,
    /// Once it has thrown an exception.
    Throw,
}

/// A value at a [`ProgramPoint`], such as `account.owner.name()`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The target, an argument or the result.
    pub name: String,
    /// Each field or method in turn, and whether it is called.
    pub members: Vec<(String, bool)>,
}
