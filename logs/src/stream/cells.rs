use simwatch_payloads::signals::{Column, Presence, SignalType, Value, Values};
use unicode_normalization::UnicodeNormalization;

use crate::literal::{self, DecimalMark, TypeVote};

/// A column under construction. Values of every type are kept as 64 bits.
pub(crate) struct Cells {
    /// The signal's index in its stream.
    pub(crate) field: usize,
    signal_type: SignalType,
    /// Whether the first value may still choose the type.
    is_untyped: bool,
    bits: Vec<u64>,
    /// Reaches only as far as the last row with no sample, so a dense column pays nothing.
    presence: Vec<Presence>,
    labels: Vec<String>,
}

impl Cells {
    pub(crate) fn new(field: usize, signal_type: SignalType, is_untyped: bool) -> Self {
        let (bits, presence, labels) = Default::default();
        Self { field, signal_type, is_untyped, bits, presence, labels }
    }

    pub(crate) fn emptied(&self) -> Self {
        Self::new(self.field, self.signal_type, self.is_untyped)
    }

    pub(crate) fn signal_type(&self) -> SignalType {
        self.signal_type
    }

    pub(crate) fn takes_floats(&self) -> bool {
        self.signal_type == SignalType::Float && !self.is_untyped
    }

    pub(crate) fn len(&self) -> usize {
        self.bits.len()
    }

    pub(crate) fn is_dense(&self) -> bool {
        self.presence.is_empty()
    }

    #[inline]
    pub(crate) fn presence(&self, row: usize) -> Presence {
        self.presence.get(row).copied().unwrap_or(Presence::Sample)
    }

