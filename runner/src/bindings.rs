//! Gives a specification its inputs under other names, or computed from other signals.

use std::{convert::Infallible, str::FromStr};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_expr::{Expr, Labels, Meaning, Parser, Plain, Program, Scope, TokenKind, Word};
use simwatch_monitors::{Finding, MonitorReport, SignalMonitor, SignalOptions};
use simwatch_payloads::signals::{Batch, Column, Presence, SignalType, Value, Values};

type TypeOf<'t> = dyn FnMut(&str) -> Result<SignalType, Diagnostic> + 't;

/// What a specification's name stands for in a source: `speed = gnss.Speed` for another signal,
/// or `speed = speed_mph * 0.44704` for a float that is computed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    name: String,
    value: String,
}

impl FromStr for Binding {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        match text
            .split_once('=')
            .map(|(name, value)| (name.trim().trim_matches('`'), value.trim()))
        {
            Some((name, value)) if !name.is_empty() && !value.is_empty() => {
                Ok(Self { name: name.to_owned(), value: value.to_owned() })
            }
            _ => Err(Diagnostic::new(format!("`{text}` is not a binding"))
                .hint("write `name=signal`, or compute it, as in `speed=speed_mph*0.44704`")),
        }
    }
}

impl std::fmt::Display for Binding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}

impl Binding {
    /// The name that the specification uses.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it stands for, as the name of one signal.
    pub(crate) fn signal(&self) -> &str {
        self.value.trim_matches('`')
    }

    fn resolve(&self, type_of: &mut TypeOf<'_>) -> Result<(Input, SignalType), Diagnostic> {
        // A signal may be called `gyro[0]` or `speed (km/h)`, which as a formula would need quotes.
        let signal = self.signal();
        let unknown = match type_of(signal) {
            Ok(of) => return Ok((Input::Signal(signal.to_owned()), of)),
            Err(unknown) => unknown,
        };
        let source = Source::new("binding", &self.value);
        let Ok(mut parser) = Parser::new(&source) else { return Err(unknown) };
        let root = parser.expression(&mut Plain)?;
        if parser.peek(0).kind != TokenKind::End {
            return Err(unknown.hint("in a formula, put such a name in backquotes"));
        }
        let mut scope = Operands { type_of, names: Vec::new(), labels: Labels::default() };
        let program = Program::compile(&source, &parser.into_ast(), root, &mut scope)?;
        let formula = Formula { program, operands: scope.names, labels: scope.labels };
        Ok((Input::Formula(formula), SignalType::Float))
    }
}

enum Input {
    Signal(String),
    Formula(Formula),
}

impl Input {
    fn signals(&self) -> &[String] {
        match self {
            Self::Signal(name) => std::slice::from_ref(name),
            Self::Formula(formula) => &formula.operands,
        }
    }
}

struct Formula {
    program: Program,
    operands: Vec<String>,
    labels: Labels,
}

struct Operands<'s, 't> {
    type_of: &'s mut TypeOf<'t>,
    names: Vec<String>,
    labels: Labels,
}

impl Scope<Infallible> for Operands<'_, '_> {
    const ONLY_FLOATS: bool = true;

    fn meaning(&mut self, leaf: &Expr<Infallible>) -> Result<Meaning, Diagnostic> {
        match leaf {
            Expr::Text(text) => {
                Ok(Meaning::Constant(label(&mut self.labels, text), SignalType::Text))
            }
            Expr::Name(name) => {
                let of = match (self.type_of)(name)? {
                    SignalType::Int => SignalType::Float,
                    other => other,
                };
                self.names.push(name.clone());
                Ok(Meaning::Input(self.names.len() - 1, of))
            }
            _ => unreachable!("plain expressions have no other leaves"),
        }
    }
}

fn label(labels: &mut Labels, text: &str) -> Word {
    Some(i64::from(labels.number(text))).into()
}

