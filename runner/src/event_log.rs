//! Checks a script of rules on a log of named events.

use simwatch_diagnostics::{Diagnostic, nearest, suggest};
use simwatch_logs::{Log, Note, Notes, Record, Records, Severity, quoted};
use simwatch_monitors::MonitorReport;
use simwatch_payloads::{
    Time,
    signals::{TimeBase, Value},
};
use simwatch_rules::{Answers, Engine, Options, Parameter, Script, Type};

use crate::Binding;

/// The field that names a row's event is the first that is read.
const EVENT: usize = 0;
/// How many unknown names get a note of their own.
const UNKNOWN_LISTED: usize = 10;

pub(crate) struct EventLog {
    pub(crate) engine: Engine,
    script: Script,
    time_base: TimeBase,
    /// The fields that are read, as the script and as the log call them.
    fields: Vec<(String, String)>,
    /// What the log calls each event, and the fields of its parameters.
    events: Vec<(String, Vec<usize>)>,
    /// The field that answers each system-side condition.
    conditions: Vec<usize>,
    answers: Answers,
    /// The notes on each source, and the fields that its first rows have.
    sources: Vec<(Notes, Vec<String>)>,
    unknown_names: Vec<String>,
    unknown_events: u64,
}

impl EventLog {
    pub(crate) fn open(
        script: &Script,
        bindings: &[Binding],
        log: Log,
        keep_all_findings: bool,
    ) -> Result<(Self, Records), Diagnostic> {
        let in_log = |name: &str| {
            bindings.iter().rfind(|it| it.name() == name).map_or(name, Binding::signal).to_owned()
        };
        let mut fields: Vec<(String, String)> = Vec::new();
        let mut field = |name: &str| {
            fields.iter().position(|known| known.0 == name).unwrap_or_else(|| {
                fields.push((name.to_owned(), in_log(name)));
                fields.len() - 1
            })
        };
        field("event");
        let events = script.events().iter().map(|event| {
            (in_log(&event.name), event.parameters.iter().map(|it| field(&it.name)).collect())
        });
        let events = events.collect();
        let conditions = script.conditions().iter().map(|it| field(&it.name)).collect();
        let time_base = log.time_base();
        let records = log.records(&fields.iter().map(|it| it.1.clone()).collect::<Vec<_>>())?;
        let mut sources = Vec::new();
        for (file, known, has_time) in records.sources() {
            if script.uses_time() && !has_time {
                return Err(Diagnostic::new(
                    "the script has timers, and the log has no time column",
                )
                .in_file(file)
                .hint("name it with `--time NAME`"));
            }
            sources.push((Notes::new(file), known.into_iter().map(String::from).collect()));
        }
        let options = Options { keep_all_findings, queue_findings: true, queue_actions: false };
        let log = Self {
            engine: Engine::new(script, options),
            script: script.clone(),
            time_base,
            fields,
            events,
            conditions,
            answers: Answers::default(),
            sources,
            unknown_names: Vec::new(),
            unknown_events: 0,
        };
        Ok((log, records))
    }

