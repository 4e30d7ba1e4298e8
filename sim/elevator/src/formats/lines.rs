//! What all the formats share: one record a line, `;` comments, `#INCLUDE`, and times.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    rc::Rc,
};

use simwatch_diagnostics::{Diagnostic, Source, suggest};
use simwatch_payloads::{Field, FieldKind, Time};

const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_INCLUDES: usize = 10_000;
const MAX_RECORDS: usize = 1_000_000;

/// A word of a record, and where it stands.
#[derive(Clone)]
pub(super) struct Token {
    source: Rc<Source>,
    span: Range<usize>,
    line: usize,
}

impl Token {
    pub(super) fn text(&self) -> &str {
        &self.source.text()[self.span.clone()]
    }

    pub(super) fn is(&self, keyword: &str) -> bool {
        self.text().eq_ignore_ascii_case(keyword)
    }

    /// As in `door.mf:12`.
    pub(super) fn place(&self) -> String {
        format!("{}:{}", self.source.name(), self.line)
    }

    /// Points an error at this token.
    pub(super) fn blame(&self, error: Diagnostic) -> Diagnostic {
        error.at(&self.source, self.span.clone())
    }

    pub(super) fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        self.blame(Diagnostic::new(message))
    }

    /// Reads a value of a payload's field, such as a hallway; `what` names it in the error.
    pub(super) fn bits(&self, kind: FieldKind, what: &str) -> Result<u64, Diagnostic> {
        kind.parse(self.text()).ok_or_else(|| {
            self.error(format!("`{}` is not a {what}", self.text())).hint(match kind {
                FieldKind::Enum(names) => {
                    suggest(self.text(), names.iter().map(|n| n.to_uppercase()))
                }
                FieldKind::Bool => "write `true` or `false`".to_owned(),
                FieldKind::Int => "write a whole number".to_owned(),
                FieldKind::Float => "write a number".to_owned(),
                FieldKind::Time => "write a number and a unit, as in `1.5s`".to_owned(),
            })
        })
    }

    pub(super) fn field<F: Field>(&self, what: &str) -> Result<F, Diagnostic> {
        let bits = self.bits(F::KIND, what)?;
        let value = F::from_bits(bits);
        if value.to_bits() != bits {
            return Err(self
                .error(format!("there is no {what} {}", self.text()))
                .hint("it is out of range"));
        }
        Ok(value)
    }

    /// Reads a time. With a leading `+` it counts from `latest`, the largest so far, which is updated.
    pub(super) fn time(&self, latest: &mut Time) -> Result<Time, Diagnostic> {
        let (text, origin) =
            self.text().strip_prefix('+').map_or((self.text(), Time::ZERO), |rest| (rest, *latest));
        let time = origin + text.parse().map_err(|error| self.blame(error))?;
        *latest = time.max(*latest);
        Ok(time)
    }
}

/// The tokens' texts, with a space between each two.
pub(super) fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(Token::text).collect::<Vec<_>>().join(" ")
}

/// Calls `record` with the tokens of each line that has any, following includes.
pub(super) fn read_records(
    path: &Path,
    record: &mut dyn FnMut(&[Token]) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    Reader { record, open: Vec::new(), includes: 0, records: 0 }.read(path, Source::read(path)?)
}

struct Reader<'a> {
    record: &'a mut dyn FnMut(&[Token]) -> Result<(), Diagnostic>,
    /// The chain of includes that led here: each file's identity, and its name.
    open: Vec<(PathBuf, String)>,
    includes: usize,
    records: usize,
}

impl Reader<'_> {
    fn read(&mut self, path: &Path, source: Source) -> Result<(), Diagnostic> {
        self.open.push((identity(path), source.name().to_owned()));
        let source = Rc::new(source);
        let lines = (1..).zip(source.text().lines());
        for (number, line) in
            lines.flat_map(|(number, line)| line.split('\r').map(move |part| (number, part)))
        {
            let line = line.split(';').next().unwrap_or_default();
            let token =
                |word| Token { source: source.clone(), span: source.span_of(word), line: number };
            let tokens: Vec<Token> = words(line).map(token).collect();
            let Some(first) = tokens.first() else { continue };
            self.records += 1;
            if self.records > MAX_RECORDS {
                return Err(first
                    .error(format!("there are over {MAX_RECORDS} lines"))
                    .hint("split the test"));
            }
            if first.is("#include") {
                let name =
                    line[line.find('#').unwrap_or(0) + "#include".len()..].trim().trim_matches('"');
                self.include(
                    path,
                    &if name.is_empty() { first.clone() } else { token(name) },
                    name,
                )?;
            } else {
                (self.record)(&tokens)?;
            }
        }
        self.open.pop();
        Ok(())
    }

    fn include(&mut self, from: &Path, place: &Token, name: &str) -> Result<(), Diagnostic> {
        if name.is_empty() {
            return Err(place.error("this include names no file").hint("write `#INCLUDE name`"));
        }
        // The original looks in the working directory alone, so its users' files may rely on that.
        let beside = from.with_file_name(name);
        let exists = |path: &Path| simwatch_diagnostics::locate(path).exists();
        let path = if !exists(&beside) && exists(name.as_ref()) { name.into() } else { beside };
        if let Some(start) = self.open.iter().position(|(open, _)| *open == identity(&path)) {
            let chain: Vec<&str> =
                self.open[start..].iter().map(|(_, name)| name.as_str()).collect();
            let message = format!("include cycle: {} -> {}", chain.join(" -> "), chain[0]);
            return Err(place.error(message).hint("remove one of these includes"));
        }
        self.includes += 1;
        if self.open.len() > MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES {
            let limits =
                format!("the limits are {MAX_INCLUDE_DEPTH} deep and {MAX_INCLUDES} in all");
            return Err(place.error("there are too many includes").hint(limits));
        }
        self.read(&path, Source::read(&path).map_err(|error| place.blame(error))?)
    }
}

fn identity(path: &Path) -> PathBuf {
    simwatch_diagnostics::locate(path).canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Splits at white space, and at the commas and quotes of a spreadsheet's export. A comma between
/// digits may be a decimal one, so it stays, for the error to show.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_digit = move |at: usize| line.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let gaps = line.char_indices().filter(move |&(at, c)| {
        c.is_whitespace()
            || c == '"'
            || (c == ',' && !(is_digit(at.wrapping_sub(1)) && is_digit(at + 1)))
    });
    let mut start = 0;
    let words = gaps
        .chain([(line.len(), ' ')])
        .map(move |(at, gap)| &line[std::mem::replace(&mut start, at + gap.len_utf8())..at]);
    words.filter(|word| !word.is_empty())
}
