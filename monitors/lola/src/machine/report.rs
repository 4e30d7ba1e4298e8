//! Puts the ledgers into words.

use simwatch_monitors::{Finding, MonitorReport, Summary, SummaryValue, TriggerReport};
use simwatch_payloads::Time;

use super::{Machine, ledger::Fault};
use crate::{
    Dialect,
    form::{Form, Role, Stream},
};

const FAULTS_NAMED: usize = 8;

impl Machine {
    /// What each stream has found so far. Only a trigger finds anything.
    pub(crate) fn firings(&self) -> impl Iterator<Item = &TriggerReport> {
        self.ledgers.iter().map(|ledger| &ledger.trigger)
    }

    fn triggers(&self, form: &Form) -> Vec<TriggerReport> {
        let names = |stream: &Stream| {
            stream.signals.iter().map(|input| form.streams[*input].name.clone()).collect()
        };
        let report = |(stream, ledger): (&Stream, &super::Ledger)| match &stream.role {
            Role::Trigger(text) => Some(TriggerReport {
                name: stream.name.clone(),
                text: text.clone(),
                signals: names(stream),
                ..ledger.trigger.clone()
            }),
            _ => None,
        };
        form.streams.iter().zip(&self.ledgers).filter_map(report).collect()
    }

    /// All but the name and the requirement.
    pub(crate) fn report(&mut self, form: &Form) -> MonitorReport {
        let mut findings: Vec<Finding> = self
            .ledgers
            .iter_mut()
            .flat_map(|ledger| std::mem::take(&mut ledger.findings))
            .collect();
        findings.sort_by_key(|finding| finding.time);
        if !self.options.keep_all_findings {
            findings.truncate(MonitorReport::KEPT);
        }
        let mut messages = self.unchecked(form);
        if self.first_time == Time::FOREVER {
            messages.push(Finding::new(Time::FOREVER, "the log's times are too large to be seconds, so none can be given; state their unit, as in `--time-unit ms`"));
        }
        MonitorReport {
            checks: self.ledgers.iter().map(|ledger| ledger.trigger.checks).sum(),
            warnings: self.ledgers.iter().map(|ledger| ledger.trigger.firings).sum(),
            findings,
            message_count: messages.len() as u64,
            messages,
            summary: self.last_values(form),
            triggers: self.triggers(form),
            inconclusive: Some(self.doubts(form).join("; ")).filter(|text| !text.is_empty()),
            ..MonitorReport::default()
        }
    }

    fn last_values(&self, form: &Form) -> Summary {
        let mut summary = Summary::default();
        let outputs = form
            .streams
            .iter()
            .zip(&self.streams)
            .filter(|(stream, _)| stream.role == Role::Output);
        for (stream, instances) in outputs {
            for field in &stream.fields {
                let last = match stream.runs_backwards {
                    _ if instances.last_step == 0 => None,
                    true => Some(instances.slots[0].history.at(0)),
                    false => Some(self.registers[field.register]),
                };
                let value =
                    last.map_or(SummaryValue::None, |word| field.of.value(word, &self.labels));
                summary.add(&field.name, value);
            }
        }
        summary
    }

    /// Says which triggers were not put to the test, at first or at all.
    fn unchecked(&self, form: &Form) -> Vec<Finding> {
        let mut messages = Vec::new();
        for (stream, ledger) in form.streams.iter().zip(&self.ledgers) {
            let Role::Trigger(text) = &stream.role else { continue };
            let latest = stream.signals.iter().max_by_key(|input| self.first_rows[**input]);
            let remark = match (ledger.trigger.checks, ledger.early_rows, latest) {
                (0, ..) => "was never checked".to_owned(),
                (_, rows @ 1.., Some(input)) => format!(
                    "was not checked in {rows} of the rows before the first value of `{}`",
                    form.streams[*input].name
                ),
                _ => continue,
            };
            messages
                .push(Finding::new(self.first_time, format!("the trigger \"{text}\" {remark}")));
        }
        messages
    }

    /// What could change the verdict.
    fn doubts(&self, form: &Form) -> Vec<String> {
        if self.rows == 0 {
            return vec!["there are no rows".to_owned()];
        }
        let is_silent = |input: &usize| match form.dialect {
            Dialect::Classic => self.first_rows[*input] == i64::MAX,
            Dialect::RtLola => self.streams[*input].last_step == 0,
        };
        let silent: Vec<usize> = (0..form.inputs().len()).filter(is_silent).collect();
        let mut doubts: Vec<String> =
            self.stopped.iter().map(|error| error.message().to_owned()).collect();
        // In RTLola an input may stand for events, of which there need be none.
        if form.dialect == Dialect::Classic || silent.len() == form.inputs().len() {
            doubts.extend(
                silent
                    .iter()
                    .map(|input| format!("`{}` never has a value", form.streams[*input].name)),
            );
        }
        // Loggers never start all signals at once, but a long wait is missing data.
        let mut triggers = form
            .streams
            .iter()
            .zip(&self.ledgers)
            .filter(|(stream, _)| matches!(stream.role, Role::Trigger(_)));
        if silent.is_empty()
            && triggers.any(|(_, ledger)| ledger.early_rows as f64 > self.rows as f64 / 3.0)
        {
            doubts
                .push("an input has no value in over a third of the rows, at the start".to_owned());
        }
        let mut faults: Vec<(&Stream, &Fault)> = form
            .streams
            .iter()
            .zip(&self.ledgers)
            .filter_map(|(stream, ledger)| Some((stream, ledger.fault.as_ref()?)))
            .collect();
        faults.sort_by_key(|(_, fault)| (fault.is_inherited, fault.time));
        doubts.extend(
            faults.iter().take(FAULTS_NAMED).map(|(stream, fault)| self.describe(stream, fault)),
        );
        if faults.len() > FAULTS_NAMED {
            doubts.push(format!("and so on, in {} streams in all", faults.len()));
        }
        doubts
    }

    fn describe(&self, stream: &Stream, Fault { time, reason, count, .. }: &Fault) -> String {
        let subject = match &stream.role {
            Role::Trigger(text) => format!("the trigger \"{text}\" is undecided"),
            _ => format!("`{}` has no value", stream.name),
        };
        let again = if *count > 1 { format!(" ({count} times in all)") } else { String::new() };
        format!("{subject} at {}, because {reason}{again}", self.spell(*time))
    }

    fn spell(&self, time: Time) -> String {
        match self.options.time_base.in_seconds() {
            true => time.to_string(),
            false => format!("time {}", time.as_secs_f64()),
        }
    }
}
