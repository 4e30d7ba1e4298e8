//! A chosen suite as a report.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use simwatch_monitors::Verdict;
use simwatch_payloads::Time;
use simwatch_report::{
    Chart, Marks, Page, Render, SearchHeading, Section, counted, json_number, table,
};

use super::{Test, TestSuite, profile::covered};
use crate::{
    held::{Held, duration},
    tables::{Rows, ending, junit, mishaps, number, paragraphs, with_effort, with_table},
};

/// So many tests have their outputs drawn.
const MOST_DRAWN: usize = 40;

/// How many states and transitions some tests cover together, and how many there are.
fn coverage(tests: &[Test]) -> Option<[(usize, usize); 2]> {
    let machines = || tests.iter().flat_map(|test| &test.outcome.report.coverage);
    let states = machines().flat_map(|it| it.states.iter().map(move |state| (it.machine, state.0)));
    let transitions =
        machines().flat_map(|it| it.transitions.iter().map(move |pair| (it.machine, pair.0)));
    let (entered, taken): (Vec<_>, Vec<_>) = machines().map(covered).unzip();
    let [entered, taken] = [entered, taken].map(|names| BTreeSet::from_iter(names.concat()).len());
    let (states, transitions) = (BTreeSet::from_iter(states), BTreeSet::from_iter(transitions));
    (!states.is_empty()).then_some([(entered, states.len()), (taken, transitions.len())])
}

impl TestSuite {
    fn rig_time(&self) -> Option<Time> {
        self.tests.iter().filter_map(|test| test.rig_time).reduce(|a, b| a + b)
    }

    fn conclusion(&self) -> String {
        let (tests, simulations) = (self.tests.len() as u64, self.effort.simulations);
        let (tests, simulations) = (counted(tests, "test"), counted(simulations, "simulation"));
        let mut parts = vec![format!("{tests} chosen by {} in {simulations}", self.strategy)];
        parts.extend(self.rig_time().map(|time| format!("{time} on the rig")));
        parts.extend(coverage(&self.tests).map(|[states, transitions]| {
            format!(
                "{} of {} states and {} of {} transitions",
                states.0, states.1, transitions.0, transitions.1
            )
        }));
        parts.extend(self.revealed.as_ref().map(|it| {
            format!("{} of {} revealed", it.count(), counted(it.mutants.len() as u64, "mutant"))
        }));
        parts.extend(mishaps(&self.violations, &self.effort));
        parts.join("; ")
    }

    fn notes(&self) -> Vec<String> {
        let left_out = (!self.left_out.is_empty())
            .then(|| format!("No time for: {}", self.left_out.join(", ").escape_debug()));
        let is_unwritten =
            self.tests.iter().any(|test| test.file.is_none() && test.rig_time.is_none());
        let unwritten =
            is_unwritten.then(|| "To keep the tests as scenarios, add: --out FOLDER".into());
        self.notes
            .iter()
            .cloned()
            .chain(left_out)
            .chain(self.violations.describe())
            .chain(unwritten)
            .collect()
    }

    fn test_rows(&self) -> Rows {
        let row = |test: &Test| -> Vec<(String, String)> {
            let file = test.file.as_ref().map(|file| file.display().to_string());
            let mut cells = vec![("test".to_owned(), file.unwrap_or(test.name.clone()))];
            cells.extend(test.rig_time.map(|time| ("on the rig".to_owned(), time.to_string())));
            if coverage(&self.tests).is_some() {
                let counts = coverage(std::slice::from_ref(test)).unwrap_or_default();
                let names = ["states", "transitions"].map(String::from);
                cells.extend(names.into_iter().zip(counts.map(|count| count.0.to_string())));
            }
            for (name, _) in &self.lens.outputs {
                let values =
                    Held::of(&test.outcome, name).between(Time::ZERO, duration(&test.outcome));
                let (low, high) = super::merit::extremes(values.map(|stretch| stretch.2));
                cells.push((name.clone(), format!("{} to {}", number(low), number(high))));
            }
            let report = &test.outcome.report;
            let is_checked = report.monitors.iter().any(|monitor| monitor.is_exercised());
            let verdict = match report.verdict() {
                Verdict::Satisfied if !is_checked => "not checked".to_owned(),
                verdict => verdict.to_string(),
            };
            cells.push(("requirements".to_owned(), verdict));
            cells
        };
        let (headings, rows): (Rows, Rows) =
            self.tests.iter().map(|it| row(it).into_iter().unzip()).unzip();
        headings.into_iter().take(1).chain(rows).collect()
    }

