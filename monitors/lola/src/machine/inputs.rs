//! Brings the columns of a batch into the types that the inputs declare.

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::{Labels, Word};
use simwatch_payloads::signals::{Column, Presence, SignalType, Value, Values};

use crate::{Result, form::ValueType};

/// Whether a signal of the type `found` can feed an input of the type `declared`.
pub(crate) fn check_type(name: &str, declared: ValueType, found: SignalType) -> Result<()> {
    if found == SignalType::Text && declared.signal != SignalType::Text {
        return Err(Diagnostic::new(format!("`{name}` holds text, but is declared as {declared}"))
            .hint("declare it as a string and compare it with texts, or look for a stray word in the log"));
    }
    Ok(())
}

/// One input's part of some rows.
#[derive(Default)]
pub(super) struct Converted {
    pub(super) words: Vec<Word>,
    /// The number of each label of the batch at hand, once it has come up.
    numbers: Vec<Option<u32>>,
}

impl Converted {
    pub(super) fn begin_batch(&mut self) {
        self.numbers.clear();
    }

    /// Converts `column`. A row with a value that the type does not hold gets none, and the first
    /// such sample is named.
    pub(super) fn fill(
        &mut self,
        column: &Column<'_>,
        of: ValueType,
        labels: &mut Labels,
    ) -> Option<usize> {
        let (words, none) = (&mut self.words, Word::missing(of.signal));
        words.clear();
        match (column.values(), of.signal) {
            (Values::Float(values), SignalType::Float) => words.extend(Word::from_floats(values)),
            (Values::Int(values), SignalType::Int) => {
                words.extend(values.iter().map(|value| Word::from(Some(*value))));
            }
            (Values::Bool(values), SignalType::Bool) => {
                words.extend(values.iter().map(|value| Word::from(Some(*value))));
            }
            (Values::Text { codes, labels: texts }, SignalType::Text) => {
                self.numbers.resize(texts.len(), None);
                words.extend(codes.iter().map(|code| {
                    let known = self.numbers.get_mut(*code as usize);
                    let number = known.map(|known| {
                        *known.get_or_insert_with(|| labels.number(&texts[*code as usize]))
                    });
                    Word::from(number.map(i64::from))
                }));
            }
            _ => words.extend((0..column.len()).map(|row| {
                column.get(row).and_then(|value| convert(value, of.signal, labels)).unwrap_or(none)
            })),
        }
        for (word, presence) in words.iter_mut().zip(column.presence().unwrap_or_default()) {
            *word = if *presence == Presence::Missing { none } else { *word };
        }
        let narrowing = of.narrowing();
        if !narrowing.is_empty() {
            words.iter_mut().for_each(|word| *word = ValueType::narrowed(&narrowing, *word));
        } else if (column.signal_type(), of.signal) == (SignalType::Float, SignalType::Float) {
            return None;
        }
        let was_known = |row: usize| {
            column.sample(row).is_some_and(|value| !value.as_f64().is_some_and(f64::is_nan))
        };
        (0..words.len()).find(|row| words[*row].is_missing(of.signal) && was_known(*row))
    }
}

fn convert(value: Value<'_>, to: SignalType, labels: &mut Labels) -> Option<Word> {
    if to == SignalType::Text {
        return Some(Some(i64::from(labels.number(&value.to_string()))).into());
    }
    let number = value.as_f64()?;
    match to {
        SignalType::Float => Some(number.into()),
        SignalType::Bool => (number == 0.0 || number == 1.0).then(|| Some(number == 1.0).into()),
        _ => (number.fract() == 0.0 && number.abs() < i64::MAX as f64)
            .then(|| Some(number as i64).into()),
    }
}
