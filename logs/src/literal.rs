//! Numbers and Booleans as logs spell them.

use simwatch_payloads::signals::{SignalType, Value};

/// Which character starts the fraction of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
    /// A semicolon table that has shown only whole numbers so far.
    Either,
}

/// Whether a cell of any type stands for no sample.
pub(crate) fn is_blank(text: &str) -> bool {
    matches!(text, "" | "#")
}

/// Whether a cell outside a text column stands for no sample.
pub(crate) fn is_null(text: &str) -> bool {
    const NULLS: [&str; 7] = ["na", "n/a", "#n/a", "<na>", "null", "none", "-"];
    is_blank(text) || NULLS.iter().any(|null| text.eq_ignore_ascii_case(null))
}

/// The number or Boolean that `text` spells, or else the text itself.
pub(crate) fn parse(text: &str, mark: DecimalMark) -> Value<'_> {
    if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
        return Value::Bool(text.len() == "true".len());
    }
    let plain = if mark == DecimalMark::Comma && text.contains('.') { None } else { number(text) };
    plain.or_else(|| number(&plain_spelling(text, mark)?)).unwrap_or(Value::Text(text))
}

fn number(text: &str) -> Option<Value<'static>> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return i64::from_str_radix(digits, 16).ok().map(Value::Int);
    }
    text.parse().map(Value::Int).ok().or_else(|| fast_float2::parse(text).map(Value::Float).ok())
}

/// A number as a spreadsheet shows it, respelled with a point, a plain minus and no grouping.
///
/// A point or comma groups thousands only beside the other one: alone, `1.234` is ambiguous.
pub(crate) fn plain_spelling(text: &str, mark: DecimalMark) -> Option<String> {
    let (sign, digits) = text.strip_prefix(['-', '−']).map_or(("", text), |rest| ("-", rest));
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '+') {
        return None;
    }
    let (point, grouping) = match mark {
        DecimalMark::Either if !digits.contains(',') => ('.', ','),
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma | DecimalMark::Either => (',', '.'),
    };
    let (whole, fraction) = digits.split_once(point).map_or((digits, None), |(w, f)| (w, Some(f)));
    let is_grouping =
        |c| matches!(c, '\u{a0}' | '\u{202f}' | '\'') || (c == grouping && fraction.is_some());
    let mut groups = whole.split(is_grouping);
    let mut plain = format!("{sign}{}", groups.next()?);
    for group in groups {
        (group.len() == 3).then(|| plain.push_str(group))?;
    }
    if plain.contains(grouping) {
        return None;
    }
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    Some(plain)
}

/// The float that the first `length` bytes of `text` spell.
#[inline(always)]
pub(crate) fn float(text: &[u8], length: usize) -> Option<f64> {
    match short_decimal(text) {
        Some((value, used)) if used == length => Some(value),
        _ => any_float(&text[..length]),
    }
}

#[inline(never)]
fn any_float(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok()
}

/// The leading decimal and its length, if it has up to seven digits on each side, as most have.
/// Its digits and its power of ten are both exact floats, so one division rounds correctly.
#[inline(always)]
fn short_decimal(text: &[u8]) -> Option<(f64, usize)> {
    // The divisor has the sign, so that `-0` keeps it.
    const DIVISORS: [[f64; 8]; 2] = [
        [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7],
        [-1.0, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7],
    ];
    const POWERS: [i64; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];
    let text: &[u8; 24] = text.first_chunk()?;
    let sign = usize::from(text[0] == b'-');
    let whole = Digits::leading(*text[sign..].first_chunk()?)?;
    let point = sign + whole.count;
    let (digits, decimals, length) = if text[point] == b'.' {
        let fraction = Digits::leading(*text[point + 1..].first_chunk()?)?;
        let digits = match whole.count + fraction.count {
            ..=8 => Digits::value(whole.at_top >> (8 * fraction.count) | fraction.at_top),
            _ => {
                Digits::value(whole.at_top) * POWERS[fraction.count]
                    + Digits::value(fraction.at_top)
            }
        };
        (digits, fraction.count, point + 1 + fraction.count)
    } else {
        (Digits::value(whole.at_top), 0, point)
    };
    Some((digits as f64 / DIVISORS[sign][decimals], length))
}

