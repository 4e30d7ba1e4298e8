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

/// The plain decimal `text` times `scale`, rounded, with no float in between.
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
#[inline]
pub(crate) fn digits(text: &[u8], radix: u32) -> Option<u64> {
    text.iter().try_fold(0_u64, |sum, byte| {
        sum.checked_mul(radix.into())?.checked_add(char::from(*byte).to_digit(radix)?.into())
    })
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
