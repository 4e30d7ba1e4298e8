use quick_junit::TestCaseStatus;
use serde_json::{Value, json};
use simwatch_monitors::{Report, Verdict};

use crate::{
    Page, Render, SuiteReport, counted, html, junit,
    suite::entry,
    suite_render::last_line,
    table::{printable, table},
};

/// Which monitors catch which seeded defects.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DefectReport {
    /// The same runs with no defect.
    pub sound: SuiteReport,
    /// A row for each defect.
    pub defects: Vec<DefectTotals>,
    /// How many runs there were to be, with and without defects.
    pub planned: u64,
    /// What already found fault with the last sound run, and so proves nothing of a defect.
    noisy: Vec<String>,
}

/// What came of one defect.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DefectTotals {
    /// Its name.
    pub name: String,
    /// How many runs had it.
    pub runs: u64,
    /// Each monitor or kind of failure that caught it, and in how many runs.
    pub caught_by: Vec<(String, u64)>,
    /// A shell command for the first run in which it was caught.
    pub reproduce: Option<String>,
}

impl DefectReport {
    /// Counts a run in. The sound run of a scenario and seed must come just before its defects'.
    pub fn add(&mut self, defect: Option<&str>, report: Report) {
        let found = report.violations().into_iter().map(|violation| violation.0.to_owned());
        let Some(defect) = defect else {
            let accepted =
                report.monitors.iter().filter(|m| m.accepted.is_some()).map(|m| m.name.clone());
            self.noisy = found.chain(accepted).collect();
            return self.sound.add(&report, &[]);
        };
        let row = entry(&mut self.defects, |row| row.name == defect);
        defect.clone_into(&mut row.name);
        row.runs += 1;
        for name in found.filter(|name| !self.noisy.contains(name)) {
            // A monitor that crashes has not recognised anything.
            if report.monitor(&name).is_none_or(|monitor| monitor.warnings > 0) {
                let catcher = entry(&mut row.caught_by, |catcher| catcher.0 == name);
                *catcher = (name, catcher.1 + 1);
                row.reproduce = row.reproduce.take().or(report.reproduce.clone());
            }
        }
    }

    /// Violated if a defect got through or a sound run failed. With
    /// [`requires_exercise`](SuiteReport::requires_exercise), also if a monitor caught nothing.
    pub fn verdict(&self) -> Verdict {
        let has_idle = self.sound.requires_exercise && !self.caught_nothing().is_empty();
        let own = if self.runs() < self.planned {
            Verdict::Inconclusive
        } else if has_idle || !self.missed().is_empty() {
            Verdict::Violated
        } else {
            Verdict::Satisfied
        };
        self.sound.failures.iter().map(|failure| failure.verdict).fold(own, Ord::max)
    }

    /// How many runs were done.
    pub fn runs(&self) -> u64 {
        self.sound.runs() + self.defects.iter().map(|row| row.runs).sum::<u64>()
    }

    /// The defects that nothing caught.
    pub fn missed(&self) -> Vec<&str> {
        self.defects
            .iter()
            .filter(|row| row.caught_by.is_empty())
            .map(|row| row.name.as_str())
            .collect()
    }

    /// The monitors that caught no defect.
    pub fn caught_nothing(&self) -> Vec<String> {
        let monitors = self.sound.requirements().into_iter().map(|totals| totals.name);
        monitors.filter(|name| self.defects.iter().all(|row| row.count(name) == 0)).collect()
    }
}

impl DefectTotals {
    pub(crate) fn count(&self, catcher: &str) -> u64 {
        self.caught_by.iter().find(|entry| entry.0 == catcher).map_or(0, |entry| entry.1)
    }
}

impl Render for DefectReport {
    fn overall(&self) -> Verdict {
        self.verdict()
    }

    fn to_text(&self) -> String {
        let monitors: Vec<String> =
            self.sound.requirements().into_iter().map(|totals| totals.name).collect();
        let header =
            [&["defect".into(), "runs".into()], &monitors[..], &["otherwise".into()]].concat();
        let rows = self.defects.iter().map(|row| {
            let counts = monitors.iter().map(|name| {
                if row.count(name) == 0 { ".".into() } else { row.count(name).to_string() }
            });
            let others = row.caught_by.iter().filter(|catcher| !monitors.contains(&catcher.0));
            let others: Vec<String> =
                others.map(|(name, runs)| format!("{name} ({runs})")).collect();
            let last =
                if row.caught_by.is_empty() { "MISSED".to_owned() } else { others.join(", ") };
            [row.name.clone(), row.runs.to_string()]
                .into_iter()
                .chain(counts)
                .chain([last])
                .collect()
        });
        let mut text = format!(
            "Runs in which each defect was caught\n{}\n",
            table([header].into_iter().chain(rows))
        );
        if !self.sound.failures.is_empty() {
            text += &format!("With no defect:\n{}\n", self.sound.failure_list());
        }
        let mut lines = self.sound.notes.clone();
        for (label, names) in [
            ("missed", self.missed().join(", ")),
            ("caught no defect", self.caught_nothing().join(", ")),
        ] {
            lines.extend((!names.is_empty()).then(|| format!("{label}: {names}")));
        }
        let (all, runs) = (self.defects.len(), counted(self.runs(), "run"));
        let totals = format!(
            "{} of {} caught in {runs}",
            all - self.missed().len(),
            counted(all as u64, "defect")
        );
        lines.push(last_line(self.verdict(), &totals, self.runs(), self.planned));
        lines.iter().fold(text, |text, line| text + &printable(line) + "\n")
    }

    fn to_json(&self) -> Value {
        let defects = self.defects.iter().map(|DefectTotals { name, runs, caught_by, reproduce }| {
            json!({ "name": name, "runs": runs, "caught_by": caught_by.iter().cloned().collect::<Value>(), "reproduce": reproduce })
        });
        let mut object = self.sound.to_json();
        object["verdict"] = self.verdict().to_string().into();
        (object["runs"], object["planned"]) = (self.runs().into(), self.planned.into());
        object["partial"] = (self.runs() < self.planned).into();
        object["defects"] = defects.collect();
        object["missed"] = json!(self.missed());
        object["caught_nothing"] = json!(self.caught_nothing());
        object
    }

    fn to_page(&self) -> Page<'_> {
        html::overview::of_defects(self)
    }

    fn to_junit(&self) -> String {
        let defects = self.defects.iter().map(|row| match row.caught_by[..] {
            [] => (row.name.clone(), junit::failure("nothing caught this defect", "")),
            _ => (row.name.clone(), TestCaseStatus::success()),
        });
        let idle = self.caught_nothing().into_iter().filter(|_| self.sound.requires_exercise);
        let idle = idle
            .map(|name| (format!("{name} catches a defect"), junit::failure("it caught none", "")));
        let partial = (self.runs() < self.planned)
            .then(|| ("complete".to_owned(), junit::partial(self.runs(), self.planned)));
        let mut suites =
            junit::of_suite(&SuiteReport { requires_exercise: false, ..self.sound.clone() });
        suites.push(junit::suite("defects", defects.chain(idle).chain(partial)));
        junit::document(suites)
    }
}
