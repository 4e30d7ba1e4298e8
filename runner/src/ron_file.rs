//! Reads RON a piece at a time, so that any error, also one found later, can point at its line.

use std::{
    cell::RefCell,
    fmt,
    path::{Path, PathBuf},
};

use ron::{Error, error::SpannedError, extensions::Extensions, ser::PrettyConfig, value::RawValue};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, Visitor},
};
use simwatch_diagnostics::{Diagnostic, Source, suggest};

fn options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME)
}

/// A value as one line of RON, in the dialect that scenarios use.
pub fn to_ron(value: &impl Serialize) -> String {
    let one_line =
        PrettyConfig::new().compact_structs(true).compact_arrays(true).compact_maps(true);
    options().to_string_pretty(value, one_line).expect("scenario values are plain data")
}

/// A value in a RON file that has not been given a type yet.
#[derive(Clone, Copy)]
pub struct Ron<'a> {
    source: &'a Source,
    text: &'a str,
}

impl<'a> Ron<'a> {
    /// A whole file.
    pub fn new(source: &'a Source) -> Self {
        Self { source, text: source.text() }
    }

    /// A part of this value that was parsed as raw.
    pub fn part(&self, raw: &'a RawValue) -> Self {
        Self { source: self.source, text: raw.trim().get_ron() }
    }

    /// The value as it was written.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// Gives the value a type.
    pub fn parse<T: Deserialize<'a>>(&self) -> Result<T, Diagnostic> {
        options().from_str(self.text).map_err(|error| self.explain(error))
    }

    /// The elements of a list.
    pub fn elements(&self) -> Result<Vec<Self>, Diagnostic> {
        Ok(self.parse::<Vec<&RawValue>>()?.into_iter().map(|raw| self.part(raw)).collect())
    }

    /// The keys and values of a map, in the file's order.
    pub fn entries(&self) -> Result<Vec<(Self, Self)>, Diagnostic> {
        let Entries(entries) = self.parse::<Entries<&RawValue, false>>()?;
        Ok(entries.into_iter().map(|(key, value)| (self.part(key), self.part(value))).collect())
    }

    /// Points an error at this value.
    pub fn blame(&self, error: Diagnostic) -> Diagnostic {
        error.at_text(self.source, self.text)
    }

    /// An error at this value. Lines after the first are hints.
    pub fn error(&self, text: &str) -> Diagnostic {
        self.blame(Diagnostic::with_hints(text))
    }

    fn explain(&self, SpannedError { code, span }: SpannedError) -> Diagnostic {
        let error = match &code {
            Error::NoSuchStructField { expected, found, .. } => {
                Diagnostic::new(format!("unknown field `{found}`")).hint(suggest(found, *expected))
            }
            Error::NoSuchEnumVariant { expected, found, .. } => {
                Diagnostic::new(format!("unknown name `{found}`")).hint(suggest(found, *expected))
            }
            Error::MissingStructField { field, .. } => {
                Diagnostic::new(format!("the field `{field}` is missing"))
                    .hint(format!("add `{field}: ...`"))
            }
            Error::Message(text) => Diagnostic::with_hints(text),
            Error::ExceededRecursionLimit => Diagnostic::new("this is nested too deeply")
                .hint("no scenario needs more than ten levels"),
            other => {
                let text = other.to_string();
                let (first, rest) = text.split_at(text.ceil_char_boundary(1));
                Diagnostic::new(first.to_lowercase() + rest).hint(
                    "RON has `(field: value, ...)`, `[lists]`, `{\"maps\": ...}` and quoted text; \
                     a time is text with a unit, as in \"5s\"",
                )
            }
        };
        let offset = |position: ron::error::Position| {
            let line: usize =
                self.text.split_inclusive('\n').take(position.line - 1).map(str::len).sum();
            line + self.text[line..]
                .chars()
                .take(position.col - 1)
                .map(char::len_utf8)
                .sum::<usize>()
        };
        let (start, end) = (offset(span.start), offset(span.end));
        error.at_text(self.source, &self.text[start.min(end)..end])
    }
}

