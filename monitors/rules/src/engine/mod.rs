//! Runs a script on events.

mod aftermath;
mod calls;
mod dispatch;
mod doubts;
mod execute;
mod inputs;
mod instances;
mod ledger;
mod memory;
mod prefetch;
mod questions;
mod rows;
mod saved;
mod table;
mod texts;
mod timers;

use std::{collections::VecDeque, ops::Range};

use serde::{Deserialize, Serialize};
use simwatch_expr::Word;
use simwatch_monitors::Finding;
use simwatch_payloads::{Time, signals::Value};

pub use self::calls::{Answers, Argument, Call};
use self::{
    aftermath::Message,
    instances::{Instances, ROOT},
    ledger::{Account, Ledger},
    rows::Slot,
    timers::Timers,
};
pub(crate) use self::{
    inputs::convert,
    rows::EMPTY_LIST,
    texts::{Printable, Texts},
    timers::NEVER,
};
use crate::{Result, Script, Type, syntax::MAX_KEYS};

/// Something that happened in the watched system.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// Its index in [`Script::events`].
    pub number: usize,
    /// When. A time before [`Engine::now`] counts as that.
    pub time: Time,
    /// One for each parameter.
    pub values: &'a [Value<'a>],
    /// Who sent it. The engine only hands this back, in a [`Call`].
    pub origin: u64,
}

/// What an [`Engine`] keeps. With the default, its memory does not grow with its findings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Keep every warning, where the default keeps a requirement's first hundred.
    pub keep_all_findings: bool,
    /// Keep warnings until [`Engine::take_findings`] is called.
    pub queue_findings: bool,
    /// Keep system-side actions until [`Engine::take_actions`] is called, and not only count them.
    pub queue_actions: bool,
}

/// The state of a running [`Script`].
pub struct Engine {
    script: Script,
    machine: Machine,
}

struct Machine {
    state: State,
    options: Options,
    registers: Vec<Word>,
    /// The instance of the rule at hand and those around it, by depth.
    frame: [Slot; MAX_KEYS + 1],
    /// The instances of each route of the trigger at hand.
    targets: Vec<Slot>,
    reached: Vec<Range<usize>>,
    /// Instances whose `created` rules have yet to run, and those that are to end, with their scope.
    newborn: Vec<(usize, Slot)>,
    ending: VecDeque<(usize, Slot)>,
    messages: VecDeque<Message>,
    /// The values of the messages.
    payloads: VecDeque<Word>,
    /// How many messages led to the trigger at hand, and how many the event at hand has caused.
    hops: usize,
    sent: usize,
}

/// All that lasts from one event to the next.
#[derive(Serialize, Deserialize)]
struct State {
    now: i64,
    instances: Instances,
    texts: Texts,
    timers: Timers,
    ledger: Ledger,
}

impl Engine {
    /// Before any event.
    pub fn new(script: &Script, options: Options) -> Self {
        let form = &script.0.form;
        let accounts = form.requirements.iter().map(|requirement| Account {
            actions: vec![0; requirement.actions.len()],
            ..Account::default()
        });
        let mut state = State {
            now: NEVER,
            instances: Instances::new(form),
            texts: form.texts.clone(),
            timers: Timers::new(form),
            ledger: Ledger { accounts: accounts.collect(), ..Ledger::default() },
        };
        // So that the first time, whatever it is, takes the path that starts the script.
        state.timers.quiet_until = NEVER;
        Self::with_state(script, options, state)
    }

    fn with_state(script: &Script, options: Options, state: State) -> Self {
        let form = &script.0.form;
        let machine = Machine {
            state,
            options,
            registers: form.registers.iter().map(|it| it.constant.unwrap_or_default()).collect(),
            frame: [ROOT; MAX_KEYS + 1],
            targets: Vec::new(),
            reached: vec![0..0; form.triggers.iter().map(|it| it.routes.len()).max().unwrap_or(0)],
            newborn: Vec::new(),
            ending: VecDeque::new(),
            messages: VecDeque::new(),
            payloads: VecDeque::new(),
            hops: 0,
            sent: 0,
        };
        Self { script: script.clone(), machine }
    }

    /// What it runs.
    pub fn script(&self) -> &Script {
        &self.script
    }

    /// Fires the timers that are due up to and including the event's time, and then its rules.
    ///
    /// An event that does not fit its declaration is an error, and leaves no trace. A system-side
    /// condition counts as unanswered.
    #[inline]
    pub fn apply(&mut self, event: &Event<'_>) -> Result<()> {
        self.apply_with(event, None)
    }

