use std::fmt;

use crate::Time;

/// How the 64 bits of a payload's field are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// 0 or 1.
    Bool,
    /// Two's complement.
    Int,
    /// The bits of an `f64`.
    Float,
    /// Nanoseconds.
    Time,
    /// An index into these names.
    Enum(&'static [&'static str]),
}

impl FieldKind {
    /// Prints `bits` as a value of this kind.
    pub fn display(self, bits: u64) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            Self::Bool => write!(f, "{}", bits != 0),
            Self::Int => write!(f, "{}", bits.cast_signed()),
            // Six decimals hide the rounding noise of integrated values.
            Self::Float => write!(f, "{}", (f64::from_bits(bits) * 1e6).round() / 1e6),
            Self::Time => write!(f, "{}", Time::from_bits(bits)),
            Self::Enum(names) => f.write_str(names.get(bits as usize).unwrap_or(&"?")),
        })
    }

    /// Reads a value as a person types it; names match in any letter case.
    pub fn parse(self, text: &str) -> Option<u64> {
        let index_in = |names: &[&str]| {
            names.iter().position(|name| name.eq_ignore_ascii_case(text)).map(|at| at as u64)
        };
        match self {
            Self::Bool => index_in(&["false", "true"]),
            Self::Int => text.parse().ok().map(i64::cast_unsigned),
            Self::Float => text.parse().ok().map(<f64 as Field>::to_bits),
            Self::Time => text.parse().ok().map(Time::to_bits),
            Self::Enum(names) => index_in(names),
        }
    }
}

/// A type that a payload can hold. [`payload_enum!`](crate::payload_enum) declares new ones.
#[diagnostic::on_unimplemented(
    note = "a payload holds `bool`, integers, `f64`, `Time`, and enums declared with `payload_enum!`"
)]
pub trait Field: Copy {
    /// How the bits are to be read.
    const KIND: FieldKind;
    /// The value as bits. Two values count as the same when their bits are.
    fn to_bits(self) -> u64;
    /// The inverse of `to_bits`.
    fn from_bits(bits: u64) -> Self;
}

macro_rules! fields {
    ($($($type:ty),+ as $kind:ident: |$value:ident| $to:expr, |$bits:ident| $from:expr;)+) => {$($(
        impl Field for $type {
            const KIND: FieldKind = FieldKind::$kind;
            #[inline]
            fn to_bits(self) -> u64 {
                let $value = self;
                $to
            }
            #[inline]
            fn from_bits($bits: u64) -> Self {
                $from
            }
        }
    )+)+};
}

fields! {
    bool as Bool: |value| value.into(), |bits| bits != 0;
    u8, u16, u32, i8, i16, i32, i64 as Int: |value| value as u64, |bits| bits as Self;
    // Adding zero turns -0.0 into 0.0, so that the two are not a change.
    f64 as Float: |value| (value + 0.0).to_bits(), |bits| f64::from_bits(bits);
    Time as Time: |value| value.as_nanos() as u64, |bits| Time::nanos(bits as i64);
}

/// What tells the instances of a replicated payload apart: nothing, one field, or a tuple of up
/// to four. Each part must fit in 16 bits.
pub trait Key: Copy {
    /// The parts side by side, the first in the lowest 16 bits.
    fn pack(self) -> u64;
    /// The inverse of `pack`.
    fn unpack(instance: u64) -> Self;
}

/// Part number `index` of a packed key.
#[inline]
pub(crate) fn key_part(instance: u64, index: usize) -> u64 {
    (instance >> (16 * index)) & 0xFFFF
}

impl Key for () {
    #[inline]
    fn pack(self) -> u64 {
        0
    }
    #[inline]
    fn unpack(_: u64) {}
}

impl<A: Field> Key for A {
    #[inline]
    fn pack(self) -> u64 {
        self.to_bits() & 0xFFFF
    }
    #[inline]
    fn unpack(instance: u64) -> Self {
        A::from_bits(instance)
    }
}

macro_rules! tuple_keys {
    ($(($($part:ident $index:tt),+))+) => {$(
        impl<$($part: Field),+> Key for ($($part,)+) {
            #[inline]
            fn pack(self) -> u64 {
                $(self.$index.pack() << (16 * $index))|+
            }
            #[inline]
            fn unpack(instance: u64) -> Self {
                ($($part::from_bits(key_part(instance, $index)),)+)
            }
        }
    )+};
}

tuple_keys! { (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) }
