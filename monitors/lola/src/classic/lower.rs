//! Resolves names, checks types, and turns each equation into a task.

use std::ops::Range;

use rustc_hash::FxHashMap;
use simwatch_diagnostics::{Diagnostic, Source, suggest};
use simwatch_expr::{Ast, Expr, ExprId, Meaning, Operation, Program, Scope, Word};
use simwatch_payloads::signals::SignalType::{self, Bool, Float, Int, Text};

use super::{
    parse::{Construct, Declaration, Definition, Extension, File, parse, type_name},
    schedule::{Cycle, Edge, IllFormed, Schedule, components, schedule},
};
use crate::{
    Dialect, Result,
    form::{
        Access, Builder, Constant, Effect, Firing, Form, Instruction, Notation, Origin, Pacing,
        Pass, Piece, Register, Role, Stream, Task, line_of,
    },
};

const MAX_OFFSET: i64 = 100_000_000;

#[derive(Clone, Copy)]
enum Named {
    Stream(usize),
    /// With no value while the constants are being worked out.
    Constant(Option<Word>, SignalType),
    Position,
}

pub(crate) fn lower(source: &Source) -> Result<Form> {
    let file = parse(source)?;
    let mut lowering = Lowering {
        source,
        ast: &file.ast,
        builder: Builder::new(Form::new(source, Dialect::Classic)),
        names: built_in_names(),
        extensions: FxHashMap::default(),
        reader: None,
    };
    let equations = lowering.declare(&file)?;
    lowering.settle_constants(&file)?;
    let mut edges = Vec::new();
    for (stream, root) in &equations {
        lowering.find_edges(*stream, *root, &mut edges)?;
    }
    let schedule = schedule(lowering.builder.form.streams.len(), &edges)
        .map_err(|fault| lowering.ill_formed(&fault))?;
    lowering.tasks(equations, &schedule)
}

fn built_in_names() -> FxHashMap<&'static str, Named> {
    let float = |value: f64| Named::Constant(Some(value.into()), Float);
    let int = |value: i64| Named::Constant(Some(Some(value).into()), Int);
    FxHashMap::from_iter([
        ("position", Named::Position),
        ("double_min", float(f64::MIN)),
        ("double_max", float(f64::MAX)),
        ("int_min", int(-i64::MAX)),
        ("int_max", int(i64::MAX)),
    ])
}

struct Lowering<'f> {
    source: &'f Source,
    ast: &'f Ast<Extension>,
    builder: Builder,
    names: FxHashMap<&'f str, Named>,
    /// The results of the extensions that have been lowered.
    extensions: FxHashMap<usize, Register>,
    /// The stream at hand. There is none while constants and offsets are worked out.
    reader: Option<(usize, &'f Schedule<'f>)>,
}

