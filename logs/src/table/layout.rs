//! Finds the table in a text file: its delimiter, its header and its first row of data.

use std::{borrow::Cow, cmp::Reverse};

use rustc_hash::{FxHashMap, FxHashSet};
use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::signals::Value;

use super::{
    split::{BLANKS, Splitter, comment_len, is_comment},
    time_names,
};
use crate::{
    ReadOptions, Result,
    literal::{self, DecimalMark},
    note::quoted,
};

/// The header must be within this many records of the top.
pub(super) const SEARCHED_RECORDS: usize = 200;
/// How many rows decide the columns' types.
const PREVIEWED_RECORDS: usize = 1000;
/// Of delimiters that fit equally well, the first wins: a comma may be a decimal mark.
const DELIMITERS: [u8; 5] = [b'\t', b';', b',', b'|', BLANKS];

/// A line of the top of the file that is not blank.
pub(super) struct Record<'a> {
    pub(super) cells: Vec<Cow<'a, str>>,
    pub(super) line: u64,
    /// The offset and the line of whatever follows it.
    pub(super) next: (usize, u64),
    is_comment: bool,
    /// How many cells are numbers, Booleans or dates.
    values: usize,
}

impl Record<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !literal::is_blank(cell)).count()
    }

    /// The number of cells up to the last one that is not empty.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn names_time(&self) -> bool {
        self.cells.iter().any(|cell| time_names::likelihood(cell).is_some())
    }

    fn repeated_name(&self) -> Option<&str> {
        let mut seen = FxHashSet::default();
        self.cells.iter().map(|cell| &**cell).find(|cell| !cell.is_empty() && !seen.insert(*cell))
    }

    fn is_data(&self) -> bool {
        !self.is_comment && (self.values > 0 || self.filled() == 0)
    }
}

fn is_value(cell: &str) -> bool {
    let looks_like_date = cell.starts_with(|c: char| c.is_ascii_digit())
        && !cell.contains([',', ';', '\t', '|'])
        && (cell.contains(':') || cell.matches(['-', '/', '.']).count() >= 2);
    looks_like_date || !matches!(literal::parse(cell, DecimalMark::Either), Value::Text(_))
}

fn records(text: &[u8], delimiter: u8, most: usize) -> Vec<Record<'_>> {
    let (mut splitter, mut records) = (Splitter::new(delimiter), Vec::new());
    let mut next = (0, 1);
    while next.0 < text.len() && records.len() < most {
        let (mut rest, line) = (&text[next.0..], next.1);
        let is_comment = is_comment(rest, delimiter);
        if is_comment {
            // A comment ends with its line, whatever quotes it holds.
            let length = comment_len(rest);
            next = (next.0 + length, line + 1);
            rest = &rest[1..length];
        }
        match splitter.split(rest) {
            Some((length, lines)) if !is_comment => next = (next.0 + length, line + lines),
            None if !is_comment => break,
            _ => {}
        }
        let cells: Vec<_> = splitter.cells.iter().map(|cell| cell.text(rest)).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            let is_searched = records.len() < SEARCHED_RECORDS;
            let values = cells.iter().filter(|cell| is_searched && is_value(cell)).count();
            records.push(Record { cells, line, next, is_comment, values });
        }
    }
    records
}

pub(super) struct Layout<'a> {
    pub(super) delimiter: u8,
    pub(super) header: Option<Record<'a>>,
    /// A row of units below the header.
    pub(super) units: Option<Record<'a>>,
    /// The first rows of data.
    pub(super) rows: Vec<Record<'a>>,
    /// How many lines above the table are neither blank nor comments.
    pub(super) title_lines: usize,
    /// The offset and the line at which the data starts.
    pub(super) start: (usize, u64),
    /// The number of cells that most rows have.
    pub(super) width: usize,
}

impl<'a> Layout<'a> {
    pub(super) fn detect(text: &'a [u8], options: &ReadOptions) -> Self {
        let fit = |delimiter: &u8| Self::with(text, *delimiter, SEARCHED_RECORDS).fit();
        let best = || {
            let present = DELIMITERS.into_iter().filter(|delimiter| text.contains(delimiter));
            let ranked =
                present.filter_map(|delimiter| Some((Reverse(fit(&delimiter)?), delimiter)));
            ranked.min_by_key(|ranked| ranked.0).map_or(b',', |ranked| ranked.1)
        };
        Self::with(text, options.delimiter.unwrap_or_else(best), PREVIEWED_RECORDS)
    }

