use std::{
    collections::BTreeMap,
    ops::{Range, RangeInclusive},
    sync::{Arc, Mutex},
};

use simwatch_kernel::Quantity;
use simwatch_payloads::{FieldKind, Schema};

use crate::{copies::lock, number::Number};

/// A variable's type, as the FMU's functions take it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Native {
    Float32,
    Float64,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Boolean,
    /// FMI 2's, which is an `int`.
    WideBoolean,
}

impl Native {
    /// The lowest and highest value, unless it is a float. A signal cannot hold all of `UInt64`.
    pub(super) fn whole_range(self) -> Option<(i64, i64)> {
        Some(match self {
            Self::Float32 | Self::Float64 => return None,
            Self::Int8 => (i8::MIN.into(), i8::MAX.into()),
            Self::UInt8 => (0, u8::MAX.into()),
            Self::Int16 => (i16::MIN.into(), i16::MAX.into()),
            Self::UInt16 => (0, u16::MAX.into()),
            Self::Int32 => (i32::MIN.into(), i32::MAX.into()),
            Self::UInt32 => (0, u32::MAX.into()),
            Self::Int64 => (i64::MIN, i64::MAX),
            Self::UInt64 => (0, i64::MAX),
            Self::Boolean | Self::WideBoolean => (0, 1),
        })
    }

    fn is_boolean(self) -> bool {
        matches!(self, Self::Boolean | Self::WideBoolean)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Causality {
    Input,
    Output,
    Other,
}

/// An enumeration's names and values.
pub(super) type Items = Arc<[(String, i64)]>;

/// A scalar variable, or one element of an array.
#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) reference: u32,
    pub(super) native: Native,
    pub(super) causality: Causality,
    /// Whether a scenario may give it a value to start from.
    pub(super) is_parameter: bool,
    /// Whether it keeps its first value for the whole run.
    pub(super) is_fixed: bool,
    pub(super) start: Number,
    pub(super) limits: RangeInclusive<f64>,
    pub(super) items: Option<Items>,
    /// The variables that share its reference as one array, which is got and set whole.
    pub(super) array: Range<usize>,
}

impl Variable {
    pub(super) fn quantity(&self, prefix: &str) -> Quantity {
        let start = self.start.float();
        let limits = self.limits.start().min(start)..=self.limits.end().max(start);
        Quantity::new(format!("{prefix}{}", self.name), start, limits)
    }

    /// The nearest value that it can hold, or `None` if there is none.
    #[inline]
    pub(super) fn fit(&self, value: Number) -> Option<Number> {
        Some(match (self.native, self.native.whole_range(), &self.items) {
            (Native::Float32, ..) => Number::Float((value.float() as f32).into()),
            (_, None, _) => Number::Float(value.float()),
            _ if value.is_nan() => return None,
            (native, ..) if native.is_boolean() => Number::Int((value.int() != 0).into()),
            (.., Some(items)) => {
                let distance = |item: &i64| (*item as f64 - value.float()).abs();
                let values = items.iter().map(|item| item.1);
                Number::Int(values.min_by(|a, b| distance(a).total_cmp(&distance(b)))?)
            }
            (_, Some((least, most)), None) => Number::Int(value.int().clamp(least, most)),
        })
    }

    /// A value as the bits of its signal.
    #[inline]
    pub(super) fn bits(&self, value: Number) -> u64 {
        match (value, &self.items) {
            (Number::Float(_), _) => value.to_bits(FieldKind::Float).unwrap_or_default(),
            (Number::Int(value), None) => value.cast_unsigned(),
            (Number::Int(value), Some(items)) => {
                items.iter().position(|item| item.1 == value).unwrap_or(items.len()) as u64
            }
        }
    }

    /// A payload whose one field has no name, so that the signal has the variable's own.
    ///
    /// Schemas are `'static`, so each distinct one is leaked, once.
    pub(super) fn schema(&self, prefix: &str) -> &'static Schema {
        type Key = (String, Native, Option<Items>);
        static KNOWN: Mutex<BTreeMap<Key, &'static Schema>> = Mutex::new(BTreeMap::new());
        let key = (format!("{prefix}{}", self.name), self.native, self.items.clone());
        lock(&KNOWN).entry(key).or_insert_with_key(|(name, native, items)| {
            let kind = match items {
                Some(items) => {
                    let names = items.iter().map(|item| &*item.0.clone().leak());
                    // The last stands for any value that the FMU has not declared.
                    FieldKind::Enum(names.chain(["?"]).collect::<Vec<_>>().leak())
                }
                None if native.is_boolean() => FieldKind::Bool,
                None if native.whole_range().is_some() => FieldKind::Int,
                None => FieldKind::Float,
            };
            Box::leak(Box::new(Schema::new(name.clone().leak(), "", &[], vec![("", kind)].leak())))
        })
    }
}