impl<'f> Lowering<'f> {
    fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(message).at(self.source, span)
    }

    /// Adds the streams, and gives the expression of each that has one.
    fn declare(&mut self, file: &'f File) -> Result<Vec<(usize, ExprId)>> {
        let mut taken = FxHashMap::default();
        let is_trigger = |item: &&Declaration| matches!(item.definition, Definition::Trigger(_));
        for Declaration { name, span, .. } in file.declarations.iter().filter(|d| !is_trigger(d)) {
            if let Some(first) = taken.insert(name, span.clone()) {
                let line = line_of(self.source, &first);
                return Err(self
                    .error(span.clone(), format!("`{name}` is declared twice"))
                    .hint(format!("rename this one or the one on line {line}")));
            }
        }
        let mut declarations: Vec<_> = file.declarations.iter().collect();
        declarations.sort_by_key(|item| !matches!(item.definition, Definition::Input));
        let (mut equations, mut triggers) = (Vec::new(), 0..);
        for Declaration { name, span, of, definition } in declarations {
            let stream = self.builder.form.streams.len();
            self.builder.span = span.clone();
            match *definition {
                Definition::Constant(_) => {
                    self.names.insert(name, Named::Constant(None, *of));
                }
                Definition::Trigger(condition) => {
                    let column = format!("trigger_{}", triggers.next().unwrap_or(0));
                    self.builder.stream(&column, Role::Trigger(name.clone()), &[Bool.into()]);
                    equations.push((stream, condition));
                }
                Definition::Input => {
                    self.builder.stream(name, Role::Input, &[(*of).into()]);
                    self.names.insert(name, Named::Stream(stream));
                }
                Definition::Output(value) => {
                    self.builder.stream(name, Role::Output, &[(*of).into()]);
                    self.names.insert(name, Named::Stream(stream));
                    equations.push((stream, value));
                }
            }
        }
        Ok(equations)
    }

    fn settle_constants(&mut self, file: &'f File) -> Result<()> {
        let constant = |item: &'f Declaration| match item.definition {
            Definition::Constant(root) => Some((item, root)),
            _ => None,
        };
        let constants: Vec<_> = file.declarations.iter().filter_map(constant).collect();
        let index_of: FxHashMap<_, _> =
            constants.iter().map(|(item, _)| &item.name).zip(0..).collect();
        let mut edges = Vec::new();
        for (reader, (Declaration { name, of, .. }, root)) in constants.iter().enumerate() {
            for part in self.ast.parts(*root, |_| false) {
                if let Expr::Name(name) = &self.ast[part]
                    && let Some(&target) = index_of.get(name)
                {
                    edges.push(Edge { reader, target, offset: 0, span: self.ast.span(part) });
                }
            }
            let notation = if *of == Text { Notation::Quoted } else { Notation::Plain };
            let value = file.constant_values[reader].clone();
            self.builder.form.constants.push(Constant { name: name.clone(), value, notation });
        }
        for index in components(constants.len(), &edges).concat() {
            let (Declaration { name, of, .. }, root) = constants[index];
            let value = self.constant(root, *of)?;
            self.names.insert(name, Named::Constant(Some(value), *of));
        }
        Ok(())
    }

    /// The value of an expression that reads no stream.
    fn constant(&mut self, root: ExprId, of: SignalType) -> Result<Word> {
        let reader = self.reader.take();
        let result = self.value(root, of)?;
        self.reader = reader;
        let terms = &mut self.builder.form.terms;
        for instruction in std::mem::take(&mut self.builder.instructions) {
            if let Instruction::Compute { operation, operands, result } = instruction {
                terms[result].initial = operation.apply(operands.map(|term| terms[term].initial));
            }
        }
        Some(terms[result].initial).filter(|value| !value.is_missing(of)).ok_or_else(|| {
            self.error(self.ast.span(root), "this has no value")
                .hint("look for a division by zero or an overflow")
        })
    }

    fn offset(&mut self, root: ExprId) -> Result<i64> {
        // The offset's own instructions are spent here, and must not take the stream's along.
        let waiting = std::mem::take(&mut self.builder.instructions);
        let offset = self.constant(root, Int)?.int().filter(|offset| offset.abs() <= MAX_OFFSET);
        self.builder.instructions = waiting;
        offset.ok_or_else(|| {
            self.error(self.ast.span(root), "this offset is too large")
                .hint(format!("offsets reach up to {MAX_OFFSET} rows either way"))
        })
    }

    fn resolve(&self, name: &str) -> Result<Named> {
        self.names.get(name).copied().ok_or_else(|| {
            let mut known: Vec<_> = self.names.keys().collect();
            known.sort();
            Diagnostic::new(format!("there is no stream or constant `{name}`"))
                .hint(suggest(name, known))
                .hint(format!("to read a signal of the log, declare `input double {name}`"))
        })
    }

    fn resolve_stream(&self, name: &str, span: Range<usize>) -> Result<usize> {
        match self.resolve(name).map_err(|error| error.at(self.source, span.clone()))? {
            Named::Stream(stream) => Ok(stream),
            _ => Err(self
                .error(span, format!("`{name}` is not a stream, so it takes no offset"))
                .hint(format!("write `{name}` alone"))),
        }
    }

    /// The parts of an expression, but for what its offsets are made of.
    fn parts(&self, root: ExprId) -> Vec<ExprId> {
        let (mut parts, mut unvisited) = (Vec::new(), vec![root]);
        while let Some(part) = unvisited.pop() {
            parts.push(part);
            let is_offset =
                matches!(self.ast[part], Expr::Extension(Extension(Construct::Offset(_), _), _));
            unvisited.extend(&self.ast[part].operands()[usize::from(is_offset)..]);
        }
        parts.sort_unstable();
        parts
    }

    fn find_edges(&mut self, reader: usize, root: ExprId, edges: &mut Vec<Edge>) -> Result<()> {
        for part in self.parts(root) {
            let span = self.ast.span(part);
            let (target, offset) = match &self.ast[part] {
                Expr::Name(name) => match self.names.get(name.as_str()) {
                    Some(Named::Stream(target)) => (*target, 0),
                    _ => continue,
                },
                Expr::Extension(Extension(Construct::Offset(name), _), operands) => {
                    (self.resolve_stream(name, span.clone())?, self.offset(operands[0])?)
                }
                _ => continue,
            };
            self.builder.form.streams[reader].reads.push(target);
            edges.push(Edge { reader, target, offset, span });
        }
        Ok(())
    }

    fn describe(&self, cycle: &Cycle<'_>) -> String {
        const SHOWN: usize = 12;
        let name = |stream: usize| &self.builder.form.streams[stream].name;
        let read = |edge: &&Edge| match edge.offset {
            0 => format!("`{}`", name(edge.target)),
            offset => format!("`{}[{offset}]`", name(edge.target)),
        };
        let reads: Vec<String> = cycle.iter().take(SHOWN).map(read).collect();
        let rest = if cycle.len() > SHOWN { ", and so on" } else { "" };
        format!("`{}` reads {}{rest}", name(cycle[0].reader), reads.join(", which reads "))
    }

    fn ill_formed(&self, fault: &IllFormed<'_>) -> Diagnostic {
        match fault {
            IllFormed::Zero(cycle) => {
                let message =
                    format!("a cycle makes a value depend on itself: {}", self.describe(cycle));
                self.error(cycle[0].span.clone(), message)
                    .hint("the offsets of this cycle add up to 0; read an earlier value, as in `x[-1, 0.0]`")
            }
            IllFormed::Opposed(cycles) => {
                let [ahead, behind] = cycles.each_ref().map(|cycle| self.describe(cycle));
                let message =
                    format!("two cycles make a value depend on itself: {ahead}, and {behind}");
                self.error(cycles[0][0].span.clone(), message).hint(
                    "one leads into the future and one into the past; give each a stream of its own",
                )
            }
        }
    }

    fn tasks(
        mut self,
        equations: Vec<(usize, ExprId)>,
        schedule: &'f Schedule<'f>,
    ) -> Result<Form> {
        let mut passes: Vec<Vec<Task>> = schedule.backwards.iter().map(|_| Vec::new()).collect();
        let mut tasks = Vec::new();
        for (stream, root) in equations {
            self.reader = Some((stream, schedule));
            tasks.push(self.task(stream, root, schedule.places[stream].delay)?);
        }
        tasks.sort_by_key(|task| schedule.places[task.stream].rank);
        for task in tasks {
            let pass = schedule.places[task.stream].pass;
            self.builder.form.streams[task.stream].runs_backwards = schedule.backwards[pass];
            passes[pass].push(task);
        }
        let future_cycle = schedule.future_cycle.as_ref().map(|cycle| self.describe(cycle));
        let mut passes = passes
            .into_iter()
            .zip(&schedule.backwards)
            .map(|(tasks, backwards)| Pass::new(tasks, *backwards));
        Ok(Form {
            pacings: vec![Pacing::Rows(vec![Vec::new()])],
            on_row: passes.next().unwrap_or_default(),
            at_end: passes.collect(),
            future_cycle,
            ..self.builder.form
        })
    }

    fn task(&mut self, stream: usize, root: ExprId, delay: u64) -> Result<Task> {
        let Stream { role, fields, .. } = &self.builder.form.streams[stream];
        let (role, of) = (role.clone(), fields[0].of.signal);
        self.builder.evidence.clear();
        let result = self.value(root, of)?;
        let code = self.builder.code(vec![result]);
        let (condition, effect) = match role {
            Role::Trigger(text) => {
                let evidence = std::mem::take(&mut self.builder.evidence);
                let message = vec![Piece::Text(text)];
                (Some(code), Effect::Fire(Firing { code: Default::default(), message, evidence }))
            }
            _ => (None, Effect::Extend(code)),
        };
        Ok(Task { delay, ..Task::new(stream, 0, condition, effect) })
    }

    /// Lowers a whole expression. Extensions go first, inner before outer, so nothing recurses.
    fn value(&mut self, root: ExprId, wanted: SignalType) -> Result<Register> {
        let ast = self.ast;
        for part in self.parts(root) {
            if let Expr::Extension(Extension(construct, number), operands) = &ast[part] {
                let result = self.extension(construct, operands, ast.span(part))?;
                self.extensions.insert(*number, result);
            }
        }
        self.typed(root, wanted)
    }

    fn extension(
        &mut self,
        construct: &Construct,
        operands: &[ExprId],
        span: Range<usize>,
    ) -> Result<Register> {
        if let Construct::Offset(name) = construct {
            let target = self.resolve_stream(name, span.clone())?;
            let reader =
                self.reader_of(name).map_err(|error| error.at(self.source, span.clone()))?;
            let offset = self.offset(operands[0])?;
            let of = self.builder.form.streams[target].fields[0].of.signal;
            let default = self.typed(operands[1], of)?;
            self.builder.span = span;
            return Ok(self.read(reader, target, offset, default));
        }
        let operand = self.plain(operands[0])?;
        let of = self.builder.type_of(operand).signal;
        self.builder.span = span.clone();
        Ok(match (construct, of) {
            (Construct::Convert(wanted), _) if *wanted == of => operand,
            (Construct::Convert(Float), Int | Bool) => {
                self.builder.compute(Operation::ToFloat, &[operand], Float)
            }
            (Construct::Convert(_), Float) => {
                self.builder.compute(Operation::ToInt, &[operand], Int)
            }
            // The magnitude of a truth value is the 0 or 1 that it is stored as.
            (Construct::Convert(_), Bool) => {
                self.builder.compute(Operation::IntAbs, &[operand], Int)
            }
            (Construct::Convert(_), _) => {
                return Err(self
                    .error(span, "a string does not convert to a number")
                    .hint("compare it with a text, as in `mode == \"AUTO\"`"));
            }
            _ => self.builder.compute(Operation::IsKnown(of), &[operand], Bool),
        })
    }

    fn reader_of(&self, name: &str) -> Result<(usize, &'f Schedule<'f>)> {
        self.reader.ok_or_else(|| {
            Diagnostic::new(format!("`{name}` changes from row to row, but a constant is needed"))
                .hint("constants and offsets are made of numbers and other constants")
        })
    }

    fn read(
        &mut self,
        (reader, schedule): (usize, &Schedule<'_>),
        target: usize,
        offset: i64,
        default: Register,
    ) -> Register {
        let [from, to] = [reader, target].map(|stream| schedule.places[stream]);
        let ahead = if schedule.backwards[from.pass] { -offset } else { offset };
        let age = from.delay as i64 - to.delay as i64 - ahead;
        let count = if from.pass == to.pass { age as usize + 1 } else { Stream::WHOLE_LOG };
        self.builder.keep(target, count);
        let slot = self.builder.form.streams[target].slot;
        self.builder.read((target, slot), 0, Access::Row(offset), default)
    }

    /// As [`Self::plain`], in the type `wanted`. An integer may stand for a double.
    fn typed(&mut self, root: ExprId, wanted: SignalType) -> Result<Register> {
        let result = self.plain(root)?;
        self.builder.span = self.ast.span(root);
        let remedy = match (self.builder.type_of(result).signal, wanted) {
            (found, _) if found == wanted => return Ok(result),
            (Int, Float) => return Ok(self.builder.compute(Operation::ToFloat, &[result], Float)),
            (Float | Bool, Int | Float) => format!("convert it with `{}(...)`", type_name(wanted)),
            (_, Bool) => "compare it with something".to_owned(),
            _ => "change the value or the declared type".to_owned(),
        };
        let [found, wanted] = [self.builder.type_of(result).signal, wanted].map(type_name);
        let message = format!("the type of this is {found}, where {wanted} is needed");
        Err(self.error(self.ast.span(root), message).hint(remedy))
    }

    /// Lowers an expression whose extensions have been lowered.
    fn plain(&mut self, root: ExprId) -> Result<Register> {
        let program = Program::compile(self.source, self.ast, root, self)?;
        let mut registers: Vec<Register> = Vec::new();
        for step in program.steps() {
            self.builder.span = step.span.clone();
            let register = match step.operation {
                Operation::Constant(value) => self.builder.constant(value, step.result),
                Operation::Input(register) => {
                    let term = &mut self.builder.form.terms[register];
                    if !matches!(term.origin, Origin::Stream(_)) {
                        term.span = step.span.clone();
                    }
                    self.builder.cite(register);
                    register
                }
                operation => {
                    let operands = step.operands.map(|operand| registers[operand]);
                    self.builder.compute(operation, &operands, step.result)
                }
            };
            // The core lets a truth value stand for a number. Lola's types do not.
            let first = &program.steps()[step.operands[0]];
            if matches!(step.operation, Operation::ToFloat) && first.result == Bool {
                return Err(self
                    .error(first.span.clone(), "the type of this is bool, where a number is needed")
                    .hint("convert it with `double(...)` or `int(...)`"));
            }
            registers.push(register);
        }
        Ok(registers[registers.len() - 1])
    }
}