    /// The value of a row that has one.
    #[inline]
    pub(crate) fn value(&self, row: usize) -> Value<'_> {
        let bits = self.bits[row];
        match self.signal_type {
            SignalType::Float => Value::Float(f64::from_bits(bits)),
            SignalType::Int => Value::Int(bits as i64),
            SignalType::Bool => Value::Bool(bits != 0),
            SignalType::Text => Value::Text(&self.labels[bits as usize]),
        }
    }

    /// Appends to a column that [takes floats](Self::takes_floats).
    #[inline]
    pub(crate) fn push_float(&mut self, value: f64) {
        self.bits.push(value.to_bits());
    }

    /// Appends values that are known to have the column's type, which is not text.
    #[inline]
    pub(crate) fn extend_bits(&mut self, bits: impl Iterator<Item = u64>) {
        self.bits.extend(bits);
    }

    /// Appends a sample, converted to the column's type. If it cannot be, the row is missing.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: Value<'_>) -> bool {
        match (self.signal_type, value) {
            (SignalType::Float, Value::Float(float)) if !self.is_untyped => self.push_float(float),
            (SignalType::Int, Value::Int(int)) => self.bits.push(int as u64),
            (SignalType::Bool, Value::Bool(bool)) => self.bits.push(bool.into()),
            _ => return self.push_converted(value),
        }
        true
    }

    fn push_converted(&mut self, value: Value<'_>) -> bool {
        if self.is_untyped {
            let mut vote = TypeVote::default();
            vote.add(value);
            (self.signal_type, self.is_untyped) =
                (vote.winner().unwrap_or(SignalType::Text), false);
        }
        let bits = match (self.signal_type, value) {
            (SignalType::Float, _) => value.as_f64().map(f64::to_bits),
            (SignalType::Text, Value::Text(text)) => Some(self.code_of(text)),
            (SignalType::Text, _) => Some(self.code_of(&value.to_string())),
            (SignalType::Int, Value::Int(int)) => Some(int as u64),
            (SignalType::Int, _) => {
                let is_whole = |float: &f64| *float as i64 as f64 == *float;
                value.as_f64().filter(is_whole).map(|float| float as i64 as u64)
            }
            (SignalType::Bool, _) => {
                value.as_f64().filter(|float| [0.0, 1.0].contains(float)).map(|float| float as u64)
            }
        };
        match bits {
            Some(bits) => self.bits.push(bits),
            None => self.push_hole(Presence::Missing),
        }
        bits.is_some()
    }

    /// Like [`Self::push`], where text may spell a value of another type, or no sample.
    pub(crate) fn push_spelled(&mut self, value: Value<'_>, mark: DecimalMark) -> bool {
        let Value::Text(text) = value else { return self.push(value) };
        let (text, is_text) = (text.trim(), self.signal_type == SignalType::Text);
        if literal::is_blank(text) || (!is_text && literal::is_null(text)) {
            self.push_hole(Presence::Held);
            return true;
        }
        match is_text {
            // An accent may be part of its letter or stand after it, depending on the system.
            true if !text.is_ascii() => self.push(Value::Text(&text.nfc().collect::<String>())),
            true => self.push(Value::Text(text)),
            false => self.push(literal::parse(text, mark)),
        }
    }

    /// Appends a row that has no value.
    #[inline]
    pub(crate) fn push_hole(&mut self, presence: Presence) {
        let is_float = self.signal_type == SignalType::Float;
        self.bits.push(if is_float { f64::NAN.to_bits() } else { 0 });
        self.mark_last(presence);
    }

    #[inline]
    pub(crate) fn mark_last(&mut self, presence: Presence) {
        self.presence.resize(self.bits.len() - 1, Presence::Sample);
        self.presence.push(presence);
    }

    /// Searches only the newest labels, which keeps an enum small and free text linear.
    fn code_of(&mut self, text: &str) -> u64 {
        let newest = self.labels.len().saturating_sub(16)..self.labels.len();
        newest.rev().find(|code| self.labels[*code] == text).unwrap_or_else(|| {
            self.labels.push(text.to_owned());
            self.labels.len() - 1
        }) as u64
    }

    /// A copy of `rows`, in that order.
    pub(crate) fn gather(&self, rows: impl Iterator<Item = usize>) -> Self {
        let mut gathered = self.emptied();
        for row in rows {
            match self.presence(row) {
                Presence::Sample => _ = gathered.push(self.value(row)),
                hole => gathered.push_hole(hole),
            }
        }
        gathered
    }

    /// Removes the first `count` rows and returns them.
    pub(crate) fn take_front(&mut self, count: usize) -> Self {
        let mut rest = self.gather(count..self.len());
        rest.bits.reserve(count);
        let mut front = std::mem::replace(self, rest);
        front.bits.truncate(count);
        front.presence.truncate(count);
        front
    }

    pub(crate) fn discard_front(&mut self, count: usize) {
        if self.is_dense() && self.labels.is_empty() {
            self.bits.drain(..count);
        } else {
            self.take_front(count);
        }
    }

    /// The bits of each row's float or integer. False and true are the integers 0 and 1.
    pub(crate) fn bits(&self) -> &[u64] {
        &self.bits
    }

    /// The texts of a text column in order of appearance, perhaps with repeats.
    pub(crate) fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The finished column. Held rows must have been given their values.
    pub(crate) fn into_column(mut self) -> Column<'static> {
        let (rows, bits) = (self.bits.len(), self.bits.into_iter());
        let values = match self.signal_type {
            SignalType::Float => Values::Float(bits.map(f64::from_bits).collect()),
            SignalType::Int => Values::Int(bits.map(|bits| bits as i64).collect()),
            SignalType::Bool => Values::Bool(bits.map(|bits| bits != 0).collect()),
            SignalType::Text => {
                // Missing rows have code 0, which must name something.
                self.labels.resize(self.labels.len().max(1), String::new());
                let codes = bits.map(|bits| bits as u32).collect();
                Values::Text { codes, labels: self.labels.into() }
            }
        };
        if self.presence.is_empty() {
            return Column::dense(values);
        }
        self.presence.resize(rows, Presence::Sample);
        Column::sparse(values, self.presence)
    }

    /// Appends a finished column of the same type.
    pub(crate) fn append(&mut self, column: &Column<'_>) {
        if let (Some(floats), None) = (column.floats(), column.presence()) {
            return self.extend_bits(floats.iter().map(|float| float.to_bits()));
        }
        for row in 0..column.len() {
            match column.get(row) {
                Some(value) => _ = self.push(value),
                None => self.push_hole(Presence::Missing),
            }
            if column.presence_at(row) == Presence::Held {
                self.mark_last(Presence::Held);
            }
        }
    }
}
