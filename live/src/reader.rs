//! Turns one connection's events and samples into entries, with the types that the script declares.

use simwatch_payloads::{
    Time,
    signals::{SignalType, Value},
};
use simwatch_report::counted;
use simwatch_rules::{EventType, Parameter, Script, Type};

use crate::{
    Settings,
    field::{Field, convert},
    parcel::{Kind, Parcel, is_live, wall_clock},
};

const TIME_NAMES: [&str; 4] = ["time", "timestamp", "t", "ts"];

pub(crate) struct Reader<'s> {
    script: Option<&'s Script>,
    has_signals: bool,
    /// Names in the script, and what the lines call them.
    renamed: Vec<(&'s str, String)>,
    /// The seconds in one unit of the lines' times.
    pub(crate) unit: f64,
    /// Whether threads may stamp their events, and then have to wait for their turn to write them.
    pub(crate) has_threads: bool,
    /// The last time that was given, and whether the first was live.
    last: Option<(i64, bool)>,
    /// The events whose values the client is known to send in another order.
    misdeclared: Vec<usize>,
}

impl<'s> Reader<'s> {
    pub(crate) fn new(settings: &'s Settings) -> Self {
        let renamed = settings.bindings.iter().rev().map(|binding| {
            let text = binding.to_string();
            (binding.name(), text[binding.name().len() + 1..].trim_matches('`').to_owned())
        });
        Self {
            script: settings.script.as_ref(),
            has_signals: !settings.specifications.is_empty(),
            renamed: renamed.collect(),
            unit: 1.0,
            has_threads: false,
            last: None,
            misdeclared: Vec::new(),
        }
    }

    fn in_lines<'n>(&'n self, name: &'n str) -> &'n str {
        self.renamed.iter().find(|pair| pair.0 == name).map_or(name, |pair| &pair.1)
    }

    /// Compares a client's idea of an event, a condition or an action with the script's.
    pub(crate) fn declare(&mut self, name: &str, given: &[String]) -> Result<(), String> {
        let Some(script) = self.script else { return Ok(()) };
        let routines = script.conditions().iter().chain(script.actions());
        let all = script.events().iter().map(|it| (&it.name, &it.parameters));
        let own =
            all.chain(routines.map(|it| (&it.name, &it.parameters))).filter(|it| it.0 == name);
        let own: Vec<Vec<&str>> = own.map(|it| it.1.iter().map(|p| &*p.name).collect()).collect();
        if own.is_empty() || own.iter().any(|parameters| parameters == given) {
            return Ok(());
        }
        self.misdeclared
            .extend(script.event_number(name).filter(|n| !self.misdeclared.contains(n)));
        let (given, own) = (given.join(", "), own[0].join(", "));
        Err(format!(
            "the client has `{name}({given})` and the script `{name}({own})`; generate the hooks again"
        ))
    }