/// The top-level fields of a scenario file.
pub struct Fields<'a> {
    file: Ron<'a>,
    folder: &'a Path,
    fields: Vec<(String, Ron<'a>)>,
    pub(crate) files: RefCell<Vec<PathBuf>>,
}

impl<'a> Fields<'a> {
    pub(crate) fn new(source: &'a Source, folder: &'a Path) -> Result<Self, Diagnostic> {
        let file = Ron::new(source);
        let Entries(entries) = file.parse::<Entries<FieldName, true>>()?;
        let fields = entries.into_iter().map(|(name, value)| (name.0, file.part(value))).collect();
        Ok(Self { file, folder, fields, files: RefCell::default() })
    }

    /// Refuses a field that is not one of `known`, or is given twice.
    pub(crate) fn allow_only(&self, known: &[&str]) -> Result<(), Diagnostic> {
        for (index, (name, value)) in self.fields.iter().enumerate() {
            let error = if !known.contains(&name.as_str()) {
                Diagnostic::new(format!("unknown field `{name}`")).hint(suggest(name, known))
            } else if self.fields[..index].iter().any(|earlier| earlier.0 == *name) {
                Diagnostic::new(format!("the field `{name}` is given twice")).hint("keep one")
            } else {
                continue;
            };
            let source = self.file.source;
            let start = source.text()[..source.span_of(value.text).start].rfind(name).unwrap_or(0);
            return Err(error.at(source, start..start + name.len()));
        }
        Ok(())
    }

    /// A field, if it is there.
    pub fn get(&self, name: &str) -> Option<Ron<'a>> {
        self.fields.iter().find(|field| field.0 == name).map(|field| field.1)
    }

    /// A field's value, or `default` if it is not there.
    pub fn parse_or<T: Deserialize<'a>>(&self, name: &str, default: T) -> Result<T, Diagnostic> {
        self.get(name).map_or(Ok(default), |value| value.parse())
    }

    /// The entries of a field that maps names to values. A name may be given only once.
    pub(crate) fn named_entries(&self, name: &str) -> Result<Vec<(Ron<'a>, Ron<'a>)>, Diagnostic> {
        let entries = self.get(name).map_or(Ok(Vec::new()), |map| map.entries())?;
        let mut seen = std::collections::BTreeSet::new();
        match entries.iter().find(|entry| !seen.insert(entry.0.text)) {
            Some((key, _)) => Err(key.error(&format!("{} is given twice\nkeep one", key.text))),
            None => Ok(entries),
        }
    }

    /// An error at a field, or at the file if it lacks that field. Lines after the first are hints.
    pub fn error(&self, name: &str, text: &str) -> Diagnostic {
        self.get(name).unwrap_or(self.file).error(text)
    }

    /// A path that the scenario names, which is relative to the scenario's folder.
    pub fn path(&self, named: &str) -> PathBuf {
        self.files.borrow_mut().push(self.folder.join(named));
        self.folder.join(named)
    }
}

#[derive(Deserialize)]
#[serde(field_identifier)]
enum Identifier {
    Any(String),
}

struct FieldName(String);

impl<'de> Deserialize<'de> for FieldName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Identifier::deserialize(deserializer).map(|Identifier::Any(name)| Self(name))
    }
}

/// A struct's or a map's entries, with repeats kept.
struct Entries<'a, K, const IS_STRUCT: bool>(Vec<(K, &'a RawValue)>);

impl<'a, K: Deserialize<'a>, const IS_STRUCT: bool> Deserialize<'a> for Entries<'a, K, IS_STRUCT> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        match IS_STRUCT {
            true => deserializer.deserialize_struct("Scenario", &[], Self(Vec::new())),
            false => deserializer.deserialize_map(Self(Vec::new())),
        }
    }
}

impl<'a, K: Deserialize<'a>, const IS_STRUCT: bool> Visitor<'a> for Entries<'a, K, IS_STRUCT> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("names and values")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
