use std::fmt;

use crate::{FieldKind, Key, field::key_part};

/// The values of a payload's fields, in order, padded with zeros. Eight is the limit.
pub type Words = [u64; 8];

/// A typed value on a wire or a bus. Declare one with [`payload!`](crate::payload).
#[diagnostic::on_unimplemented(note = "declare `{Self}` with `payload!`")]
pub trait Payload: Copy + fmt::Debug + 'static {
    /// The fields that say which instance this is.
    type Key: Key;
    /// Names and types, for whatever handles payloads without knowing their Rust type.
    const SCHEMA: &'static Schema;

    /// Which instance this is.
    fn key(&self) -> Self::Key;
    /// The value, without the key.
    fn to_words(&self) -> Words;
    /// Puts a key and a value together. Words of zero give every field's default.
    fn from_words(key: Self::Key, words: &Words) -> Self;

    /// That instance with every field false, zero or its enum's first variant.
    #[inline]
    fn blank(key: Self::Key) -> Self {
        Self::from_words(key, &Words::default())
    }
}

/// A field's name and kind.
pub type FieldSchema = (&'static str, FieldKind);

/// The description of a payload type.
#[derive(Debug, PartialEq, Eq)]
pub struct Schema {
    prefix: &'static str,
    name: &'static str,
    description: &'static str,
    keys: &'static [FieldSchema],
    fields: &'static [FieldSchema],
    id: u64,
}

impl Schema {
    /// Describes a payload. `name` is in snake case and unique within a model.
    pub const fn new(
        name: &'static str,
        description: &'static str,
        keys: &'static [FieldSchema],
        fields: &'static [FieldSchema],
    ) -> Self {
        assert!(keys.len() <= 4, "a payload has at most 4 key fields");
        assert!(fields.len() <= 8, "a payload has at most 8 fields beside its key");
        Self { prefix: "", name, description, keys, fields, id: stable_hash(name) }
    }

    /// The same payload under the name `prefix` + name.
    pub(crate) const fn prefixed(&self, prefix: &'static str) -> Self {
        Self { prefix, id: hash_on(stable_hash(prefix), self.name), ..*self }
    }

    /// The name, as in `door_motor` or `can.at_floor`.
    pub fn name(&self) -> String {
        format!("{}{}", self.prefix, self.name)
    }

    /// What the payload means, in a sentence or two.
    pub fn description(&self) -> &'static str {
        self.description.trim()
    }

    /// The fields that say which instance a value is.
    pub const fn keys(&self) -> &'static [FieldSchema] {
        self.keys
    }

    /// The fields that hold the value.
    pub const fn fields(&self) -> &'static [FieldSchema] {
        self.fields
    }

    /// A hash of the name, the same on every machine.
    pub const fn id(&self) -> u64 {
        self.id
    }

    /// The name of one instance, as in `door_motor.front.left`.
    pub fn instance_name(&self, instance: u64) -> String {
        self.keys.iter().enumerate().fold(self.name(), |name, (index, (_, kind))| {
            let part = kind.display(key_part(instance, index)).to_string();
            format!("{name}.{}", part.to_lowercase())
        })
    }

    /// Prints a value, as in `speed=Slow direction=Up`.
    pub fn display<'a>(&'a self, words: &'a Words) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            for (index, ((name, kind), bits)) in self.fields.iter().zip(words).enumerate() {
                let (gap, equals) = (&" "[..index.min(1)], &"="[..name.len().min(1)]);
                write!(f, "{gap}{name}{equals}{}", kind.display(*bits))?;
            }
            Ok(())
        })
    }
}

/// FNV-1a. Fingerprints and random streams depend on it, and it has to run at compile time.
pub const fn stable_hash(text: &str) -> u64 {
    hash_on(0xCBF2_9CE4_8422_2325, text)
}

const fn hash_on(mut hash: u64, text: &str) -> u64 {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() {
        hash = (hash ^ bytes[at] as u64).wrapping_mul(0x0100_0000_01B3);
        at += 1;
    }
    hash
}

/// Declares payload structs, with public fields.
///
/// Fields in square brackets are the key: they say which instance of a replicated payload a value
/// is. Each other field is a signal, here `valve.2.open` and `valve.2.flow`.
///
/// ```
/// # use simwatch_payloads::{Payload, payload};
/// payload! {
///     /// One of a tank's valves.
///     pub struct Valve as "valve" [number: u8] { open: bool, flow: f64 }
/// }
/// assert_eq!(Valve { number: 2, open: true, flow: 0.5 }.key(), 2);
/// ```
#[macro_export]
macro_rules! payload {
    ($(
        $(#[doc = $doc:literal])*
        $visibility:vis struct $type:ident as $name:literal
        $([$($key:ident: $key_type:ty),+])? { $($field:ident: $field_type:ty),* $(,)? }
    )+) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[allow(missing_docs, reason = "the payload's own text describes its fields")]
        $visibility struct $type {
            $($(pub $key: $key_type,)+)?
            $(pub $field: $field_type,)*
        }

        #[allow(unused, clippy::unused_unit, reason = "a key or value may have one field or none")]
        impl $crate::Payload for $type {
            type Key = ($($($key_type),+)?);
            const SCHEMA: &'static $crate::Schema = &$crate::Schema::new(
                $name,
                concat!($($doc),*),
                &[$($((stringify!($key), <$key_type as $crate::Field>::KIND)),+)?],
                &[$((stringify!($field), <$field_type as $crate::Field>::KIND)),*],
            );

            #[inline]
            fn key(&self) -> Self::Key {
                ($($(self.$key),+)?)
            }

            #[inline]
            fn to_words(&self) -> $crate::Words {
                let values = [$($crate::Field::to_bits(self.$field)),*];
                ::std::array::from_fn(|index| values.get(index).copied().unwrap_or(0))
            }

            #[inline]
            fn from_words(key: Self::Key, words: &$crate::Words) -> Self {
                let ($($($key),+)?) = key;
                let [$($field,)* ..] = *words;
                Self { $($($key,)+)? $($field: $crate::Field::from_bits($field),)* }
            }
        }
    )+};
}

/// Declares enums that payloads can hold. The first variant is the default.
///
/// ```
/// # use simwatch_payloads::payload_enum;
/// payload_enum! {
///     /// What a pump is doing.
///     pub enum Pumping { Off, Filling, Draining }
/// }
/// assert_eq!(Pumping::default(), Pumping::Off);
/// ```
#[macro_export]
macro_rules! payload_enum {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis enum $type:ident { $($(#[$about:meta])* $variant:ident),+ $(,)? }
    )+) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(missing_docs, reason = "most variants are one plain word")]
        $visibility enum $type { $($(#[$about])* $variant),+ }

        impl Default for $type {
            fn default() -> Self {
                $crate::Field::from_bits(0)
            }
        }

        impl $crate::Field for $type {
            const KIND: $crate::FieldKind = $crate::FieldKind::Enum(&[$(stringify!($variant)),+]);

            #[inline]
            fn to_bits(self) -> u64 {
                self as u64
            }

            #[inline]
            fn from_bits(bits: u64) -> Self {
                const ALL: &[$type] = &[$($type::$variant),+];
                *ALL.get(bits as usize).unwrap_or(&ALL[0])
            }
        }

        /// The variant's name in lower case, to be read in a sentence.
        impl ::std::fmt::Display for $type {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(&format!("{self:?}").to_lowercase())
            }
        }
    )+};
}