    pub(crate) fn apply<'b>(
        &mut self,
        records: impl Iterator<Item = Record<'b>>,
    ) -> Result<(), Diagnostic> {
        let (script, mut values) = (self.script.clone(), Vec::new());
        for record in records {
            let time = self.time_base.time(record.time);
            if time == Time::FOREVER {
                return Err(Diagnostic::new("the log's times are too large to be seconds")
                    .hint("state their unit, as in `--time-unit ms`"));
            }
            let Some(number) = self.recognize(record) else {
                self.engine.advance_to(time);
                continue;
            };
            let parameters = &script.events()[number].parameters;
            values.clear();
            values.extend(parameters.iter().zip(&self.events[number].1).map(|(it, field)| {
                match it.of {
                    Type::Text | Type::Object(_) => record.text(*field).map(Value::Text),
                    _ => record.value(*field),
                }
            }));
            for (condition, field) in self.conditions.iter().enumerate() {
                self.answers.record(condition, record.value(*field).and_then(truth));
            }
            for at in self.engine.apply_recorded(number, time, &values, &self.answers) {
                self.note_lack(record, (number, at), &parameters[at], values[at]);
            }
        }
        Ok(())
    }

    /// The number of the record's event. If it has none, there is a note.
    fn recognize(&mut self, record: Record<'_>) -> Option<usize> {
        let Some(name) = record.text(EVENT).filter(|name| !name.is_empty()) else {
            let (notes, known) = &mut self.sources[record.source];
            notes.tally(("no event", 0), record.place, || {
                let field = &self.fields[EVENT];
                Note::loss(format!("the row has no `{}`, and is not checked", field.1))
                    .hint(remedy(field, known))
            });
            return None;
        };
        let names = || self.events.iter().map(|event| &event.0);
        let found = names().position(|known| known == name);
        let found = found.or_else(|| names().position(|known| known.eq_ignore_ascii_case(name)));
        if found.is_none() {
            self.note_unknown(record, name);
        }
        found
    }

    fn note_unknown(&mut self, record: Record<'_>, name: &str) {
        self.unknown_events += 1;
        let notes = &mut self.sources[record.source].0;
        let remedy = |event: &str| format!("if that is `{event}`, write `--map {event}=NAME`");
        // Skipping `log_in` for a script with `login` would most likely hide what was to be checked.
        if let Some(event) = self.events.iter().position(|it| letters(&it.0).eq(letters(name))) {
            return notes.tally(("misspelt", event), record.place, || {
                let event = &self.script.events()[event].name;
                Note::loss(format!("{} is not quite `{event}`, and is not checked", quoted(name)))
                    .hint(remedy(event))
            });
        }
        let listed = self.unknown_names.iter().position(|known| known == name);
        let number = listed.unwrap_or(self.unknown_names.len());
        let is_listed = number < UNKNOWN_LISTED;
        self.unknown_names.extend((listed.is_none() && is_listed).then(|| name.to_owned()));
        notes.tally(("unknown", number), record.place, || {
            let which = if is_listed { "" } else { ", nor others" };
            let note =
                Note::warning(format!("the script has no event {}{which}; skipped", quoted(name)));
            let near = nearest(name, self.script.events().iter().map(|event| &event.name));
            near.iter().take(1).fold(note, |note, event| note.hint(remedy(event)))
        });
    }

    fn note_lack(
        &mut self,
        record: Record<'_>,
        (event, at): (usize, usize),
        parameter: &Parameter,
        given: Option<Value<'_>>,
    ) {
        let ((name, fields), (notes, known)) =
            (&self.events[event], &mut self.sources[record.source]);
        let (field, key) = (&self.fields[fields[at]], event * self.fields.len() + at);
        match given.map(|value| quoted(&value.to_string())) {
            None => notes.tally(("missing", key), record.place, || {
                let note = Note::warning(format!("this `{name}` has no `{}`", field.1));
                if known.contains(&field.1) { note } else { note.hint(remedy(field, known)) }
            }),
            Some(text) => notes.tally(("mistyped", key), record.place, || {
                Note::loss(format!(
                    "the `{}` of this `{name}` is {text}, which is no {}",
                    field.1, parameter.of
                ))
                .hint("correct the value, or the parameter's type in the script")
            }),
        }
    }

    /// Adds what this has to say to the notes of the log's reader.
    pub(crate) fn finish(self, notes: &mut Vec<Note>) -> Vec<MonitorReport> {
        // Names of events match in any letter case.
        let about_spelling = format!("`{}` has both", self.fields[EVENT].1).to_lowercase();
        notes.retain(|note| !note.message.to_lowercase().starts_with(&about_spelling));
        for note in notes.iter_mut().filter(|note| note.message.ends_with("unit is not known")) {
            note.hint = Some("rules take it for seconds; `--time-unit` states it".to_owned());
        }
        // Half a row is an event that was not checked, and its time may have been past a deadline.
        for note in notes.iter_mut().filter(|note| note.message.contains("is cut off")) {
            note.severity = Severity::DataLoss;
        }
        notes.extend(self.sources.iter().flat_map(|source| source.0.list()).cloned());
        let mut reports = self.engine.reports();
        if self.unknown_events > 0 {
            reports[0].summary.add("unknown_events", self.unknown_events);
        }
        reports
    }
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

fn truth(value: Value<'_>) -> Option<bool> {
    value.as_f64().filter(|bit| [0.0, 1.0].contains(bit)).map(|bit| bit == 1.0)
}

fn remedy((in_script, in_log): &(String, String), known: &[String]) -> String {
    format!(
        "if the field has another name, write `--map {in_script}=FIELD`; {}",
        suggest(in_log, known)
    )
}
