//! What every format provides: a list of signals, and rows of those that are wanted.

use simwatch_payloads::signals::{SignalType, TimeBase};

use crate::{
    ReadOptions, Result, can,
    input::{self, Input},
    literal::DecimalMark,
    mcap,
    note::Notes,
    stream::Sink,
    table, ulog,
};

/// The most signals that one log may have.
pub(crate) const MAX_SIGNALS: usize = 200_000;

/// A signal that a log offers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signal {
    /// The name to select it by.
    pub name: String,
    /// The type of its values.
    pub signal_type: SignalType,
    /// Its unit, if the log states one.
    pub unit: Option<String>,
    /// Whether it is a table's time column. Dates are given as seconds since 1970.
    pub is_time: bool,
    /// Whether the type is only a default, because no value has been seen.
    pub(crate) is_untyped: bool,
    /// Whether only its changes are logged, so that silence never makes it stale.
    pub(crate) logs_changes: bool,
}

impl Signal {
    /// A signal with no unit.
    pub fn new(name: impl Into<String>, signal_type: SignalType) -> Self {
        Self {
            name: name.into(),
            signal_type,
            unit: None,
            is_time: false,
            is_untyped: false,
            logs_changes: false,
        }
    }

    pub(crate) fn maybe_typed(name: impl Into<String>, signal_type: Option<SignalType>) -> Self {
        let signal = Self::new(name, signal_type.unwrap_or(SignalType::Float));
        Self { is_untyped: signal_type.is_none(), ..signal }
    }
}

/// Signals that share their times: a table, a topic or a CAN message.
pub(crate) struct Stream {
    /// Empty for a table.
    pub(crate) name: String,
    pub(crate) signals: Vec<Signal>,
}

pub(crate) struct Catalog {
    pub(crate) format: &'static str,
    pub(crate) time_base: TimeBase,
    /// Where the times come from, in words.
    pub(crate) time_origin: String,
    /// How to change that, where it may be wrong.
    pub(crate) time_hint: Option<&'static str>,
    /// When logging began, if the log also holds values that stood from before then.
    pub(crate) start: Option<i64>,
    pub(crate) streams: Vec<Stream>,
    /// Whether signals may yet turn up in a part that has not been looked at.
    pub(crate) is_partial: bool,
    pub(crate) is_table: bool,
    pub(crate) mark: DecimalMark,
}

impl Catalog {
    pub(crate) fn new(format: &'static str, time_origin: &str, streams: Vec<Stream>) -> Self {
        let (time_base, time_origin) = (TimeBase::NANOSECONDS, time_origin.to_owned());
        Self {
            format,
            time_base,
            time_origin,
            time_hint: None,
            start: None,
            streams,
            is_partial: false,
            is_table: false,
            mark: DecimalMark::Point,
        }
    }
}

pub(crate) trait Reader: Send {
    /// Decodes a block into the columns that `sink` has. False once the log has ended.
    fn read(&mut self, sink: &mut Sink) -> Result<bool>;

    /// Looks through the whole log to complete a partial catalog. It comes before any `read`.
    fn complete(&mut self, _catalog: &mut Catalog) -> Result<()> {
        Ok(())
    }

    /// Whether rows are arriving as they happen, so that reading ahead would mean waiting.
    fn is_live(&self) -> bool {
        false
    }
}

pub(crate) type Opened = (Catalog, Box<dyn Reader>);

/// Tells the format from the first bytes, and opens the reader for it.
pub(crate) fn open(input: Input, options: &ReadOptions, notes: &mut Notes) -> Result<Opened> {
    const OTHER_FORMATS: [(&[u8], &str, &str); 7] = [
        (b"PK\x03\x04", "a zip archive or a spreadsheet", "unpack it, or save the sheet as CSV"),
        (b"\x28\xb5\x2f\xfd", "compressed with zstd", "pipe it in: `zstd -dc FILE | simwatch ...`"),
        (b"LOGG", "a Vector BLF file", "convert it to ASC, as with python-can's `can_logconvert`"),
        (b"MDF     ", "an MDF file", "export it as CSV or Parquet, as with asammdf"),
        (b"UnFinMF ", "an MDF file", "export it as CSV or Parquet, as with asammdf"),
        (b"#ROSBAG", "a ROS 1 bag", "convert it to ROS 2 in MCAP, as with `rosbags-convert`"),
        (b"SQLite format", "an SQLite database", "convert a ROS 2 bag with `ros2 bag convert`"),
    ];
    let start = input.window();
    if start.starts_with(b"ULog") {
        ulog::open(input.into_repeatable()?, notes)
    } else if start.starts_with(&::mcap::MAGIC[..4]) {
        mcap::open(input.into_repeatable()?)
    } else if start.starts_with(b"PAR1") {
        table::open_parquet(input, options, notes)
    } else if let Some((_, what, remedy)) = OTHER_FORMATS.iter().find(|f| start.starts_with(f.0)) {
        Err(input.error(format!("this is {what}, which cannot be read directly")).hint(remedy))
    } else {
        open_text(input.into_text(), options, notes)
    }
}

fn open_text(mut input: Input, options: &ReadOptions, notes: &mut Notes) -> Result<Opened> {
    let first = loop {
        let found =
            input::lines(input.whole_lines()).map(|line| line.0).find(|line| is_content(line));
        match found {
            Some(line) => break line,
            None if input.is_at_end() => {
                return Err(input.error("the log is empty").hint("check how it was recorded"));
            }
            None => input.fill_text(1)?,
        }
    };
    if first.contains(&0) {
        return Err(input.error("this is not a log in any known format").hint(
            "the formats are CSV and other tables, JSON Lines, Parquet, ULog, candump, ASC and \
             MCAP; text must be UTF-8, or UTF-16 with a byte-order mark",
        ));
    }
    if let Some(syntax) = can::Syntax::recognize(first) {
        can::open(input, syntax, options, notes)
    } else if can::Syntax::recognize(&[b"(0) ", first].concat()).is_some() {
        Err(input
            .error("this CAN log has no times")
            .hint("record it with `candump -l` or `candump -ta`"))
    } else if first.starts_with(b"{") {
        table::open_json_lines(input, options)
    } else if first == b"[" || first.starts_with(b"[{") {
        Err(input
            .error("this is one JSON array, not JSON Lines")
            .hint("write one object per line, as `jq -c '.[]' FILE` does"))
    } else {
        table::open_delimited(input, options, notes)
    }
}

/// Whether a line of a JSON Lines or CAN log is more than a blank, a comment or a code fence.
pub(crate) fn is_content(line: &[u8]) -> bool {
    !matches!(line, [] | [b'/', b'/', ..] | [b'#', b' ', ..] | [b'`', b'`', b'`', ..])
}

/// Runs another crate's decoder, which may panic on a damaged file.
pub(crate) fn contain_panic<T>(decode: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode)).ok()
}
