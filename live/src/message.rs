//! The lines of the protocol, which docs/protocol.md describes.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use simwatch_diagnostics::suggest;
use simwatch_rules::{Argument, Call, Routine};

use crate::{field::Field, roster::Mark};

pub(crate) const VERSION: i64 = 1;
const KINDS: [&str; 10] =
    ["hello", "wait", "answer", "did", "end", "declare", "doubt", "lost", "sync", "bye"];
const LONGEST_ID: usize = 128;

/// A line from a client.
pub(crate) enum Message<'a> {
    Blank,
    Hello {
        token: Cow<'a, str>,
        resumption: Option<Resumption>,
    },
    /// The time, the name and the values.
    Event {
        fields: Vec<Field<'a>>,
        waits: bool,
    },
    /// An event or a sample as a log has it, with nested names joined.
    Object(Vec<(String, Field<'static>)>),
    Answer {
        question: i64,
        truth: Option<bool>,
    },
    Did {
        mark: Mark,
        succeeded: bool,
    },
    End(Field<'a>),
    /// A name, and the parameters that the client takes it to have.
    Declare(String, Vec<String>),
    Doubt(String),
    Lost(u64),
    Sync,
    Bye,
}

/// What a client that can resend says of itself.
pub(crate) struct Resumption {
    pub(crate) id: String,
    /// The first position that it still has.
    pub(crate) position: u64,
    pub(crate) mark: Mark,
}

impl<'a> Message<'a> {
    /// An error never quotes the line, which may hold a token.
    pub(crate) fn parse(line: &'a [u8]) -> Result<Self, String> {
        let line = std::str::from_utf8(line).map_err(|_| "the line is not UTF-8")?;
        let line = line.trim_start_matches('\u{feff}').trim_ascii();
        let not_json = |error: serde_json::Error| {
            format!("the line is not valid: {error}").replace(" at line 1 ", " at ")
        };
        match line.bytes().next() {
            None => Ok(Self::Blank),
            Some(b'[') => Self::of_array(serde_json::from_str(line).map_err(not_json)?),
            Some(b'{') => {
                let mut fields = Vec::new();
                flatten(String::new(), &serde_json::from_str(line).map_err(not_json)?, &mut fields);
                Ok(Self::Object(fields))
            }
            Some(_) => Err("the line is not a JSON object or array".to_owned()),
        }
    }

    fn of_array(mut fields: Vec<Field<'a>>) -> Result<Self, String> {
        use Field::{Bool, Int, Null, Text};
        let kind = match fields.first() {
            Some(Text(kind)) if kind.starts_with(char::is_alphabetic) => {
                KINDS.into_iter().find(|known| known == kind).ok_or_else(|| {
                    format!("an array starts with a time or a word; {}", suggest(kind, KINDS))
                })?
            }
            _ => return Ok(Self::Event { fields, waits: false }),
        };
        fields.remove(0);
        let message = match (kind, &fields[..]) {
            ("wait", _) => Some(Self::Event { fields, waits: true }),
            ("answer", [Int(question), Null]) => {
                Some(Self::Answer { question: *question, truth: None })
            }
            ("answer", [Int(question), Bool(truth)]) => {
                Some(Self::Answer { question: *question, truth: Some(*truth) })
            }
            ("did", [Text(mark), Bool(succeeded)]) => {
                Mark::parse(mark).map(|mark| Self::Did { mark, succeeded: *succeeded })
            }
            ("end", [key @ (Text(_) | Int(_))]) => Some(Self::End(key.clone())),
            ("lost", [Int(count @ 0..)]) => Some(Self::Lost(count.unsigned_abs())),
            ("declare", [Text(name), parameters @ ..]) => {
                let names = parameters.iter().map(|it| Some(it.as_value()?.to_string()));
                names.collect::<Option<_>>().map(|names| Self::Declare(name.to_string(), names))
            }
            ("doubt", [Text(why)]) => Some(Self::Doubt(why.to_string())),
            ("sync", []) => Some(Self::Sync),
            ("bye", []) => Some(Self::Bye),
            ("hello", [Int(VERSION), Text(token)]) => {
                Some(Self::Hello { token: token.clone(), resumption: None })
            }
            ("hello", [Int(VERSION), Text(token), Text(id), Int(position @ 0..), Text(mark)]) => {
                Mark::parse(mark).filter(|_| id.len() <= LONGEST_ID).map(|mark| {
                    let (id, position) = (id.to_string(), position.unsigned_abs());
                    let resumption = Some(Resumption { id, position, mark });
                    Self::Hello { token: token.clone(), resumption }
                })
            }
            ("hello", [Int(other), ..]) if *other != VERSION => {
                return Err(format!(
                    "the client speaks version {other} of the protocol, and the monitor {VERSION}"
                ));
            }
            _ => None,
        };
        message.ok_or_else(|| format!("`{kind}` has the wrong fields"))
    }
}

fn flatten(name: String, value: &Json, fields: &mut Vec<(String, Field<'static>)>) {
    match value {
        Json::Object(members) => {
            let dot = if name.is_empty() { "" } else { "." };
            members.iter().for_each(|(key, v)| flatten(format!("{name}{dot}{key}"), v, fields));
        }
        Json::Array(items) => {
            items.iter().zip(0..).for_each(|(v, at)| flatten(format!("{name}[{at}]"), v, fields));
        }
        scalar => match Field::deserialize(scalar) {
            Ok(Field::Text(text)) => fields.push((name, Field::Text(text.into_owned().into()))),
            Ok(Field::Bool(truth)) => fields.push((name, Field::Bool(truth))),
            Ok(Field::Int(number)) => fields.push((name, Field::Int(number))),
            Ok(Field::Float(number)) => fields.push((name, Field::Float(number))),
            Ok(Field::Null) | Err(_) => {}
        },
    }
}

/// The name and the arguments of a question or an action, as the end of a line.
pub(crate) fn call_fields(routines: &[Routine], call: &Call) -> String {
    let fields = call.arguments.iter().map(|argument| match argument {
        Argument::Int(number) => json!(number),
        Argument::Float(number) if number.is_finite() => json!(number),
        Argument::Float(number) => json!(number.to_string().to_lowercase()),
        Argument::Bool(truth) => json!(truth),
        Argument::Text(text) => json!(text),
    });
    fields.fold(json!(routines[call.number].name).to_string(), |line, f| format!("{line},{f}"))
}

pub(crate) fn error(text: &str) -> String {
    format!("{}\n", json!(["error", text]))
}
