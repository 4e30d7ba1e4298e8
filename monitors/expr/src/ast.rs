use std::{collections::BTreeSet, ops::Range};

use crate::{Binary, Unary};

/// Names an expression in its [`Ast`]. Operands come before whatever uses them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExprId(u32);

/// One node of an [`Ast`]. `X` is what a [`Dialect`](crate::Dialect) adds.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr<X> {
    /// A number written with a point or an exponent, or too large for an integer.
    Float(f64),
    /// A whole number.
    Int(i64),
    /// `true` or `false`.
    Bool(bool),
    /// Text in quotes, without them.
    Text(String),
    /// A name, without backquotes.
    Name(String),
    /// An operator or function of one operand.
    Unary(Unary, ExprId),
    /// An operator or function of two operands.
    Binary(Binary, [ExprId; 2]),
    /// `if` the first `then` the second `else` the third.
    Choice([ExprId; 3]),
    /// A form of the dialect, with its operands.
    Extension(X, Vec<ExprId>),
}

impl<X> Expr<X> {
    /// The expressions that it is made of.
    pub fn operands(&self) -> &[ExprId] {
        match self {
            Self::Float(_) | Self::Int(_) | Self::Bool(_) | Self::Text(_) | Self::Name(_) => &[],
            Self::Unary(_, operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) => operands,
            Self::Choice(operands) => operands,
            Self::Extension(_, operands) => operands,
        }
    }
}

/// All the expressions of one text.
///
/// They lie in a flat list, so no pass over them recurses, however deep they nest. One node may be
/// the operand of many, which is how a named expression is used twice.
#[derive(Clone, Debug)]
pub struct Ast<X> {
    nodes: Vec<(Expr<X>, Range<usize>)>,
}

impl<X> Ast<X> {
    pub(crate) fn new() -> Self {
        Self { nodes: Vec::new() }
    }

    pub(crate) fn add(&mut self, expr: Expr<X>, span: Range<usize>) -> ExprId {
        self.nodes.push((expr, span));
        ExprId(self.nodes.len() as u32 - 1)
    }

    /// The bytes of the source that an expression was read from.
    pub fn span(&self, id: ExprId) -> Range<usize> {
        self.nodes[id.0 as usize].1.clone()
    }

    /// `root` and what it is made of, each once and operands first. The operands of an
    /// expression for which `is_leaf` holds are left out.
    pub fn parts(&self, root: ExprId, mut is_leaf: impl FnMut(ExprId) -> bool) -> Vec<ExprId> {
        let (mut found, mut unvisited) = (BTreeSet::new(), vec![root]);
        while let Some(id) = unvisited.pop() {
            if found.insert(id) && !is_leaf(id) {
                unvisited.extend(self[id].operands());
            }
        }
        found.into_iter().collect()
    }
}

impl<X> std::ops::Index<ExprId> for Ast<X> {
    type Output = Expr<X>;

    fn index(&self, id: ExprId) -> &Expr<X> {
        &self.nodes[id.0 as usize].0
    }
}