    fn with(text: &'a [u8], delimiter: u8, most_records: usize) -> Self {
        let mut records = records(text, delimiter, most_records);
        let width = usual_width(&records);
        let found = find_header(&records, width);
        let first_row = || records.iter().position(|r| r.is_data() && r.cells.len() >= width);
        let first = found.or_else(first_row).unwrap_or(0);
        let mut rows = records.split_off(first);
        let header = found.map(|_| rows.remove(0));
        rows.retain(|row| !row.is_comment);
        let units = (header.is_some() && starts_with_units(&rows)).then(|| rows.remove(0));
        let above = units.as_ref().or(header.as_ref()).or(records.last());
        let start = above.map_or((0, 1), |record| record.next);
        let title_lines = records.iter().filter(|record| !record.is_comment).count();
        Self { delimiter, header, units, rows, title_lines, start, width }
    }

    /// How well the delimiter explains the text: whether a header has as many cells as the rows,
    /// then the percentage of cells that are values.
    fn fit(&self) -> Option<(bool, usize)> {
        let is_as_wide =
            |header: &Record| (header.reach()..=header.cells.len() + 1).contains(&self.width);
        let values: usize = self.rows.iter().map(|row| row.values).sum();
        let cells: usize = self.rows.iter().map(Record::filled).sum();
        let has_header = self.header.as_ref().is_some_and(|h| is_as_wide(h) && !self.outgrows(h));
        (self.width > 1).then(|| (has_header, 100 * values / cells.max(1)))
    }

    fn outgrows(&self, header: &Record<'_>) -> bool {
        self.rows.iter().filter(|row| row.reach() > header.cells.len()).count() * 2
            > self.rows.len()
    }

    /// Whether enough has come through a pipe to go on with.
    pub(super) fn is_settled(&self) -> bool {
        self.rows.iter().any(Record::is_data) || self.rows.len() >= 3
    }

    /// The name of each column, or `None` for one that has neither a name nor values.
    pub(super) fn names(&self) -> Result<Vec<Option<String>>> {
        let header = self.header.as_ref().map(|header| &header.cells[..]);
        if let Some(header) = &self.header {
            let at_fault = |message, line: u64| Diagnostic::new(message).on_line(line as usize);
            if let Some(name) = header.repeated_name() {
                return Err(at_fault(
                    format!("two columns are named {}", quoted(name)),
                    header.line,
                )
                .hint("give each column its own name"));
            }
            let long = self.rows.iter().find(|row| row.reach() > header.cells.len());
            if let (Some(row), true) = (long, self.outgrows(header)) {
                let (cells, names) = (row.reach(), header.cells.len());
                let message = format!("this row has {cells} cells, but the header has {names}");
                return Err(at_fault(message, row.line)
                    .hint("name every column, and quote any cell that holds the delimiter")
                    .hint("if the delimiter was misjudged, give it with `--delimiter`"));
            }
        }
        let name = |column: usize| match header.map(|header| &*header[column]) {
            Some("") | None => self.values(column).next().map(|_| format!("column{}", column + 1)),
            Some(name) => Some(name.to_owned()),
        };
        Ok((0..header.map_or(self.width, <[_]>::len)).map(name).collect())
    }

    /// The first values of a column.
    pub(super) fn values(&self, column: usize) -> impl Iterator<Item = &str> {
        let cells = self.rows.iter().filter_map(move |row| row.cells.get(column));
        cells.map(|cell| &**cell).filter(|cell| !literal::is_blank(cell))
    }

