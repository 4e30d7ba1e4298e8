//! Runs a script on signals, whose changes are its events.

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::{Binary, Expr, ExprId, Meaning, Program, Scope, Word};
use simwatch_monitors::{Finding, MonitorReport, SignalMonitor, SignalOptions};
use simwatch_payloads::{
    Time,
    signals::{Batch, SignalType, TimeBase, Value},
};

use crate::{
    Answers, Argument, Engine, EventType, Options, Result, Script,
    engine::{Texts, convert},
    syntax::{Invocation, Watch},
};

type TypeOf<'t> = dyn FnMut(&str) -> Result<SignalType> + 't;

/// A [`Script`] whose events are all defined by `when` or `change`, as a monitor of signals.
pub struct RuleMonitor {
    engine: Engine,
    time_base: TimeBase,
    inputs: Inputs,
    watchers: Vec<Watcher>,
    /// The input that answers each system-side condition.
    answering: Vec<Option<usize>>,
    answers: Answers,
    scratch: Vec<Word>,
}

#[derive(Default)]
struct Inputs {
    signals: Vec<(String, SignalType)>,
    /// Their values in the row at hand.
    words: Vec<Word>,
    texts: Texts,
    compared: Vec<(String, String)>,
    /// Names that stand for their own text, as `Nudge` does in `command == Nudge`.
    variants: Vec<String>,
}

struct Watcher {
    event: usize,
    is_change: bool,
    subject: Program,
    values: Vec<Program>,
    /// The subject's last known value.
    last: Option<Word>,
}

