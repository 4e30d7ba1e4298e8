//! The lines of candump and Vector ASC logs.

use crate::literal::{digits, scale_decimal};

/// The longest frame, that of CAN FD.
pub(super) const MAX_BYTES: usize = 64;
/// Marks a 29-bit identifier, as it does in a DBC.
pub(super) const EXTENDED: u32 = 1 << 31;
pub(super) const ID_MASK: u32 = (1 << 29) - 1;
const NANOS_PER_SECOND: i64 = 1_000_000_000;

pub(super) struct Frame<'a> {
    pub(super) nanos: i64,
    pub(super) channel: &'a [u8],
    /// Includes [`EXTENDED`].
    pub(super) id: u32,
    pub(super) length: usize,
    /// Padded, so that 16 bytes can be loaded from wherever a signal starts.
    pub(super) data: [u8; MAX_BYTES + 16],
}

impl<'a> Frame<'a> {
    pub(super) fn empty() -> Self {
        Self { nanos: 0, channel: &[], id: 0, length: 0, data: [0; _] }
    }

    fn set_id(&mut self, id: u64, is_extended: bool) -> Option<()> {
        let id = u32::try_from(id).ok().filter(|id| *id <= ID_MASK)?;
        self.id = if is_extended || id > 0x7ff { id | EXTENDED } else { id };
        Some(())
    }

    /// Takes exactly `length` bytes, written in `radix`.
    #[inline(always)]
    fn set_data(
        &mut self,
        length: u64,
        radix: u32,
        mut bytes: impl Iterator<Item = &'a [u8]>,
    ) -> Option<Line> {
        self.length = usize::try_from(length).ok().filter(|length| *length <= MAX_BYTES)?;
        for byte in &mut self.data[..self.length] {
            // One hexadecimal digit is half of a byte that was cut off.
            let text = bytes.next().filter(|text| radix == 10 || text.len() == 2)?;
            *byte = digits(text, radix)?.try_into().ok()?;
        }
        Some(Line::Data)
    }
}

/// What a sound line is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Line {
    Data,
    Remote,
    ErrorFrame,
    /// A header, or an event that is no frame.
    Other,
}

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Candump,
    Asc {
        radix: u32,
        /// The time of the line before, if times are relative to it.
        previous: Option<i64>,
    },
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    line.split(|byte| *byte <= b' ').filter(|word| !word.is_empty())
}

impl Syntax {
    /// The syntax of a log that starts with `line`.
    pub(crate) fn recognize(line: &[u8]) -> Option<Self> {
        let asc = Self::Asc { radix: 16, previous: None };
        // A table may also start with `date`, but not with a time of day in the same line.
        let is_header = (line.starts_with(b"date ") && line.contains(&b':'))
            || [&b"base hex"[..], b"base dec"].iter().any(|start| line.starts_with(start));
        let is_frame = |mut syntax: Self| {
            syntax.parse(line, &mut Frame::empty()).is_some_and(|line| line != Line::Other)
        };
        [Self::Candump, asc]
            .into_iter()
            .find(|syntax| is_frame(*syntax))
            .or(is_header.then_some(asc))
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Candump => "candump",
            Self::Asc { .. } => "Vector ASC",
        }
    }

    /// Reads a line into `frame`. `None` means that it is malformed.
    #[inline]
    pub(super) fn parse<'a>(&mut self, line: &'a [u8], frame: &mut Frame<'a>) -> Option<Line> {
        match self {
            Self::Candump => parse_candump(line, frame),
            Self::Asc { radix, previous } => parse_asc(line, radix, previous, frame),
        }
    }
}

/// `(1.5) can0 123#AABB` as `candump -l` writes, or `(1.5) can0 123 [2] AA BB` as `-ta` does.
fn parse_candump<'a>(line: &'a [u8], frame: &mut Frame<'a>) -> Option<Line> {
    const ERROR_FLAG: u64 = 1 << 29;
    let mut words = words(line);
    let time = words.next()?.strip_prefix(b"(")?.strip_suffix(b")")?;
    (frame.nanos, frame.channel) = (scale_decimal(time, NANOS_PER_SECOND)?, words.next()?);
    let mut parts = words.next()?.splitn(2, |byte| *byte == b'#');
    let spelled = parts.next().filter(|id| !id.is_empty())?;
    let id = digits(spelled, 16)?;
    if id & ERROR_FLAG != 0 {
        return Some(Line::ErrorFrame);
    }
    frame.set_id(id, spelled.len() > 3)?;
    let data = match parts.next() {
        Some([b'R' | b'r', ..]) => return Some(Line::Remote),
        // CAN FD has a second `#` and a digit of flags.
        Some([b'#', _, data @ ..] | data) => data.split(|byte| *byte == b'_').next()?,
        None => {
            let length = digits(words.next()?.strip_prefix(b"[")?.strip_suffix(b"]")?, 10)?;
            let is_remote = words.clone().next() == Some(b"remote");
            return if is_remote { Some(Line::Remote) } else { frame.set_data(length, 16, words) };
        }
    };
    frame.set_data(data.len().div_ceil(2) as u64, 16, data.chunks(2))
}

/// `1.5 1 123 Rx d 2 AA BB`, or `1.5 CANFD 1 Rx 123 [name] brs esi dlc length AA BB`.
fn parse_asc<'a>(
    line: &'a [u8],
    radix: &mut u32,
    previous: &mut Option<i64>,
    frame: &mut Frame<'a>,
) -> Option<Line> {
    let mut words = words(line);
    let first = words.next()?;
    if first == b"base" {
        *radix = if words.next()? == b"dec" { 10 } else { 16 };
        *previous = words.any(|word| word == b"relative").then_some(0);
        return Some(Line::Other);
    }
    if !first[0].is_ascii_digit() {
        return Some(Line::Other);
    }
    frame.nanos = scale_decimal(first, NANOS_PER_SECOND)?.checked_add(previous.unwrap_or(0))?;
    *previous = previous.map(|_| frame.nanos);
    let second = words.next()?;
    let is_fd = second == b"CANFD";
    frame.channel = if is_fd { words.next()? } else { second };
    if digits(frame.channel, 10).is_none() {
        return Some(Line::Other);
    }
    let third = words.next()?;
    let fourth = if third == b"ErrorFrame" { third } else { words.next()? };
    let (id, direction) = if is_fd { (fourth, third) } else { (third, fourth) };
    if id == b"ErrorFrame" {
        return Some(Line::ErrorFrame);
    }
    if direction != b"Rx" && direction != b"Tx" {
        return Some(Line::Other);
    }
    let number = |id: &[u8], radix| {
        let bare = id.strip_suffix(b"x").or(id.strip_suffix(b"X"));
        Some((digits(bare.unwrap_or(id), radix)?, bare.is_some()))
    };
    // Where a message's name stands for its identifier, `ID = 291` follows in decimal.
    let trailing = || number(words.clone().skip_while(|word| *word != b"ID").nth(2)?, 10);
    let (id, is_extended) = number(id, *radix).or_else(trailing)?;
    frame.set_id(id, is_extended)?;
    let length = if is_fd {
        let has_name = !matches!(words.clone().next()?, b"0" | b"1");
        digits(words.nth(3 + usize::from(has_name))?, 10)?
    } else if words.next()? == b"r" {
        return Some(Line::Remote);
    } else {
        digits(words.next()?, *radix)?.min(8)
    };
    frame.set_data(length, *radix, words)
}