    fn mutant_rows(&self) -> Rows {
        let Some(revealed) = &self.revealed else { return Rows::new() };
        let rows = revealed.mutants.iter().map(|mutant| {
            let result = match mutant.deviation {
                deviation if deviation > revealed.threshold => {
                    format!("revealed by {}", self.tests[mutant.test].name)
                }
                0.0 => "MISSED: no difference".to_owned(),
                _ => "MISSED: too small".to_owned(),
            };
            vec![mutant.name.clone(), number(mutant.deviation), result, mutant.description.clone()]
        });
        let heading = ["mutant", "deviation", "result", "fault"].map(String::from).into();
        [heading].into_iter().chain(rows).collect()
    }

    fn charts(&self, test: &Test) -> impl Iterator<Item = Chart> {
        self.lens.outputs.iter().map(|(name, _)| {
            let line = Held::of(&test.outcome, name).line(duration(&test.outcome));
            let (axes, marks) =
                (["time (s)".to_owned(), name.clone()], Marks::Steps(vec![(name.clone(), line)]));
            Chart { title: test.name.clone(), axes, marks }
        })
    }
}

impl Render for TestSuite {
    fn overall(&self) -> Verdict {
        self.verdict()
    }

    fn to_text(&self) -> String {
        let heading = format!("{}: seed {}\n", self.subject.escape_debug(), self.effort.seed);
        let verdict = Some(self.verdict()).filter(|verdict| *verdict != Verdict::Satisfied);
        let ending = ending(self.notes(), &self.effort, verdict, &self.conclusion());
        paragraphs([heading, table(self.test_rows()), table(self.mutant_rows()), ending])
    }

    fn to_json(&self) -> Value {
        let coverage = |tests: &[Test]| {
            coverage(tests).map(|[states, transitions]| {
                json!({
                    "states": states.0, "all_states": states.1,
                    "transitions": transitions.0, "all_transitions": transitions.1,
                })
            })
        };
        let tests = self.tests.iter().map(|test| {
            json!({
                "name": test.name,
                "verdict": test.outcome.report.verdict().to_string(),
                "coverage": coverage(std::slice::from_ref(test)),
                "rig_time": test.rig_time.map(Time::as_secs_f64),
                "file": test.file.as_ref().map(|file| file.display().to_string()),
                "scenario": test.scenario,
            })
        });
        let revealed = self.revealed.as_ref().map(|revealed| {
            let mutants = revealed.mutants.iter().map(|mutant| {
                let (deviation, is_revealed) = (json_number(mutant.deviation), mutant.deviation > revealed.threshold);
                json!({ "name": mutant.name, "deviation": deviation, "revealed": is_revealed, "test": self.tests[mutant.test].name })
            });
            json!({ "threshold": revealed.threshold, "rate": revealed.rate(), "mutants": mutants.collect::<Value>() })
        });
        let own = json!({
            "verdict": self.verdict().to_string(),
            "strategy": self.strategy.to_string(),
            "merit": json_number(self.merit),
            "coverage": coverage(&self.tests),
            "tests": tests.collect::<Value>(),
            "rig_time": self.rig_time().map(Time::as_secs_f64),
            "left_out": self.left_out,
            "revealed": revealed,
            "violations": self.violations.to_json(),
            "notes": self.notes,
        });
        with_effort(own, &self.effort)
    }

    fn to_junit(&self) -> String {
        junit(&self.subject, self.verdict(), &self.conclusion())
    }

    fn to_page(&self) -> Page<'_> {
        let heading = SearchHeading {
            subject: format!("A suite for {}", self.subject),
            conclusion: self.conclusion(),
            is_judged: self.verdict() != Verdict::Satisfied,
            notes: self
                .notes()
                .into_iter()
                .chain(self.effort.to_text().lines().map(String::from))
                .collect(),
        };
        let drawn = &self.tests[..self.tests.len().min(MOST_DRAWN)];
        let opens = |row| (row < drawn.len()).then_some(row);
        let charts = drawn.iter().flat_map(|test| self.charts(test));
        let mut page =
            Page::of_search(self, heading, drawn.iter().map(|it| &it.outcome.report).collect())
                .section(with_table(Section::new("Tests"), self.test_rows(), opens));
        if !self.lens.outputs.is_empty() {
            page = page.section(charts.fold(Section::new("Outputs"), Section::chart));
        }
        if self.revealed.is_some() {
            page = page.section(with_table(Section::new("Mutants"), self.mutant_rows(), |_| None));
        }
        page
    }
}
