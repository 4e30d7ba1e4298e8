use rtlola_frontend::mir::{FixedTy, FloatTy, IntTy, Type, UIntTy};
use simwatch_payloads::signals::SignalType;

use super::Lowering;
use crate::{
    Result,
    form::{ValueType, Width},
};

impl Lowering<'_> {
    /// The types of a value's fields. Nested tuples lie flat.
    pub(super) fn fields(&self, of: &Type) -> Result<Vec<ValueType>> {
        let integer = |bits, is_signed| (SignalType::Int, Width::Integer { bits, is_signed });
        let (signal, width) = match of {
            Type::Bool => (SignalType::Bool, Width::Full),
            Type::String => (SignalType::Text, Width::Full),
            Type::Float(FloatTy::Float64) => (SignalType::Float, Width::Full),
            Type::Float(FloatTy::Float32) => (SignalType::Float, Width::Single),
            Type::Int(IntTy::Int8) => integer(8, true),
            Type::Int(IntTy::Int16) => integer(16, true),
            Type::Int(IntTy::Int32) => integer(32, true),
            Type::Int(_) => (SignalType::Int, Width::Full),
            Type::UInt(UIntTy::UInt8) => integer(8, false),
            Type::UInt(UIntTy::UInt16) => integer(16, false),
            Type::UInt(UIntTy::UInt32) => integer(32, false),
            Type::UInt(_) => integer(64, false),
            Type::Fixed(size) | Type::UFixed(size) => {
                let bits = match size {
                    FixedTy::Fixed16_8 => 16,
                    FixedTy::Fixed32_16 => 32,
                    FixedTy::Fixed64_32 => 64,
                };
                let is_signed = matches!(of, Type::Fixed(_));
                (SignalType::Float, Width::Fixed { bits, fraction: bits / 2, is_signed })
            }
            Type::Option(inner) => return self.fields(inner),
            Type::Tuple(parts) if !parts.is_empty() => {
                let parts = parts.iter().map(|part| self.fields(part));
                return Ok(parts.collect::<Result<Vec<_>>>()?.concat());
            }
            Type::Tuple(_) | Type::Bytes | Type::Function { .. } => {
                return Err(self.refuse(
                    format!("no signal has the type {of}"),
                    "use a number, a Bool or a String",
                ));
            }
        };
        Ok(vec![ValueType { signal, width }])
    }
}

/// The type, be it optional or not.
pub(super) fn required(of: &Type) -> &Type {
    match of {
        Type::Option(inner) => required(inner),
        _ => of,
    }
}