    /// The same, with the answers to its [`questions`](Self::questions).
    pub fn apply_answered(&mut self, event: &Event<'_>, answers: &Answers) -> Result<()> {
        self.apply_with(event, Some(answers))
    }

    fn apply_with(&mut self, event: &Event<'_>, answers: Option<&Answers>) -> Result<()> {
        let script = &*self.script.0;
        let trigger = self.machine.accept(&script.form, event)?;
        self.machine.occur(script, trigger, event.time, event.origin, answers);
        Ok(())
    }

    /// Applies an event from a log, which may lack values or have some that do not fit. A rule that
    /// cannot be decided without them is inconclusive. Returns the places of those that rules read.
    ///
    /// # Panics
    /// If the script has no event of that number.
    pub fn apply_recorded(
        &mut self,
        number: usize,
        time: Time,
        values: &[Option<Value<'_>>],
        answers: &Answers,
    ) -> Vec<usize> {
        let (script, machine, mut lacking) = (&*self.script.0, &mut self.machine, Vec::new());
        let trigger = &script.form.triggers[script.form.event_triggers[number]];
        for (at, input) in trigger.inputs.iter().enumerate() {
            let word = values.get(at).and_then(|value| machine.word(input, (*value)?));
            let word = word.unwrap_or(Word::missing(input.of));
            machine.registers[input.register as usize] = word;
            lacking.extend((input.is_used && word.is_missing(input.of)).then_some(at));
        }
        machine.occur(script, trigger, time, 0, Some(answers));
        lacking
    }

    /// Fires the timers that are due up to and including `time`. The first time that the engine is
    /// told, here or by an event, is when the script's global clocks start.
    pub fn advance_to(&mut self, time: Time) {
        self.machine.advance(&self.script.0, time);
    }

    /// The latest time that it has been told.
    pub fn now(&self) -> Option<Time> {
        Some(self.machine.state.now).filter(|now| *now != NEVER).map(Time::nanos)
    }

    /// When the next timer is due.
    pub fn next_deadline(&self) -> Option<Time> {
        let State { timers, instances, .. } = &self.machine.state;
        timers.next(&self.script.0.form, &instances.rows).map(|due| Time::nanos(due.0))
    }

    /// Says that an object is gone, which ends each instance that it is the key of.
    ///
    /// `class` is the key's type as the script writes it, or `None` for any class of objects.
    pub fn end(&mut self, time: Time, class: Option<&str>, key: Value<'_>) {
        let (script, machine) = (&*self.script.0, &mut self.machine);
        machine.advance(script, time);
        let is_meant = |of: &Type| match of {
            Type::Object(own) => class.is_none_or(|class| class == own),
            _ => class == Some(&of.to_string()),
        };
        for (number, scope) in script.form.scopes.iter().enumerate() {
            let Some(of) = scope.key.as_ref().map(|key| &key.of).filter(|of| is_meant(of)) else {
                continue;
            };
            if let Some(word) = convert(key, of.signal_type(), &mut machine.state.texts) {
                machine.end_all(script, number, word);
                machine.release(word, of.signal_type());
            }
        }
    }

    /// Says that events were lost, so that no requirement can pass. The first reason is kept.
    pub fn doubt(&mut self, why: &str) {
        self.machine.state.ledger.doubt.get_or_insert_with(|| why.to_owned());
    }

    /// The warnings since the last call, each with its requirement's name. See [`Options`].
    pub fn take_findings(&mut self) -> Vec<(String, Finding)> {
        let requirements = &self.script.0.form.requirements;
        let named = |(requirement, time, message): (usize, i64, String)| {
            let finding = Finding { time: Time::nanos(time), message, history: Vec::new() };
            (requirements[requirement].name.clone(), finding)
        };
        self.machine.state.ledger.news.drain(..).map(named).collect()
    }

    /// The system-side actions since the last call, in order. See [`Options`].
    pub fn take_actions(&mut self) -> Vec<Call> {
        std::mem::take(&mut self.machine.state.ledger.actions)
    }

    /// How many events have been applied.
    pub fn events(&self) -> u64 {
        self.machine.state.ledger.events
    }

    /// How many instances are alive.
    pub fn instances(&self) -> usize {
        self.machine.state.instances.count
    }
}
