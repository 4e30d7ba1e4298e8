//! Cuts delimited text into cells.
//!
//! The `csv` crate does not split on runs of blanks or allow one before a quote, and it would
//! scan every number once to find its end before it is scanned again for its value.

use std::borrow::Cow;

use crate::{input::line_break_len, literal};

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

    /// Hands the numbers of each plain record at the start of `text` to `accept`, until that says
    /// no, and returns the length of those accepted. A plain record has one unquoted cell per
    /// column, and a bare number wherever one is expected. Nearly all records of a long log are so.
    #[inline]
    pub(super) fn split_plain(&self, text: &[u8], mut accept: impl FnMut(&[f64]) -> bool) -> usize {
        // Finding where cells end apart from parsing them lets the processor work on several at once.
        let mut ends = CellEnds { text, delimiter: self.delimiter, scanned: 0, found: 0 };
        let (mut numbers, mut used) = (vec![0.0; self.expects_number.len()], 0);
        let mut next_record = |mut at: usize| {
            (!is_comment(&text[at..], self.delimiter)).then_some(())?;
            let mut ending = self.delimiter;
            for (is_number, number) in self.expects_number.iter().zip(&mut numbers) {
                if ending != self.delimiter {
                    return None;
                }
                let end = ends.next()?;
                if *is_number {
                    *number = literal::float(&text[at..], end - at)?;
                } else if self.delimiter == BLANKS {
                    return None;
                }
                (at, ending) = (end + 1, text[end]);
            }
            if ending == b'\r' && text.get(at) == Some(&b'\n') {
                at = ends.next()? + 1;
            }
            (matches!(ending, b'\n' | b'\r') && accept(&numbers)).then_some(at)
        };
        while let Some(next) = next_record(used) {
            used = next;
        }
        used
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

/// The offsets of delimiters, line breaks and quotes, found 64 bytes at a time.
struct CellEnds<'a> {
    text: &'a [u8],
    delimiter: u8,
    scanned: usize,
    /// A bit for each one among the last 64 bytes scanned that has not been returned.
    found: u64,
}

impl CellEnds<'_> {
    /// Stops short of the last bytes of the text, which are left to the general splitter.
    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            self.found = find_ends(self.text[self.scanned..].first_chunk()?, self.delimiter);
            self.scanned += 64;
        }
        let end = self.scanned - 64 + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(end)
    }
}

#[inline(never)]
fn find_ends(bytes: &[u8; 64], delimiter: u8) -> u64 {
    let mut flags = [0; 64];
    for (flag, byte) in flags.iter_mut().zip(*bytes) {
        *flag = u8::from((byte == delimiter) | (byte == b'\n') | (byte == b'\r') | (byte == b'"'));
    }
    // The product gathers the lowest bits of eight bytes in its top byte.
    let gather =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |found, eight| found << 8 | gather(eight))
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

/// Whether a record that starts with `#` is a comment. A lone `#` is a cell with no sample.
#[inline]
pub(super) fn is_comment(record: &[u8], delimiter: u8) -> bool {
    match record {
        [b'`', b'`', b'`', ..] | [b'/', b'/', ..] => true,
        [b'#', rest @ ..] => {
            let rest = rest.trim_ascii_start();
            let is_cell = rest.first() == Some(&delimiter) || rest.starts_with(b"N/A");
            !is_cell && !record.starts_with(b"#DIV/0!") && !record.starts_with(b"#VALUE!")
        }
        _ => false,
    }
}

/// The length of the line that `text` starts with, and of its line break.
pub(super) fn comment_len(text: &[u8]) -> usize {
    let end = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
    end + line_break_len(&text[end..])
}
