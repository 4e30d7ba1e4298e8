//! A scenario as a [`Subject`]: its items are the model's, and then its faults.

use std::{
    cell::LazyCell,
    hash::{DefaultHasher, Hash, Hasher},
    ops::ControlFlow,
    sync::Arc,
};

use simwatch_diagnostics::{Diagnostic, Files};
use simwatch_monitors::Report;
use simwatch_report::counted;

use super::{Portable, Scenario, probe::Probe};
use crate::{Case, Focus, Outcome, Space, Spec, Subject};

impl Scenario {
    fn split<'a>(&self, case: &'a Case) -> (&'a [usize], &'a [usize]) {
        case.kept.split_at(case.kept.partition_point(|item| *item < self.configuration.items().1))
    }

    fn with_case(&self, case: &Case) -> Self {
        let ((own, faults), first_fault) = (self.split(case), self.configuration.items().1);
        let (seed, is_redrawn) = (self.options.seed, !case.redrawn.is_empty());
        let all = is_redrawn.then(|| self.configuration.redrawn(&case.redrawn, seed)).flatten();
        let all = all.unwrap_or_else(|| self.configuration.clone());
        let configuration = all.keeping(own, case.gathering, seed).unwrap_or(all);
        let busy_until = LazyCell::new(|| {
            let limit = || self.simulation().map(|run| run.time_limit()).unwrap_or_default();
            self.configuration.busy_until().unwrap_or_else(limit)
        });
        let fault = |item: &usize| {
            let fault = self.faults[item - first_fault].clone();
            match case.redrawn.get(*item) {
                Some(Some(redraw)) => fault.starting_at(redraw.time(*busy_until)),
                _ => fault,
            }
        };
        let faults = faults.iter().map(fault).collect();
        let settings = case.settings.clone();
        Self { configuration, settings, faults, arguments: None, recording: None, ..self.clone() }
            .seed(case.seed)
    }
}

impl Subject for Scenario {
    fn whole(&self) -> Case {
        let kept = (0..self.configuration.items().1 + self.faults.len()).collect();
        Case {
            settings: self.settings.clone(),
            kept,
            redrawn: Vec::new(),
            gathering: crate::Gathering::None,
            seed: self.options.seed,
        }
    }

    fn space(&self) -> &Space {
        &self.space
    }

    fn is_valid(&self, case: &Case) -> bool {
        !self.split(case).0.is_empty() || self.configuration.items().1 == 0
    }

    fn describe(&self, case: &Case) -> String {
        let (own, faults) = self.split(case);
        let (noun, whole_count) = self.configuration.items();
        let (own, faults) =
            (counted(own.len() as u64, noun), counted(faults.len() as u64, "fault"));
        match (whole_count, self.faults.len()) {
            (0, _) => faults,
            (_, 0) => own,
            _ => format!("{own} and {faults}"),
        }
    }

    fn identity(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.to_ron().unwrap_or_else(|_| self.name.clone()).hash(&mut hasher);
        self.files.iter().for_each(|file| std::fs::read(file).ok().hash(&mut hasher));
        hasher.finish()
    }

    fn blank(&self, signals: &[&str]) -> Result<Report, Diagnostic> {
        let probed = self.clone().spec(Spec::new(Probe::new(signals)));
        Ok(Report { subject: self.name.clone(), ..probed.simulation()?.blank_report() })
    }

    fn guided(&self) -> Arc<dyn Subject> {
        let mut guided = self.clone();
        guided.options.monitors.keep_leads = true;
        Arc::new(guided)
    }

    fn run_case(
        &self,
        case: &Case,
        focus: Focus<'_>,
        go_on: &dyn Fn() -> ControlFlow<()>,
    ) -> Result<Report, Diagnostic> {
        let mut scenario = self.with_case(case);
        if let Focus::On(name) = focus {
            let watchers = &mut scenario.watchers;
            watchers.monitors.retain(|monitor| monitor.name == name);
            if !watchers.monitors.is_empty() {
                watchers.specs.clear();
            }
            // Another requirement of a specification may warn first.
            scenario.options.stop_on_warning = watchers.specs.is_empty();
        }
        scenario.run_with_progress(|_, _| go_on())
    }

    fn observe(
        &self,
        case: &Case,
        signals: &[&str],
        go_on: &dyn Fn() -> ControlFlow<()>,
    ) -> Result<Outcome, Diagnostic> {
        let (probe, mut scenario) = (Probe::new(signals), self.with_case(case));
        if !signals.is_empty() {
            scenario = scenario.spec(Spec::new(probe.clone()));
        }
        let report = scenario.run_with_progress(|_, _| go_on())?;
        Ok(Outcome { report, signals: probe.into_trace()? })
    }

    fn portable(&self) -> Option<(Portable, Files)> {
        Portable::of(self)
    }

    fn write_case(&self, case: &Case) -> Result<String, Diagnostic> {
        self.with_case(case).to_ron()
    }
}