impl Scope<Extension> for Lowering<'_> {
    fn meaning(&mut self, leaf: &Expr<Extension>) -> Result<Meaning> {
        let register = match leaf {
            Expr::Text(text) => return Ok(Meaning::Constant(self.builder.label(text), Text)),
            Expr::Extension(Extension(_, number), _) => self.extensions[number],
            Expr::Name(name) => match self.resolve(name)? {
                Named::Constant(Some(value), of) => return Ok(Meaning::Constant(value, of)),
                Named::Constant(None, _) => {
                    return Err(Diagnostic::new(format!(
                        "a cycle makes `{name}` depend on itself"
                    ))
                    .hint("give one of the constants in it a plain value"));
                }
                Named::Position => {
                    self.reader_of(name)?;
                    let result = self.builder.register(Int, Origin::Other);
                    self.builder.instructions.push(Instruction::Position { result });
                    result
                }
                Named::Stream(target) => {
                    let (reader, schedule) = self.reader_of(name)?;
                    let [from, to] = [reader, target].map(|stream| schedule.places[stream]);
                    let field = &self.builder.form.streams[target].fields[0];
                    if (from.pass, from.delay) == (to.pass, to.delay) {
                        field.register
                    } else {
                        let none = self.builder.register(field.of, Origin::Other);
                        self.read((reader, schedule), target, 0, none)
                    }
                }
            },
            _ => unreachable!("the compiler asks only about leaves"),
        };
        Ok(Meaning::Input(register, self.builder.type_of(register).signal))
    }
}
