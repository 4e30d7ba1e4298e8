//! Cuts delimited text into cells.
//!
//! The `csv` crate does not split on runs of blanks or allow one before a quote, and it would
//! scan every number once to find its end before it is scanned again for its value.

use std::borrow::Cow;

use crate::input::line_break_len;

/// The delimiter that stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

/// Where a cell lies in its record.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    start: u32,
    end: u32,
    is_quoted: bool,
    /// Set if a number was expected here and the cell is a plain one.
    pub(super) number: Option<f64>,
}

impl Cell {
    /// The text, with no quotes, escapes or padding.
    pub(super) fn text<'a>(&self, record: &'a [u8]) -> Cow<'a, str> {
        let mut bytes = record[self.start as usize..self.end as usize].trim_ascii();
        // Fixed-width exports pad with NUL, and an apostrophe keeps a formula from running.
        while let [rest @ .., 0] = bytes {
            bytes = rest;
        }
        if let [b'\'', b'=' | b'+' | b'-' | b'@' | b'\'', ..] = bytes {
            bytes = &bytes[1..];
        }
        let text = String::from_utf8_lossy(bytes);
        if self.is_quoted && text.contains('"') { text.replace("\"\"", "\"").into() } else { text }
    }

    pub(super) fn is_empty(&self, record: &[u8]) -> bool {
        record[self.start as usize..self.end as usize].trim_ascii().is_empty()
    }
}

pub(super) struct Splitter {
    pub(super) delimiter: u8,
    /// For each column, whether to parse a number on the way.
    pub(super) expects_number: Vec<bool>,
    /// The cells of the last record.
    pub(super) cells: Vec<Cell>,
}

impl Splitter {
    pub(super) fn new(delimiter: u8) -> Self {
        Self { delimiter, expects_number: Vec::new(), cells: Vec::new() }
    }

    /// Splits the record that `text` starts with, and returns how many bytes and lines it takes.
    /// `None` means that a quote is still open at the end of `text`.
    #[inline]
    pub(super) fn split(&mut self, text: &[u8]) -> Option<(usize, u64)> {
        let delimiter = self.delimiter;
        let also_ends = if delimiter == BLANKS { b'\t' } else { delimiter };
        let ends_cell =
            |byte: u8| byte == delimiter || byte == also_ends || byte == b'\n' || byte == b'\r';
        let is_padding = |byte: u8| byte == b' ' || (byte == b'\t' && delimiter != b'\t');
        let cell_end = |from: usize| {
            text[from..].iter().position(|byte| ends_cell(*byte)).map_or(text.len(), |at| from + at)
        };
        let (mut at, mut lines) = (0, 1);
        self.cells.clear();
        loop {
            while text.get(at).is_some_and(|byte| is_padding(*byte)) {
                at += 1;
            }
            let start = at;
            let mut cell = Cell { start: at as u32, end: 0, is_quoted: false, number: None };
            if self.expects_number.get(self.cells.len()) == Some(&true)
                && let Ok((number, length)) = fast_float2::parse_partial(&text[at..])
                && text.get(at + length).is_none_or(|byte| ends_cell(*byte))
            {
                at += length;
                (cell.end, cell.number) = (at as u32, Some(number));
            } else if text.get(at) == Some(&b'"') {
                let close = closing_quote(text, at + 1)?;
                lines += crate::input::lines(&text[at..close]).filter(|line| line.1).count() as u64;
                at = cell_end(close + 1);
                cell.end = at as u32;
                if text[close + 1..at].trim_ascii().is_empty() {
                    cell =
                        Cell { start: cell.start + 1, end: close as u32, is_quoted: true, ..cell };
                }
            } else {
                at = cell_end(at);
                cell.end = at as u32;
            }
            if delimiter != BLANKS || at > start {
                self.cells.push(cell);
            }
            match text.get(at) {
                None | Some(b'\n' | b'\r') => {
                    return Some((at + line_break_len(&text[at..]), lines));
                }
                Some(_) => at += 1,
            }
        }
    }
}

fn closing_quote(text: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let quote = from + memchr::memchr(b'"', &text[from..])?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}
