//! Gets or sets many variables with one call for each type.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::c_void,
    slice,
};

use super::variable::{Native, Variable};
use crate::number::Number;

/// Variables of one type.
pub(super) struct Group {
    pub(super) native: Native,
    references: Vec<u32>,
    /// The variables' positions. An array has one reference, and many of these.
    positions: Vec<usize>,
    /// A word for each position, which is room and alignment enough for any type.
    buffer: Vec<u64>,
}

/// The groups for the variables at these positions, and for the rest of their arrays.
pub(super) fn groups(
    variables: &[Variable],
    chosen: impl IntoIterator<Item = usize>,
) -> Vec<Group> {
    let firsts: BTreeSet<usize> = chosen.into_iter().map(|at| variables[at].array.start).collect();
    let mut groups = BTreeMap::new();
    for Variable { native, reference, array, .. } in firsts.into_iter().map(|at| &variables[at]) {
        let (references, positions, buffer) = Default::default();
        let empty = Group { native: *native, references, positions, buffer };
        let group = groups.entry(*native).or_insert(empty);
        group.references.push(*reference);
        group.positions.extend(array.clone());
        group.buffer.resize(group.positions.len(), 0);
    }
    groups.into_values().collect()
}

impl Group {
    /// The references and their number, then the values and theirs.
    pub(super) fn arguments(&mut self) -> (*const u32, usize, *mut c_void, usize) {
        let Self { references, buffer, .. } = self;
        (references.as_ptr(), references.len(), buffer.as_mut_ptr().cast(), buffer.len())
    }

    /// Fills the buffer from values that fit their variables.
    pub(super) fn pack(&mut self, values: &[Number]) {
        match self.native {
            Native::Float32 => self.fill(values, |value| value.float() as f32),
            Native::Float64 => self.fill(values, Number::float),
            Native::Int8 | Native::UInt8 | Native::Boolean => self.fill(values, |v| v.int() as u8),
            Native::Int16 | Native::UInt16 => self.fill(values, |value| value.int() as u16),
            Native::Int32 | Native::UInt32 | Native::WideBoolean => {
                self.fill(values, |value| value.int() as u32);
            }
            Native::Int64 | Native::UInt64 => self.fill(values, Number::int),
        }
    }

    pub(super) fn unpack(&mut self, values: &mut [Number]) {
        fn int(value: impl Into<i64>) -> Number {
            Number::Int(value.into())
        }
        match self.native {
            Native::Float32 => self.empty(values, |value: f32| Number::Float(value.into())),
            Native::Float64 => self.empty(values, Number::Float),
            Native::Int8 => self.empty::<i8>(values, int),
            Native::UInt8 => self.empty::<u8>(values, int),
            Native::Int16 => self.empty::<i16>(values, int),
            Native::UInt16 => self.empty::<u16>(values, int),
            Native::Int32 => self.empty::<i32>(values, int),
            Native::UInt32 => self.empty::<u32>(values, int),
            Native::Int64 => self.empty::<i64>(values, int),
            Native::UInt64 => {
                self.empty(values, |v: u64| int(i64::try_from(v).unwrap_or(i64::MAX)))
            }
            Native::Boolean => self.empty(values, |value: u8| int(value != 0)),
            Native::WideBoolean => self.empty(values, |value: i32| int(value != 0)),
        }
    }

    fn fill<T: Copy>(&mut self, values: &[Number], convert: impl Fn(Number) -> T) {
        self.slots().for_each(|(position, slot)| *slot = convert(values[position]));
    }

    fn empty<T: Copy>(&mut self, values: &mut [Number], convert: impl Fn(T) -> Number) {
        self.slots().for_each(|(position, slot)| values[position] = convert(*slot));
    }

    fn slots<'a, T: Copy + 'a>(&'a mut self) -> impl Iterator<Item = (usize, &'a mut T)> {
        const { assert!(size_of::<T>() <= size_of::<u64>()) };
        let (start, length) = (self.buffer.as_mut_ptr().cast::<T>(), self.buffer.len());
        // SAFETY: `T` is a number no wider than a word, and any bits make one.
        self.positions.iter().copied().zip(unsafe { slice::from_raw_parts_mut(start, length) })
    }
}