/// One to seven digits, a byte each.
struct Digits {
    /// Their values in the top bytes, in little-endian order, after zeros.
    at_top: u64,
    count: usize,
}

impl Digits {
    #[inline(always)]
    fn leading(bytes: [u8; 8]) -> Option<Self> {
        const EACH: u64 = u64::MAX / 0xff;
        let values = u64::from_le_bytes(bytes) ^ (EACH * b'0' as u64);
        // The top bit of a byte is set where its value is over 9.
        let others = (values.wrapping_add(EACH * 0x76) | values) & (EACH * 0x80);
        let count = others.trailing_zeros() as usize / 8;
        (1..8).contains(&count).then(|| Self { at_top: values << (64 - 8 * count), count })
    }

    /// Joins neighbouring digits into pairs, then fours, then all eight.
    #[inline(always)]
    fn value(digits: u64) -> i64 {
        let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
        let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
        (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64
    }
}

/// The plain decimal `text` times `scale`, rounded, with no float in between.
#[inline(always)]
pub(crate) fn scale_decimal(text: &[u8], scale: i64) -> Option<i64> {
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let point = text.iter().position(|byte| *byte == b'.').unwrap_or(text.len());
    let (whole, fraction) = (&text[..point], text.get(point + 1..).unwrap_or_default());
    let (fraction, beyond) = fraction.split_at(fraction.len().min(18));
    if whole.len() + fraction.len() == 0 || !beyond.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let (parts, per_unit) = (digits(fraction, 10)? as i64, 10_i64.pow(fraction.len() as u32));
    let part = match parts.checked_mul(scale).and_then(|scaled| scaled.checked_add(per_unit / 2)) {
        Some(scaled) => scaled / per_unit,
        None => ((parts as i128 * scale as i128 + per_unit as i128 / 2) / per_unit as i128) as i64,
    };
    Some(sign * i64::try_from(digits(whole, 10)?).ok()?.checked_mul(scale)?.checked_add(part)?)
}

/// The value of digits in `radix`, and 0 for none.
#[inline(always)]
pub(crate) fn digits(text: &[u8], radix: u32) -> Option<u64> {
    /// Looking a digit up spares a branch that hexadecimal data would mispredict.
    const VALUES: [u8; 256] = {
        let (mut values, mut byte) = ([u8::MAX; 256], 0);
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    let mut sum = 0_u64;
    for byte in text {
        let digit = VALUES[usize::from(*byte)];
        if u32::from(digit) >= radix {
            return None;
        }
        sum = sum.checked_mul(radix.into())?.checked_add(digit.into())?;
    }
    Some(sum)
}

/// Tells a column's type from its first values.
#[derive(Clone, Copy, Default)]
pub(crate) struct TypeVote {
    numbers: u64,
    bools: u64,
    texts: u64,
    has_fraction: bool,
    has_huge_int: bool,
}

impl TypeVote {
    pub(crate) fn add(&mut self, value: Value<'_>) {
        match value {
            Value::Text(text) if is_null(text) => {}
            Value::Text(_) => self.texts += 1,
            Value::Bool(_) => self.bools += 1,
            Value::Float(_) => (self.numbers, self.has_fraction) = (self.numbers + 1, true),
            Value::Int(int) => {
                self.numbers += 1;
                self.has_huge_int |= int.unsigned_abs() > 1 << f64::MANTISSA_DIGITS;
            }
        }
    }

    /// The type that most values have, so that one stray word does not turn numbers into text.
    ///
    /// Whole numbers make a float column, since fractions may follow, unless a float would round them.
    pub(crate) fn winner(&self) -> Option<SignalType> {
        let number = match self.has_huge_int && !self.has_fraction {
            true => SignalType::Int,
            false => SignalType::Float,
        };
        let votes = [
            (self.texts, SignalType::Text),
            (self.bools, SignalType::Bool),
            (self.numbers, number),
        ];
        votes.into_iter().filter(|vote| vote.0 > 0).max_by_key(|vote| vote.0).map(|vote| vote.1)
    }
}