impl Formula {
    /// It has a sample where one of its operands has one and none is missing.
    fn column(&mut self, operands: &[&Column<'_>], rows: usize) -> Column<'static> {
        let (mut words, mut scratch) = (Vec::new(), Vec::new());
        let (values, presence): (Vec<f64>, Vec<Presence>) = (0..rows)
            .map(|row| {
                words.clear();
                words.extend(operands.iter().map_while(|column| {
                    Some(match column.get(row)? {
                        Value::Text(text) => label(&mut self.labels, text),
                        Value::Bool(truth) => Some(truth).into(),
                        number => number.as_f64()?.into(),
                    })
                }));
                if words.len() < operands.len() {
                    return (f64::NAN, Presence::Missing);
                }
                let is_new = operands.is_empty()
                    || operands.iter().any(|column| column.presence_at(row) == Presence::Sample);
                let presence = if is_new { Presence::Sample } else { Presence::Held };
                (self.program.row(&words, &mut scratch).float(), presence)
            })
            .unzip();
        Column::sparse(Values::Float(values.into()), presence)
    }
}

/// A monitor that gets some of its signals through [`Binding`]s. Of several for one name, the last
/// whose signals the source has counts.
pub(crate) struct Bound<M: ?Sized> {
    pub(crate) monitor: Box<M>,
    bindings: Vec<Binding>,
    /// For each input of the monitor, how it is made and from which columns of a batch.
    inputs: Vec<(Input, Vec<usize>)>,
}

impl<M: ?Sized> Bound<M> {
    /// A binding of a name that `monitor` does not read has no effect.
    pub(crate) fn new(monitor: Box<M>, bindings: Vec<Binding>) -> Self {
        Self { monitor, bindings, inputs: Vec::new() }
    }
}

fn resolve(
    bindings: &[Binding],
    name: &str,
    type_of: &mut TypeOf<'_>,
) -> Result<(Input, SignalType), Diagnostic> {
    let mut failure = None;
    for binding in bindings.iter().rev().filter(|binding| binding.name == name) {
        match binding.resolve(type_of) {
            Ok(found) => return Ok(found),
            Err(error) => {
                let earlier = failure.unwrap_or(error);
                failure = Some(earlier.hint(format!("`{name}` is bound to `{}`", binding.value)));
            }
        }
    }
    failure.map_or_else(|| Ok((Input::Signal(name.to_owned()), type_of(name)?)), Err)
}

impl<M: SignalMonitor + ?Sized> SignalMonitor for Bound<M> {
    fn start(
        &mut self,
        options: &SignalOptions,
        type_of: &mut TypeOf<'_>,
    ) -> Result<Vec<String>, Diagnostic> {
        let names = self
            .monitor
            .start(options, &mut |name| Ok(resolve(&self.bindings, name, type_of)?.1))?;
        let mut signals: Vec<String> = Vec::new();
        self.inputs.clear();
        for name in names {
            let (input, _) = resolve(&self.bindings, &name, type_of)?;
            let column_of = |signal: &String| {
                signals.iter().position(|known| known == signal).unwrap_or_else(|| {
                    signals.push(signal.clone());
                    signals.len() - 1
                })
            };
            let columns = input.signals().iter().map(column_of).collect();
            self.inputs.push((input, columns));
        }
        Ok(signals)
    }

    fn declared_type(&self, signal: &str) -> Option<SignalType> {
        match self.bindings.iter().rfind(|binding| binding.signal() == signal) {
            Some(binding) => self.monitor.declared_type(&binding.name),
            None if self.bindings.iter().any(|binding| binding.name == signal) => None,
            None => self.monitor.declared_type(signal),
        }
    }

    fn compared_texts(&self) -> Vec<(String, String)> {
        let bound = |(name, text): (String, String)| {
            let binding = self.bindings.iter().rfind(|binding| binding.name == name);
            (binding.map_or(name, |binding| binding.signal().to_owned()), text)
        };
        self.monitor.compared_texts().into_iter().map(bound).collect()
    }

    fn feed(&mut self, batch: &Batch<'_>) -> Result<(), Diagnostic> {
        let columns = self.inputs.iter_mut().map(|(input, columns)| {
            let columns: Vec<_> = columns.iter().map(|column| &batch.columns()[*column]).collect();
            match input {
                Input::Signal(_) => columns[0].slice(0..batch.len()),
                Input::Formula(formula) => formula.column(&columns, batch.len()),
            }
        });
        self.monitor.feed(&Batch::new(batch.times(), columns.collect()))
    }

    fn advance_to(&mut self, time: i64) {
        self.monitor.advance_to(time);
    }

    fn take_findings(&mut self) -> Vec<(String, Finding)> {
        self.monitor.take_findings()
    }

    fn finish(&mut self) -> Vec<MonitorReport> {
        self.monitor.finish()
    }
}