    /// The decimal mark of most of the fractions. One that may separate thousands is an error.
    pub(super) fn decimal_mark(&self, options: &ReadOptions) -> Result<DecimalMark> {
        if let Some(is_comma) = options.decimal_comma {
            return Ok(if is_comma { DecimalMark::Comma } else { DecimalMark::Point });
        }
        let cells =
            || self.rows.iter().flat_map(|row| row.cells.iter().map(|cell| (row.line, &**cell)));
        let fractions = |mark, symbol| {
            cells().filter(move |(_, cell)| {
                cell.contains(symbol) && matches!(literal::parse(cell, mark), Value::Float(_))
            })
        };
        let commas: Vec<_> = fractions(DecimalMark::Comma, ',').collect();
        // A point that may group thousands does not outvote a comma that cannot.
        let is_sure = |(_, cell): &(u64, &str)| !may_group_thousands(cell);
        let sure_commas = commas.iter().copied().filter(is_sure).count();
        let mut points = fractions(DecimalMark::Point, '.');
        Ok(match commas.first() {
            None if self.delimiter == b';' && points.next().is_none() => DecimalMark::Either,
            None => DecimalMark::Point,
            Some(_) if points.filter(is_sure).count() > sure_commas => DecimalMark::Point,
            Some((line, cell)) if sure_commas == 0 && self.delimiter != b';' => {
                let message =
                    format!("the comma in {} may mark a fraction or thousands", quoted(cell));
                return Err(Diagnostic::new(message)
                    .on_line(*line as usize)
                    .hint("write `--decimal ,` for a fraction; otherwise remove the separators"));
            }
            Some(_) => DecimalMark::Comma,
        })
    }
}

fn may_group_thousands(number: &str) -> bool {
    let parts = number.trim_start_matches('-').split_once(['.', ',']);
    parts.is_some_and(|(head, tail)| head.len() <= 3 && !head.starts_with('0') && tail.len() == 3)
}

/// The commonest number of cells, among rows of data if there are any. The greater wins a tie.
fn usual_width(records: &[Record<'_>]) -> usize {
    let has_data = records.iter().any(Record::is_data);
    let mut counts = FxHashMap::<usize, usize>::default();
    // The later half, because a long block of settings may stand above a short table.
    let rows: Vec<_> =
        records.iter().filter(|r| !r.is_comment && (r.is_data() || !has_data)).collect();
    for row in &rows[rows.len().saturating_sub(3) / 2..] {
        *counts.entry(row.cells.len()).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(width, count)| (*count, *width)).map_or(0, |most| most.0)
}

/// The row of names is the fullest one that has no values. Titles and settings are shorter.
fn find_header(records: &[Record<'_>], width: usize) -> Option<usize> {
    let searched = &records[..records.len().min(SEARCHED_RECORDS)];
    let last_row = searched.iter().rposition(Record::is_data).unwrap_or(searched.len());
    let rank = |(at, record): (usize, &Record<'_>)| {
        let is_title = record.cells.len() == 1 && width > 1;
        // NumPy writes its header as a comment.
        let fits = if record.is_comment { record.cells.len() == width } else { !is_title };
        let is_attached = records.get(at + 1).is_none_or(|below| below.line == record.next.1);
        (fits && record.values == 0 && record.filled() > 0).then(|| {
            let is_unique = record.repeated_name().is_none();
            let order = if record.is_comment { at as isize } else { -(at as isize) };
            let looks = (record.names_time(), is_unique, is_attached);
            (!record.is_comment, record.filled(), looks, order, at)
        })
    };
    let best = searched[..last_row].iter().enumerate().filter_map(rank).max().map(|rank| rank.4);
    // Names may be numbers, as in `time,1,2`.
    let first = searched.iter().position(|r| !r.is_comment && r.cells.len() == width);
    let with_numbers = first.filter(|at| searched[*at].names_time() && searched[*at].values > 0);
    let is_stray =
        |at: &usize| with_numbers.is_some_and(|first| first < *at && !searched[*at].names_time());
    best.filter(|at| !is_stray(at)).or(with_numbers)
}

/// Whether the first row has only words, some of them above a column of values.
fn starts_with_units(rows: &[Record<'_>]) -> bool {
    let [first, second, ..] = rows else { return false };
    let is_unit =
        |(above, below): (&Cow<str>, &Cow<str>)| !literal::is_null(above) && is_value(below);
    first.values == 0 && first.cells.iter().zip(&second.cells).any(is_unit)
}
