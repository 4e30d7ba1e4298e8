//! Lowers expressions. A tuple becomes a register for each field, and the default of an optional
//! value is handed down to the read that may need it.

use std::ops::Range;

use regex_lite::Regex;
use rtlola_frontend::mir::{ArithLogOp, Constant, Expression, ExpressionKind, Type};
use simwatch_expr::{Arithmetic, Bitwise, Comparison, Connective, Operation, Unary, Word};
use simwatch_payloads::signals::SignalType::{Bool, Float, Int, Text};

use super::{Lowering, bytes, types::required};
use crate::{
    Result,
    form::{Instruction, Origin, Piece, Register, ValueType, Width},
};

impl Lowering<'_> {
    pub(super) fn scalar(&mut self, expression: &Expression) -> Result<Register> {
        Ok(self.value(expression, None)?[0])
    }

    pub(super) fn values<'e>(
        &mut self,
        parts: impl IntoIterator<Item = &'e Expression>,
    ) -> Result<Vec<Register>> {
        let parts = parts.into_iter().map(|part| self.value(part, None));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    pub(super) fn value(
        &mut self,
        expression: &Expression,
        defaults: Option<&[Register]>,
    ) -> Result<Vec<Register>> {
        let outer = self.builder.span.clone();
        if !expression.span.is_unknown() {
            self.builder.span = bytes(expression.span);
        }
        let results = self.value_here(expression, defaults);
        self.builder.span = outer;
        results
    }

    /// Which of the fields of several types belong to the one at `index`.
    pub(super) fn part_of<'t>(
        &self,
        types: impl Iterator<Item = &'t Type>,
        index: usize,
    ) -> Result<Range<usize>> {
        types
            .take(index + 1)
            .try_fold(0..0, |last, of| Ok(last.end..last.end + self.fields(of)?.len()))
    }

    fn no_values(&mut self, of: &Type) -> Result<Vec<Register>> {
        Ok(self
            .fields(of)?
            .into_iter()
            .map(|of| self.builder.register(of, Origin::Other))
            .collect())
    }

    fn value_here(
        &mut self,
        expression: &Expression,
        defaults: Option<&[Register]>,
    ) -> Result<Vec<Register>> {
        let of = self.fields(&expression.ty)?[0];
        let result = match &expression.kind {
            ExpressionKind::LoadConstant(constant) => self.constant(constant, of)?,
            ExpressionKind::ArithLog(operator, operands) => {
                self.operator(*operator, operands, of)?
            }
            ExpressionKind::Function(name, arguments) => self.function(name, arguments, of)?,
            ExpressionKind::Convert { expr } => {
                let value = self.scalar(expr)?;
                let converted = match (self.builder.type_of(value).signal, of.signal) {
                    (Int, Float) => self.builder.compute(Operation::ToFloat, &[value], of),
                    (Float, Int) => self.builder.compute(Operation::ToInt, &[value], of),
                    _ => value,
                };
                self.builder.narrow(converted, of)
            }
            ExpressionKind::StreamAccess { target, parameters, access_kind } => {
                let none = self.no_values(&expression.ty)?;
                let results =
                    self.access(*target, parameters, *access_kind, defaults.unwrap_or(&none))?;
                if let [result] = results[..] {
                    self.builder.cite(result);
                }
                return Ok(results);
            }
            ExpressionKind::ParameterAccess(_, parameter) => {
                let fields = self.key_fields(self.reader, *parameter)?;
                let key = &self.builder.form.streams[self.reader].parameters;
                return Ok(key[fields].iter().map(|field| field.register).collect());
            }
            ExpressionKind::LambdaParameterAccess { wref, pref } => {
                let target = self.index(self.mir.instance_aggregation(*wref).target);
                let key = self.filter_key.get(self.key_fields(target, *pref)?);
                return key.map(<[_]>::to_vec).ok_or_else(|| {
                    self.refuse(
                        "a filter sees only its own key",
                        "move the inner one into an output",
                    )
                });
            }
            ExpressionKind::Ite { condition, consequence, alternative } => {
                let condition = self.scalar(condition)?;
                let (a, b) =
                    (self.value(consequence, defaults)?, self.value(alternative, defaults)?);
                let choose = |(a, b)| {
                    let of = self.builder.type_of(a);
                    let operation = Operation::Choose { missing: Word::missing(of.signal) };
                    self.builder.compute(operation, &[condition, a, b], of)
                };
                return Ok(a.into_iter().zip(b).map(choose).collect());
            }
            ExpressionKind::Tuple(parts) => return self.values(parts),
            ExpressionKind::TupleAccess(tuple, index) => {
                let Type::Tuple(parts) = required(&tuple.ty) else {
                    return Err(self.refuse("this is not a tuple", "remove the index"));
                };
                let fields = self.part_of(parts.iter(), *index)?;
                let mut all = self.no_values(&tuple.ty)?;
                if let Some(defaults) = defaults {
                    all[fields.clone()].copy_from_slice(defaults);
                }
                return Ok(self.value(tuple, Some(&all))?[fields].to_vec());
            }
            ExpressionKind::Default { expr, default } => {
                let defaults = self.value(default, defaults)?;
                return self.value(expr, Some(&defaults));
            }
        };
        Ok(vec![result])
    }

    fn constant(&mut self, constant: &Constant, of: ValueType) -> Result<Register> {
        let value = match constant {
            Constant::Str(text) => self.builder.label(text),
            Constant::Bool(value) => Some(*value).into(),
            Constant::UInt(value) => i64::try_from(*value).ok().into(),
            Constant::Int(value) => Some(*value).into(),
            Constant::Float(value) => (*value).into(),
            Constant::Decimal(value) => value.to_string().parse().unwrap_or(f64::NAN).into(),
        };
        // An integer may lie outside its width, as long as it is only compared.
        let narrowing = if of.signal == Float { of.narrowing() } else { Vec::new() };
        let value = ValueType::narrowed(&narrowing, value);
        if value.is_missing(of.signal) {
            return Err(self.refuse(
                format!("this number is out of range for {of}"),
                "use a wider type; integers of any type stay below 2^63",
            ));
        }
        Ok(self.builder.constant(value, of))
    }

    fn operator(
        &mut self,
        operator: ArithLogOp,
        operands: &[Expression],
        of: ValueType,
    ) -> Result<Register> {
        use ArithLogOp::*;
        let arithmetic = |operator| numeric(operator, of);
        let operation = match operator {
            Eq => return self.comparison(Comparison::Equal, operands),
            Ne => return self.comparison(Comparison::Unequal, operands),
            Lt => return self.comparison(Comparison::Less, operands),
            Le => return self.comparison(Comparison::AtMost, operands),
            Gt => return self.comparison(Comparison::Greater, operands),
            Ge => return self.comparison(Comparison::AtLeast, operands),
            BitNot | BitAnd | BitOr | BitXor => {
                let bits = self.bits(operator, operands, of)?;
                return Ok(self.builder.narrow(bits, of));
            }
            Not => Operation::Not,
            And => Operation::Connective(Connective::And),
            Or => Operation::Connective(Connective::Or),
            Neg if of.signal == Float => Operation::FloatUnary(Unary::Negate),
            Neg => Operation::IntNegate,
            Add => arithmetic(Arithmetic::Add),
            Sub => arithmetic(Arithmetic::Subtract),
            Mul => arithmetic(Arithmetic::Multiply),
            Div => arithmetic(Arithmetic::Divide),
            Rem => arithmetic(Arithmetic::Remainder),
            Pow => arithmetic(Arithmetic::Power),
            Shl => Operation::Bitwise(Bitwise::ShiftLeft),
            Shr => Operation::Bitwise(Bitwise::ShiftRight),
        };
        self.apply(operation, operands, of)
    }

    fn apply(
        &mut self,
        operation: Operation,
        operands: &[Expression],
        of: ValueType,
    ) -> Result<Register> {
        let operands = self.values(operands)?;
        let result = self.builder.compute(operation, &operands, of);
        Ok(self.builder.narrow(result, of))
    }

    /// Bit operators with no check of width between them, so that `flags & ~mask` works on
    /// a UInt64, although `~mask` alone is out of range.
    fn bits(
        &mut self,
        operator: ArithLogOp,
        operands: &[Expression],
        of: ValueType,
    ) -> Result<Register> {
        use ArithLogOp::*;
        let mut registers = Vec::new();
        for operand in operands {
            registers.push(match &operand.kind {
                ExpressionKind::ArithLog(inner @ (BitNot | BitAnd | BitOr | BitXor), operands) => {
                    self.bits(*inner, operands, of)?
                }
                _ => self.scalar(operand)?,
            });
        }
        if operator == BitNot {
            let ones = match of.width {
                Width::Integer { bits: bits @ ..64, is_signed: false } => (1 << bits) - 1,
                _ => -1,
            };
            registers.push(self.builder.constant(Some::<i64>(ones).into(), of));
        }
        let operator = match operator {
            BitAnd => Bitwise::And,
            BitOr => Bitwise::Or,
            _ => Bitwise::Xor,
        };
        Ok(self.builder.compute(Operation::Bitwise(operator), &registers, of))
    }

    fn comparison(&mut self, relation: Comparison, sides: &[Expression]) -> Result<Register> {
        let (left, right) = (self.value(&sides[0], None)?, self.value(&sides[1], None)?);
        if !relation.is_equality()
            && (left.len() > 1 || self.builder.type_of(left[0]).signal == Text)
        {
            return Err(
                self.refuse("strings and tuples have no order", "compare them by `==` or `!=`")
            );
        }
        let join = if relation == Comparison::Equal { Connective::And } else { Connective::Or };
        let mut whole = None;
        for (a, b) in left.into_iter().zip(right) {
            let operation = match self.builder.type_of(a).signal {
                Float => Operation::CompareFloats(relation),
                _ => Operation::CompareInts(relation),
            };
            let part = self.builder.compute(operation, &[a, b], Bool);
            whole = Some(whole.map_or(part, |whole| {
                self.builder.compute(Operation::Connective(join), &[whole, part], Bool)
            }));
        }
        Ok(whole.expect("every type has a field"))
    }

    fn function(
        &mut self,
        name: &str,
        arguments: &[Expression],
        of: ValueType,
    ) -> Result<Register> {
        let operation = match name {
            "format" => {
                let pieces = self.pieces(arguments)?;
                let result = self.builder.register(Text, Origin::Other);
                self.builder.instructions.push(Instruction::Format { pieces, result });
                return Ok(result);
            }
            "matches" => return self.matches(arguments),
            "round" => return self.round(arguments, of),
            "min" => numeric(Arithmetic::Min, of),
            "max" => numeric(Arithmetic::Max, of),
            "abs" if of.signal == Int => Operation::IntAbs,
            "abs" => Operation::FloatUnary(Unary::Abs),
            "sqrt" => Operation::FloatUnary(Unary::Sqrt),
            "sin" => Operation::FloatUnary(Unary::Sin),
            "cos" => Operation::FloatUnary(Unary::Cos),
            "tan" => Operation::FloatUnary(Unary::Tan),
            "arcsin" => Operation::FloatUnary(Unary::Asin),
            "arccos" => Operation::FloatUnary(Unary::Acos),
            "arctan" => Operation::FloatUnary(Unary::Atan),
            _ => {
                return Err(self.refuse(format!("`{name}` does not apply to signals"), "remove it"));
            }
        };
        self.apply(operation, arguments, of)
    }

    fn round(&mut self, arguments: &[Expression], of: ValueType) -> Result<Register> {
        let (value, digits) = (self.scalar(&arguments[0])?, self.scalar(&arguments[1])?);
        let ten = self.builder.constant(10.0.into(), Float);
        let mut compute =
            |operation, operands: &[Register]| self.builder.compute(operation, operands, of);
        let digits = compute(Operation::ToFloat, &[digits]);
        let scale = compute(Operation::Float(Arithmetic::Power), &[ten, digits]);
        let scaled = compute(Operation::Float(Arithmetic::Multiply), &[value, scale]);
        let whole = compute(Operation::FloatUnary(Unary::Round), &[scaled]);
        let result = compute(Operation::Float(Arithmetic::Divide), &[whole, scale]);
        Ok(self.builder.narrow(result, of))
    }

    fn literal<'e>(&self, expression: &'e Expression) -> Result<&'e str> {
        match &expression.kind {
            ExpressionKind::LoadConstant(Constant::Str(text)) => Ok(text),
            _ => Err(self.refuse("this needs a fixed text", "write the text in quotes")),
        }
    }

    fn matches(&mut self, arguments: &[Expression]) -> Result<Register> {
        let text = self.scalar(&arguments[0])?;
        let pattern = Regex::new(self.literal(&arguments[1])?).map(Box::new).map_err(|error| {
            self.refuse("this regular expression is not valid", &error.to_string())
        })?;
        let result = self.builder.register(Bool, Origin::Other);
        self.builder.instructions.push(Instruction::Matches { text, pattern, result });
        Ok(result)
    }

    /// The text that `format` makes of a template and the values after it.
    pub(super) fn pieces(&mut self, arguments: &[Expression]) -> Result<Vec<Piece>> {
        let (mut pieces, mut values) = (Vec::new(), arguments[1..].iter());
        for (index, text) in self.literal(&arguments[0])?.split("{{}}").enumerate() {
            if index > 0 {
                let value = values.next().ok_or_else(|| {
                    self.refuse(
                        "this text has more placeholders than values",
                        "give a value for each `{{}}`",
                    )
                })?;
                spell(&value.ty, &mut self.value(value, None)?.into_iter(), &mut pieces);
            }
            pieces.push(Piece::Text(text.to_owned()));
        }
        Ok(pieces)
    }
}

fn numeric(operator: Arithmetic, of: ValueType) -> Operation {
    if of.signal == Float { Operation::Float(operator) } else { Operation::Int(operator) }
}

fn spell(of: &Type, fields: &mut dyn Iterator<Item = Register>, pieces: &mut Vec<Piece>) {
    let Type::Tuple(parts) = required(of) else {
        return pieces.extend(fields.next().map(Piece::Value));
    };
    for (index, part) in parts.iter().enumerate() {
        pieces.push(Piece::Text(if index == 0 { "(" } else { ", " }.to_owned()));
        spell(part, fields, pieces);
    }
    pieces.push(Piece::Text(")".to_owned()));
}