struct Names<'a, 't>(&'a mut Inputs, &'a mut TypeOf<'t>);

impl Scope<Invocation> for Names<'_, '_> {
    fn meaning(&mut self, leaf: &Expr<Invocation>) -> Result<Meaning> {
        match leaf {
            Expr::Name(name) if !self.0.variants.contains(name) => {
                let of = (self.1)(name)?;
                Ok(Meaning::Input(self.0.number(name, of), of))
            }
            Expr::Name(text) | Expr::Text(text) => {
                let word = self.0.texts.hold(Value::Text(text));
                Ok(Meaning::Constant(word, SignalType::Text))
            }
            _ => Err(Diagnostic::new("an event on signals can only compute with signals")
                .hint("test states and conditions in the rule")),
        }
    }
}

impl Inputs {
    fn number(&mut self, name: &str, of: SignalType) -> usize {
        self.signals.iter().position(|signal| signal.0 == name).unwrap_or_else(|| {
            self.signals.push((name.to_owned(), of));
            self.words.push(Word::missing(of));
            self.signals.len() - 1
        })
    }

    fn compile(
        &mut self,
        script: &Script,
        root: ExprId,
        type_of: &mut TypeOf<'_>,
    ) -> Result<Program> {
        let ast = &script.0.ast;
        let pairs = ast.parts(root, |_| false).into_iter().flat_map(|id| match ast[id] {
            Expr::Binary(Binary::Comparison(_), [a, b]) => vec![(a, b), (b, a)],
            _ => Vec::new(),
        });
        for (signal, other) in pairs {
            let Expr::Name(signal) = &ast[signal] else { continue };
            match &ast[other] {
                Expr::Text(text) => self.compared.push((signal.clone(), text.clone())),
                Expr::Name(variant)
                    if type_of(signal) == Ok(SignalType::Text) && type_of(variant).is_err() =>
                {
                    self.compared.push((signal.clone(), variant.clone()));
                    self.variants.push(variant.clone());
                }
                _ => {}
            }
        }
        Program::compile(script.source(), ast, root, &mut Names(self, type_of))
    }

    fn read(&mut self, batch: &Batch<'_>, row: usize) {
        for ((column, (_, of)), word) in
            batch.columns().iter().zip(&self.signals).zip(&mut self.words)
        {
            let new = column.get(row).and_then(|value| convert(value, *of, &mut self.texts));
            let old = std::mem::replace(word, new.unwrap_or(Word::missing(*of)));
            if *of == SignalType::Text {
                self.texts.release(old);
            }
        }
    }
}

impl Script {
    /// A monitor that runs it on signals, in a simulation or on a log.
    pub fn monitor(&self) -> RuleMonitor {
        RuleMonitor {
            engine: Engine::new(self, Options::default()),
            time_base: TimeBase::NANOSECONDS,
            inputs: Inputs::default(),
            watchers: Vec::new(),
            answering: Vec::new(),
            answers: Answers::default(),
            scratch: Vec::new(),
        }
    }
}

impl RuleMonitor {
    fn watch(&mut self, event: usize, watch: &Watch, type_of: &mut TypeOf<'_>) -> Result<()> {
        let script = self.engine.script();
        let mut compile =
            |id: ExprId, wanted: Option<SignalType>| {
                let program = self.inputs.compile(script, id, type_of)?;
                match (program.result_type(), wanted) {
                    (_, None | Some(SignalType::Text)) => Ok(program),
                    (
                        SignalType::Int | SignalType::Float,
                        Some(SignalType::Int | SignalType::Float),
                    ) => Ok(program),
                    (SignalType::Bool, Some(SignalType::Bool)) => Ok(program),
                    (of, Some(wanted)) => Err(Diagnostic::new(format!(
                        "expected {wanted}, but the type of this is {of}"
                    ))
                    .at(script.source(), script.0.ast.span(id))
                    .hint("`when` takes a condition, and `where` a value of the parameter's type")),
                }
            };
        let subject = compile(watch.subject, (!watch.is_change).then_some(SignalType::Bool))?;
        let typed = watch.values.iter().zip(&script.events()[event].parameters);
        let values =
            typed.map(|(id, it)| compile(*id, Some(it.of.signal_type()))).collect::<Result<_>>()?;
        self.watchers.push(Watcher {
            event,
            is_change: watch.is_change,
            subject,
            values,
            last: None,
        });
        Ok(())
    }

    /// Raises the events of the row that has been read.
    fn raise(&mut self, time: Time) {
        let Self { engine, inputs: Inputs { words, texts, signals, .. }, scratch, .. } = self;
        for watcher in &mut self.watchers {
            let (word, of) = (watcher.subject.row(words, scratch), watcher.subject.result_type());
            if word.is_missing(of) {
                if watcher.last.is_some() {
                    let name = &engine.script().events()[watcher.event].name;
                    engine.doubt(&format!("at {time:.3} the signals of `{name}` have no value"));
                }
                continue;
            }
            let last = watcher.last.replace(word);
            let has_changed = last.map(|last| {
                last != word && (of != SignalType::Float || last.float() != word.float())
            });
            if of == SignalType::Text {
                texts.retain(word);
                last.into_iter().for_each(|last| texts.release(last));
            }
            let happens = match watcher.is_change {
                true => has_changed == Some(true),
                false => has_changed != Some(false) && word.bool() == Some(true),
            };
            if !happens {
                continue;
            }
            for (condition, input) in self.answering.iter().enumerate() {
                let answer = input.and_then(|at| texts.argument(words[at], signals[at].1));
                self.answers
                    .record(condition, answer.and_then(|it| Some(it.as_value().as_f64()? != 0.0)));
            }
            let computed = watcher
                .values
                .iter()
                .map(|it| texts.argument(it.row(words, scratch), it.result_type()));
            let computed: Vec<_> = computed.collect();
            let values: Vec<_> =
                computed.iter().map(|it| it.as_ref().map(Argument::as_value)).collect();
            engine.apply_recorded(watcher.event, time, &values, &self.answers);
        }
    }
}

fn unbound(script: &Script, event: &EventType) -> Diagnostic {
    Diagnostic::new(format!("the event `{}` is not bound to signals", event.name))
        .in_file(script.source().name())
        .hint("define it as `= when { condition }` or `= change { signal }`")
        .hint("events that come by name need `check` on a log of them, or `serve`")
}

impl SignalMonitor for RuleMonitor {
    fn start(&mut self, options: &SignalOptions, type_of: &mut TypeOf<'_>) -> Result<Vec<String>> {
        let script = self.engine.script().clone();
        let SignalOptions { keep_all_findings, time_base, .. } = *options;
        let engine = Engine::new(
            &script,
            Options { keep_all_findings, queue_findings: true, queue_actions: false },
        );
        *self = Self { engine, time_base, ..script.monitor() };
        for (event, watches) in script.0.watches.iter().enumerate() {
            if watches.is_empty() {
                return Err(unbound(&script, &script.events()[event]));
            }
            watches.iter().try_for_each(|watch| self.watch(event, watch, type_of))?;
        }
        for condition in script.conditions() {
            let of = type_of(&condition.name).ok();
            self.answering.push(of.map(|of| self.inputs.number(&condition.name, of)));
        }
        Ok(self.inputs.signals.iter().map(|signal| signal.0.clone()).collect())
    }

    fn compared_texts(&self) -> Vec<(String, String)> {
        self.inputs.compared.clone()
    }

    fn feed(&mut self, batch: &Batch<'_>) -> Result<()> {
        for (row, ticks) in batch.times().iter().enumerate() {
            let time = self.time_base.time(*ticks);
            if time == Time::FOREVER {
                return Err(Diagnostic::new("the times are too large to be seconds")
                    .hint("state their unit, as in `--time-unit ms`"));
            }
            self.engine.advance_to(time);
            self.inputs.read(batch, row);
            self.raise(time);
        }
        Ok(())
    }

    fn advance_to(&mut self, time: i64) {
        self.engine.advance_to(self.time_base.time(time));
    }

    fn take_findings(&mut self) -> Vec<(String, Finding)> {
        self.engine.take_findings()
    }

    fn finish(&mut self) -> Vec<MonitorReport> {
        if let Some(blind) = self.watchers.iter().find(|watcher| watcher.last.is_none()) {
            let name = &self.engine.script().events()[blind.event].name;
            self.engine.doubt(&format!("the signals of `{name}` never had a value"));
        }
        // Signals that were watched and stayed calm leave requirements not exercised, not in doubt.
        self.engine.reports_given(true)
    }
}
