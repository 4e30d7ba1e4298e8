use std::ops::Range;

use simwatch_diagnostics::{Diagnostic, Source};

use crate::MAX_TOKENS;

/// Longer ones first, so that `<=` is never read as `<`.
const SYMBOLS: [&str; 36] = [
    "<->", "<=>", "!==", "->", "=>", "<=", ">=", "==", "!=", "&&", "||", "**", ":=", "(", ")", "[",
    "]", "{", "}", ",", ";", ":", ".", "+", "-", "*", "/", "%", "^", "<", ">", "=", "!", "&", "|",
    "@",
];

/// Signs that come with text pasted from a paper, and what to write for them.
const LOOKALIKES: [(char, &str); 12] = [
    ('≤', "<="),
    ('≥', ">="),
    ('≠', "!="),
    ('∧', "&"),
    ('∨', "|"),
    ('¬', "!"),
    ('~', "!"),
    ('→', "->"),
    ('−', "-"),
    ('×', "*"),
    ('“', "\""),
    ('”', "\""),
];

/// What sort of thing a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword. It may have dots, as `door_motor.front.command` has.
    Word,
    /// A name in backquotes, which is never a keyword.
    Quoted,
    /// A number with no sign and no unit.
    Number,
    /// Text in single or double quotes.
    Text,
    /// An operator or punctuation.
    Symbol,
    /// The end of the source.
    End,
}

/// The smallest piece of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'s> {
    /// Its sort.
    pub kind: TokenKind,
    /// Its text, quotes included.
    pub text: &'s str,
    /// The byte at which it starts.
    pub start: usize,
    /// Whether it is the first of its line.
    pub starts_line: bool,
}

impl<'s> Token<'s> {
    /// Its bytes in the source.
    pub fn span(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// Its text with no quotes.
    pub fn content(self) -> &'s str {
        match self.kind {
            TokenKind::Quoted | TokenKind::Text => &self.text[1..self.text.len() - 1],
            _ => self.text,
        }
    }

    /// Whether `next` follows with no space between.
    pub fn touches(self, next: Self) -> bool {
        self.span().end == next.start
    }
}

/// The sort of the next piece of a source, or `None` for a comment, and its length in bytes.
pub type Piece = (Option<TokenKind>, usize);

/// The tokens of `source`, the last of which is its end. Comments are `#`, `//` and `/* */`.
pub(crate) fn tokenize(
    source: &Source,
    mut own: impl FnMut(&[Token<'_>], &str) -> Result<Option<Piece>, Diagnostic>,
) -> Result<Vec<Token<'_>>, Diagnostic> {
    let (mut tokens, mut rest, mut starts_line) = (Vec::<Token>::new(), source.text(), true);
    while let Some(first) = rest.chars().next() {
        let start = source.text().len() - rest.len();
        let error = |message: String| Diagnostic::new(message).at(source, start..start + 4);
        let line = || &rest[..rest.find('\n').unwrap_or(rest.len())];
        let (kind, length) = if first.is_whitespace() || first == '\u{feff}' {
            (None, first.len_utf8())
        } else if let Some(piece) = own(&tokens, rest)? {
            piece
        } else if first == '#' || rest.starts_with("//") {
            (None, line().len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let unclosed = || error("this comment never ends".into()).hint("close it with `*/`");
            (None, comment.find("*/").ok_or_else(unclosed)? + 4)
        } else if matches!(first, '`' | '"' | '\'') {
            let close =
                rest[1..].find([first, '\n']).filter(|at| rest[1 + at..].starts_with(first));
            let unclosed = || {
                error("this quote is not closed".into())
                    .hint(format!("end it with {first} on the same line"))
            };
            let kind = if first == '`' { TokenKind::Quoted } else { TokenKind::Text };
            (Some(kind), close.ok_or_else(unclosed)? + 2)
        } else if first.is_alphabetic() || first == '_' {
            (Some(TokenKind::Word), word_length(rest))
        } else if let length @ 1.. = number_length(rest) {
            (Some(TokenKind::Number), length)
        } else if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            (Some(TokenKind::Symbol), symbol.len())
        } else {
            let remedy = match LOOKALIKES.iter().find(|(sign, _)| *sign == first) {
                Some((_, plain)) => format!("write `{plain}`"),
                None => "remove it, or put the name that holds it in backquotes".to_owned(),
            };
            return Err(Diagnostic::new(format!("`{}` has no meaning here", first.escape_debug()))
                .at(source, start..start + first.len_utf8())
                .hint(remedy));
        };
        let (text, after) = rest.split_at(length);
        if let Some(kind) = kind {
            if tokens.len() == MAX_TOKENS {
                return Err(error(format!("the text has over {MAX_TOKENS} words and signs"))
                    .hint("split it into several files"));
            }
            tokens.push(Token { kind, text, start, starts_line });
        }
        starts_line = kind.is_none() && (starts_line || text.contains('\n'));
        rest = after;
    }
    // An error at the end points just past the last token, not at a blank line below it.
    let start = tokens.last().map_or(0, |last| last.span().end);
    tokens.push(Token { kind: TokenKind::End, text: "", start, starts_line: true });
    Ok(tokens)
}

fn word_length(text: &str) -> usize {
    let part =
        |text: &str| text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    let mut length = part(text);
    while let Some(field) = text[length..].strip_prefix('.') {
        // In `x.hold()` the last part is a method, and no part of the name.
        if part(field) == 0 || field[part(field)..].starts_with('(') {
            break;
        }
        length += 1 + part(field);
    }
    length
}

/// Zero if `text` does not start with a number.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    if let [b'0', b'x' | b'X', rest @ ..] = bytes
        && let count @ 1..=15 = rest.iter().take_while(|b| b.is_ascii_hexdigit()).count()
    {
        return 2 + count;
    }
    let digits = |from: usize| bytes[from..].iter().take_while(|b| b.is_ascii_digit()).count();
    let mut length = digits(0);
    if bytes.get(length) == Some(&b'.') && length + digits(length + 1) > 0 {
        length += 1 + digits(length + 1);
    }
    if length > 0 && matches!(bytes.get(length), Some(b'e' | b'E')) {
        let exponent = length + 1 + usize::from(matches!(bytes.get(length + 1), Some(b'+' | b'-')));
        if digits(exponent) > 0 {
            length = exponent + digits(exponent);
        }
    }
    length
}
