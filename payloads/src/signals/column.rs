use std::{borrow::Cow, fmt};

/// The type of a signal's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SignalType {
    /// A 64-bit float.
    Float,
    /// A 64-bit signed integer.
    Int,
    /// True or false.
    Bool,
    /// Text, or the name of an enum's variant.
    Text,
}

impl fmt::Display for SignalType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Float => "float",
            Self::Int => "int",
            Self::Bool => "bool",
            Self::Text => "text",
        })
    }
}

/// One value of a signal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants are those of `SignalType`")]
pub enum Value<'a> {
    Float(f64),
    Int(i64),
    Bool(bool),
    Text(&'a str),
}

impl Value<'_> {
    /// Its type.
    pub fn signal_type(self) -> SignalType {
        match self {
            Self::Float(_) => SignalType::Float,
            Self::Int(_) => SignalType::Int,
            Self::Bool(_) => SignalType::Bool,
            Self::Text(_) => SignalType::Text,
        }
    }

    /// As a number, with 0 and 1 for false and true. Text has none.
    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(value),
            Self::Int(value) => Some(value as f64),
            Self::Bool(value) => Some(value.into()),
            Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Float(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Bool(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// What one row says about one signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// The signal was sampled at this row.
    Sample,
    /// No sample, as in an empty cell. The row repeats the last value, which still stands.
    Held,
    /// No value is known: there has been no sample yet, or the last one has gone stale.
    /// The row holds NaN in a float column, and a value with no meaning in any other.
    Missing,
}

/// A column's data, one entry per row.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants are those of `SignalType`")]
pub enum Values<'a> {
    Float(Cow<'a, [f64]>),
    Int(Cow<'a, [i64]>),
    Bool(Cow<'a, [bool]>),
    /// Each code is an index into `labels`, which may repeat a label. Another batch may number
    /// the same labels differently, so compare by label.
    Text {
        codes: Cow<'a, [u32]>,
        labels: Cow<'a, [String]>,
    },
}

/// One signal's part of a [`Batch`](super::Batch). It owns its data or borrows it.
///
/// Every row has an entry, sampled or not (see [`Presence`]), so arithmetic can run over the
/// plain slice and look at the presence afterwards.
#[derive(Clone, Debug, PartialEq)]
pub struct Column<'a> {
    values: Values<'a>,
    presence: Option<Cow<'a, [Presence]>>,
}

impl<'a> Column<'a> {
    /// A column with a sample in every row.
    pub fn dense(values: Values<'a>) -> Self {
        Self { values, presence: None }
    }

    /// A column in which some rows have no sample. `values` must be as [`Presence`] describes.
    ///
    /// # Panics
    /// If the two differ in length.
    pub fn sparse(values: Values<'a>, presence: impl Into<Cow<'a, [Presence]>>) -> Self {
        let (dense, presence) = (Self::dense(values), presence.into());
        assert_eq!(dense.len(), presence.len(), "a column needs one presence per value");
        let has_holes = presence.iter().any(|row| *row != Presence::Sample);
        Self { presence: has_holes.then_some(presence), ..dense }
    }

    /// The type of the values.
    pub fn signal_type(&self) -> SignalType {
        match self.values {
            Values::Float(_) => SignalType::Float,
            Values::Int(_) => SignalType::Int,
            Values::Bool(_) => SignalType::Bool,
            Values::Text { .. } => SignalType::Text,
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Float(values) => values.len(),
            Values::Int(values) => values.len(),
            Values::Bool(values) => values.len(),
            Values::Text { codes, .. } => codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The data.
    pub fn values(&self) -> &Values<'a> {
        &self.values
    }

    /// The data of a float column, with NaN where it is missing.
    pub fn floats(&self) -> Option<&[f64]> {
        match &self.values {
            Values::Float(values) => Some(values),
            _ => None,
        }
    }

    /// Each row's presence, or `None` if every row is a sample.
    pub fn presence(&self) -> Option<&[Presence]> {
        self.presence.as_deref()
    }

    /// One row's presence.
    #[inline]
    pub fn presence_at(&self, row: usize) -> Presence {
        self.presence.as_ref().map_or(Presence::Sample, |presence| presence[row])
    }

    /// The value that stands at `row`, sampled or held.
    #[inline]
    pub fn get(&self, row: usize) -> Option<Value<'_>> {
        (self.presence_at(row) != Presence::Missing).then(|| match &self.values {
            Values::Float(values) => Value::Float(values[row]),
            Values::Int(values) => Value::Int(values[row]),
            Values::Bool(values) => Value::Bool(values[row]),
            Values::Text { codes, labels } => Value::Text(&labels[codes[row] as usize]),
        })
    }

    /// The value sampled at `row`, if any.
    #[inline]
    pub fn sample(&self, row: usize) -> Option<Value<'_>> {
        self.get(row).filter(|_| self.presence_at(row) == Presence::Sample)
    }

    /// A view of `rows`, with nothing copied.
    pub fn slice(&self, rows: std::ops::Range<usize>) -> Column<'_> {
        let presence = self.presence.as_ref().map(|presence| presence[rows.clone()].into());
        let values = match &self.values {
            Values::Float(values) => Values::Float(values[rows].into()),
            Values::Int(values) => Values::Int(values[rows].into()),
            Values::Bool(values) => Values::Bool(values[rows].into()),
            Values::Text { codes, labels } => {
                Values::Text { codes: codes[rows].into(), labels: labels[..].into() }
            }
        };
        Column { values, presence }
    }
}

macro_rules! dense_column_from {
    ($($variant:ident($item:ty)),*) => {$(
        impl From<Vec<$item>> for Column<'_> {
            fn from(values: Vec<$item>) -> Self {
                Self::dense(Values::$variant(values.into()))
            }
        }

        impl<'a> From<&'a [$item]> for Column<'a> {
            fn from(values: &'a [$item]) -> Self {
                Self::dense(Values::$variant(values.into()))
            }
        }

        impl<const N: usize> From<[$item; N]> for Column<'_> {
            fn from(values: [$item; N]) -> Self {
                Vec::from(values).into()
            }
        }
    )*};
}
dense_column_from!(Float(f64), Int(i64), Bool(bool));

/// Collects a text column.
impl<'t> FromIterator<&'t str> for Column<'_> {
    fn from_iter<I: IntoIterator<Item = &'t str>>(texts: I) -> Self {
        let mut known = std::collections::BTreeMap::new();
        let mut labels = Vec::new();
        let code_of = |text: &'t str| {
            *known.entry(text).or_insert_with(|| {
                labels.push(text.to_owned());
                labels.len() as u32 - 1
            })
        };
        let codes = texts.into_iter().map(code_of).collect();
        Self::dense(Values::Text { codes, labels: labels.into() })
    }
}
