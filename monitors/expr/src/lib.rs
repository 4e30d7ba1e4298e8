//! Expressions, as STL predicates, stream definitions and rule conditions share them.
//!
//! A [`Parser`] reads text into an [`Ast`], and a language adds its own forms as a [`Dialect`].
//! A [`Program`] is one expression, type-checked and ready to run on a row or on whole columns.
//!
//! ```
//! use simwatch_diagnostics::Source;
//! use simwatch_expr::{Parser, Plain, Program, Signals, Word};
//! use simwatch_payloads::signals::SignalType;
//!
//! let source = Source::new("formula", "abs(speed - 3) * 2");
//! let mut parser = Parser::new(&source)?;
//! let root = parser.expression(&mut Plain)?;
//! let mut scope = Signals::new([("speed", SignalType::Float)]);
//! let program = Program::compile(&source, &parser.into_ast(), root, &mut scope)?;
//! assert_eq!(program.row(&[Word::from(1.5)], &mut Vec::new()).float(), 3.0);
//! # Ok::<(), simwatch_diagnostics::Diagnostic>(())
//! ```

mod ast;
mod compile;
mod lexer;
mod operator;
mod parser;
mod program;
mod word;

pub use ast::{Ast, Expr, ExprId};
pub use compile::{Meaning, Scope, Signals};
pub use lexer::{Piece, Token, TokenKind};
pub use operator::{Arithmetic, Binary, Bitwise, Comparison, Connective, Unary};
pub use parser::{Dialect, Infix, Level, MAX_DEPTH, MAX_TOKENS, Parser, Plain, functions};
pub use program::{Cause, Fault, FaultKind, Operation, Program, Step};
pub use word::{Labels, Word};