    /// Adds an event of the form `[time, name, values...]`.
    pub(crate) fn add_array(
        &mut self,
        parcel: &mut Parcel,
        fields: &[Field<'_>],
        position: u64,
    ) -> Result<(), String> {
        let [time, Field::Text(name), values @ ..] = fields else {
            return Err("an event is `[time, name, values...]`".to_owned());
        };
        let script =
            self.script.ok_or("this is an event, and the monitor has no rules for events")?;
        let stamp = self.stamp(Some(time))?;
        let Some(number) = self.recognize(script, name) else {
            parcel.add(Kind::Undeclared, stamp, position, [Value::Text(name)]);
            return Ok(());
        };
        let event = &script.events()[number];
        let (wanted, given) = (event.parameters.len(), values.len());
        if wanted != given {
            return Err(format!("`{name}` takes {}, not {given}", counted(wanted as u64, "value")));
        }
        if self.misdeclared.contains(&number) {
            return Err(format!("`{name}` was declared with other parameters"));
        }
        push_values(parcel, event, values.iter().map(Field::as_value))
            .inspect_err(|_| parcel.discard())?;
        parcel.seal(Kind::Event(number), stamp, position);
        let named = event.parameters.iter().map(|it| &*it.name).zip(values);
        self.add_sample(parcel, named.chain([("event", &fields[1])]), stamp, position);
        Ok(())
    }

    /// Adds a line whose fields are named. As in a log, those of an event are signals too.
    pub(crate) fn add_object(
        &mut self,
        parcel: &mut Parcel,
        fields: &[(String, Field<'_>)],
        position: u64,
    ) -> Result<(), String> {
        let find = |name: &str| {
            let exact = fields.iter().find(|field| field.0 == name);
            let found = exact.or_else(|| fields.iter().find(|f| f.0.eq_ignore_ascii_case(name)));
            found.map(|field| &field.1)
        };
        let time = TIME_NAMES.into_iter().find_map(|name| find(self.in_lines(name)));
        let stamp = self.stamp(time)?;
        let value_of = |name: &str| find(self.in_lines(name))?.as_value();
        match (self.script, value_of("event")) {
            (Some(script), Some(Value::Text(name))) => match self.recognize(script, name) {
                None => parcel.add(Kind::Undeclared, stamp, position, [Value::Text(name)]),
                Some(number) => {
                    let event = &script.events()[number];
                    let values = event.parameters.iter().map(|it| value_of(&it.name));
                    push_values(parcel, event, values).inspect_err(|_| parcel.discard())?;
                    let conditions = script.conditions().iter().filter(|_| event.asks);
                    let answers =
                        conditions.map(|it| value_of(&it.name).unwrap_or(Value::Float(f64::NAN)));
                    parcel.add(Kind::Event(number), stamp, position, answers);
                }
            },
            _ if self.has_signals => {}
            _ => return Err("the line has no `event`, and no specification reads signals".into()),
        }
        self.add_sample(parcel, fields.iter().map(|field| (&*field.0, &field.1)), stamp, position);
        Ok(())
    }

    fn add_sample<'f>(
        &self,
        parcel: &mut Parcel,
        fields: impl Iterator<Item = (&'f str, &'f Field<'f>)>,
        stamp: i64,
        position: u64,
    ) {
        if self.has_signals {
            let pairs =
                fields.filter_map(|(name, field)| Some([Value::Text(name), field.as_value()?]));
            parcel.add(Kind::Sample, stamp, position, pairs.flatten());
        }
    }

    fn recognize(&self, script: &Script, name: &str) -> Option<usize> {
        let name = self
            .renamed
            .iter()
            .find(|pair| pair.1 == name && script.event_number(pair.0).is_some())
            .map_or(name, |pair| pair.0);
        let in_any_case =
            || script.events().iter().position(|it| it.name.eq_ignore_ascii_case(name));
        script.event_number(name).or_else(in_any_case)
    }

    fn stamp(&mut self, time: Option<&Field<'_>>) -> Result<i64, &'static str> {
        let Some(time) = time.filter(|time| **time != Field::Null) else {
            // The time of day would take a log decades ahead.
            return Ok(self.last.filter(|last| !last.1).map_or_else(wall_clock, |last| last.0));
        };
        let stamp = time.as_time(self.unit).map(Time::as_nanos).ok_or(
            "the time is neither seconds up to 9e9 nor a date such as `2026-05-01T12:00:00Z`",
        )?;
        let (last, is_live) = self.last.unwrap_or_else(|| (stamp, is_live(stamp)));
        // Waiting for room does not make an event late. A last stamp in the future is no guide.
        let has_waited = is_live && self.has_threads && stamp < last && last <= wall_clock();
        let stamp = if has_waited { last } else { stamp };
        self.last = Some((stamp, is_live));
        Ok(stamp)
    }
}

fn push_values<'v>(
    parcel: &mut Parcel,
    event: &EventType,
    values: impl Iterator<Item = Option<Value<'v>>>,
) -> Result<(), String> {
    for (Parameter { name, of }, value) in event.parameters.iter().zip(values) {
        let value = value.ok_or_else(|| format!("`{}` has no value for `{name}`", event.name))?;
        let converted = match (of, value) {
            (Type::Int, _) => convert(value, SignalType::Int),
            (Type::Float, _) => convert(value, SignalType::Float),
            (Type::Bool, _) => convert(value, SignalType::Bool),
            _ => Some(value),
        };
        let mistyped = || format!("`{name}` of `{}` is not of type {of}", event.name);
        parcel.push(converted.ok_or_else(mistyped)?);
    }
    Ok(())
}
