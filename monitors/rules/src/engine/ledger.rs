//! What the rules have found so far, and the reports that are made of it.

use serde::{Deserialize, Serialize};
use simwatch_monitors::{Finding, MonitorReport, Requirement, SummaryValue};
use simwatch_payloads::Time;

use super::{Argument, Call, Engine, instances::ROOT};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub(super) events: u64,
    /// One for each requirement.
    pub(super) accounts: Vec<Account>,
    /// Warnings that have not been taken: the requirement, the time and the message.
    pub(super) news: Vec<(usize, i64, String)>,
    pub(super) actions: Vec<Call>,
    /// Why no requirement can pass.
    pub(super) doubt: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Account {
    pub(super) checks: u64,
    pub(super) warnings: Sayings,
    pub(super) messages: Sayings,
    /// How often each of the requirement's system-side actions was called for.
    pub(super) actions: Vec<u64>,
    pub(super) doubt: Option<String>,
    pub(super) undecided: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Sayings {
    pub(super) count: u64,
    pub(super) kept: Vec<(i64, String)>,
}

impl Sayings {
    fn findings(&self) -> Vec<Finding> {
        self.kept.iter().map(|(time, text)| Finding::new(Time::nanos(*time), text)).collect()
    }
}

impl Engine {
    /// The reports so far: that of the script itself, with its global states, and then one for each
    /// name of rules that warn, log or act on the system.
    pub fn reports(&self) -> Vec<MonitorReport> {
        self.reports_given(self.events() > 0)
    }

    pub(crate) fn reports_given(&self, has_watched: bool) -> Vec<MonitorReport> {
        let (form, state) = (&self.script.0.form, &self.machine.state);
        let no_events = || (!has_watched).then(|| "no event of the script occurred".to_owned());
        let accounts = form.requirements.iter().zip(&state.ledger.accounts).enumerate();
        let listed = accounts.filter(|(at, (requirement, _))| *at == 0 || requirement.is_listed);
        let mut reports = Vec::from_iter(listed.map(|(_, (requirement, account))| {
            let queues = || requirement.alarms.iter().map(|alarm| &state.timers.queues[*alarm]);
            let doubt = account.doubt.as_ref().or(state.ledger.doubt.as_ref());
            let mut report = MonitorReport {
                checks: account.checks + queues().map(|queue| queue.started).sum::<u64>(),
                warnings: account.warnings.count,
                findings: account.warnings.findings(),
                message_count: account.messages.count,
                messages: account.messages.findings(),
                open: queues().map(|queue| queue.waiting).sum(),
                inconclusive: doubt.cloned().or_else(no_events),
                ..MonitorReport::new(Requirement::new(&requirement.name, &requirement.text))
            };
            for (action, count) in requirement.actions.iter().zip(&account.actions) {
                report.summary.add(&form.actions[*action].name, *count);
            }
            if account.undecided > 0 {
                report.summary.add("undecided", account.undecided);
            }
            report
        }));
        self.describe_script(&mut reports[0]);
        reports
    }

    fn describe_script(&self, report: &mut MonitorReport) {
        let (form, state) = (&self.script.0.form, &self.machine.state);
        report.requirement = "every event can be checked".to_owned();
        report.checks = state.ledger.events;
        for (name, place, of) in &form.scopes[0].variables {
            let word = bytemuck::cast(state.instances.rows[(ROOT, place.offset)]);
            report.summary.add(
                name,
                match state.texts.argument(word, *of) {
                    None => SummaryValue::None,
                    Some(Argument::Int(value)) => value.into(),
                    Some(Argument::Float(value)) => value.into(),
                    Some(Argument::Bool(value)) => value.into(),
                    Some(text) => text.to_string().into(),
                },
            );
        }
        if form.scopes.len() > 1 {
            report.summary.add("live_instances", state.instances.count);
            report.summary.add("most_instances", state.instances.most);
        }
        let dead = self.script.warnings().iter().map(|warning| {
            let line = warning.line().unwrap_or_default();
            Finding::new(Time::ZERO, format!("line {line}: {}", warning.message()))
        });
        report.messages.extend(dead);
        report.message_count = report.messages.len() as u64;
    }
}
