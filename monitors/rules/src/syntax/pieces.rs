//! The signs, comments and blocks of foreign code that scripts add to the words of expressions.

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_expr::{Piece, Token, TokenKind};

use crate::Result;

const SIGNS: [&str; 8] = ["\\", "++", "--", "+=", "-=", "*=", "..", "→"];

/// Whether `token` is system-side code in its braces.
pub(super) fn is_code(token: Token<'_>) -> bool {
    token.kind == TokenKind::Text && token.text.starts_with('{')
}

pub(super) fn recognizer(
    source: &Source,
) -> impl FnMut(&[Token<'_>], &str) -> Result<Option<Piece>> {
    let mut is_system_side = false;
    move |tokens, rest| {
        let follows = |back: usize, keyword: &str| {
            tokens.iter().nth_back(back).is_some_and(|it| it.text.eq_ignore_ascii_case(keyword))
        };
        if rest.starts_with('{') {
            if is_system_side || follows(0, "imports") || follows(1, "imports") {
                let unclosed = || {
                    Diagnostic::new("this system-side code never ends")
                        .at_text(source, &rest[..1])
                        .hint("its braces must pair up, other than those in quotes")
                };
                return Ok(Some((Some(TokenKind::Text), code_length(rest).ok_or_else(unclosed)?)));
            }
            is_system_side = follows(0, "systemSide");
        }
        is_system_side &= !rest.starts_with('}');
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        Ok(if ["%%", "//", "#"].iter().any(|mark| rest.starts_with(mark)) {
            Some((None, rest.find(['\r', '\n']).unwrap_or(rest.len())))
        } else if rest.strip_prefix("::").is_some_and(|name| name.starts_with(is_word)) {
            let length = rest.find(|c| !is_word(c) && c != ':').unwrap_or(rest.len());
            Some((Some(TokenKind::Word), length))
        } else {
            let sign = SIGNS.iter().find(|sign| rest.starts_with(**sign));
            sign.map(|sign| (Some(TokenKind::Symbol), sign.len()))
        })
    }
}

/// The length of `text` up to the brace that closes its first.
fn code_length(text: &str) -> Option<usize> {
    let (bytes, mut depth, mut at) = (text.as_bytes(), 0, 0);
    loop {
        match bytes.get(at)? {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(at + 1),
            b'}' => depth -= 1,
            b'"' | b'\'' => at += closing_quote(&bytes[at..]).unwrap_or(0),
            _ => {}
        }
        at += 1;
    }
}

/// A quote that its line does not close is an apostrophe in a comment.
fn closing_quote(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    while *bytes.get(at).filter(|byte| **byte != b'\n')? != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at)
}
