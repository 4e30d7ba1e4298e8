//! What came of a falsification, for people and for programs.

use std::{fmt::Write, path::PathBuf};

use serde_json::{Value, json};
use simwatch_monitors::{MonitorReport, Report, SummaryValue, Verdict};
use simwatch_report::{Chart, Marks, Render, Row, Section, counted, json_number, table};
use simwatch_runner::{Case, Shape, Space};

use super::reading::Mark;
use crate::{Effort, Objective};

/// What came of a [`Falsify`](crate::Falsify).
#[derive(Clone, Debug)]
pub struct Falsification {
    /// The scenario.
    pub subject: String,
    /// What varied. It is empty if the items did.
    pub space: Space,
    /// The objective, if one was named.
    pub objective: Option<Objective>,
    /// The first violation.
    pub violation: Option<Violation>,
    /// The run with the objective's worst value; or, with no violation, that of the least margin.
    pub nearest: Option<Found>,
    /// Each simulation that set a record for that value or margin, and the record.
    pub history: Vec<(u64, f64)>,
    /// How each requirement fared, up to the end of the batch that held the violation.
    pub requirements: Vec<Standing>,
    /// The simulations, and those in which the model broke.
    pub effort: Effort,
}

/// A case that a search kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// The input.
    pub case: Case,
    /// That input as the text of a scenario, if it can be written.
    pub scenario: Option<String>,
    /// Where that was written, if the search has a folder.
    pub file: Option<PathBuf>,
}

/// A run whose verdict is violated.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// The monitor or kind of failure.
    pub requirement: String,
    /// Which simulation first showed it, from 1.
    pub simulation: u64,
    /// What the case held before and after shrinking, if that removed items.
    pub shrunk: Option<[String; 2]>,
    /// The case, after shrinking.
    pub found: Found,
    /// Its report. Of a formula that holds, this has only the margin and whether it was exercised.
    pub report: Report,
}

/// How one requirement fared over many runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    /// The monitor.
    pub name: String,
    /// Its least margin, if it is a formula.
    pub margin: Option<f64>,
    /// How many runs it watched.
    pub runs: u64,
    /// How many put it to the test, as by meeting its premise.
    pub exercised: u64,
    /// How many left it undecided, or ended in a failure such as a collision.
    pub inconclusive: u64,
    /// How many both put it to the test and decided it.
    pub decided: u64,
    /// How many violated it.
    pub violated: u64,
}

impl Standing {
    pub(super) fn new(blank: &MonitorReport) -> Self {
        let (name, margin) = (blank.name.clone(), blank.robustness.as_ref().map(|_| f64::INFINITY));
        Self { name, margin, runs: 0, exercised: 0, inconclusive: 0, decided: 0, violated: 0 }
    }

    pub(super) fn add(&mut self, mark: Mark) {
        self.margin = self.margin.map(|least| least.min(mark.margin));
        self.runs += 1;
        self.exercised += u64::from(mark.is_exercised);
        self.inconclusive += u64::from(mark.is_inconclusive);
        self.decided += u64::from(mark.is_exercised && !mark.is_inconclusive);
        self.violated += u64::from(mark.is_violated);
    }

    /// One of `violated`, `inconclusive` (in every run that exercised it), `not exercised` and `not violated`.
    pub fn result(&self) -> &'static str {
        match self {
            Self { violated: 1.., .. } => "violated",
            Self { runs: 0, .. } | Self { inconclusive: 1.., decided: 0, .. } => "inconclusive",
            Self { exercised: 0, .. } => "not exercised",
            _ => "not violated",
        }
    }

    fn cells(&self) -> Vec<String> {
        let counts =
            [self.exercised, self.inconclusive].map(|count| format!("{count} of {}", self.runs));
        [self.name.clone(), self.result().to_owned(), shown(self.margin)]
            .into_iter()
            .chain(counts)
            .collect()
    }
}

const HEADINGS: [&str; 5] =
    ["requirement", "result", "least margin", "exercised in", "inconclusive in"];

fn shown(value: impl Into<SummaryValue>) -> String {
    value.into().to_string()
}

impl Falsification {
    /// Violated if a requirement was, or the model broke. Inconclusive if the search was cut short,
    /// or no run could decide some requirement.
    pub fn verdict(&self) -> Verdict {
        let is_open = self.requirements.iter().any(|it| it.result() == "inconclusive");
        self.effort.verdict().max(match self.violation {
            Some(_) => Verdict::Violated,
            None if is_open => Verdict::Inconclusive,
            None => Verdict::Satisfied,
        })
    }

    /// The violation's margin, or else the least of any run. A monitor with no margin has minus
    /// infinity if it is violated and infinity if not, like a truth value in a formula.
    pub fn robustness(&self) -> f64 {
        let Some(Violation { requirement, report, .. }) = &self.violation else {
            return self
                .requirements
                .iter()
                .filter_map(|it| it.margin)
                .fold(f64::INFINITY, f64::min);
        };
        let robustness = report.monitor(requirement).and_then(|it| it.robustness.as_ref());
        robustness.map_or(f64::NEG_INFINITY, |it| it.value)
    }

    /// The case to look at: the objective's worst, or the violation, or the nearest miss.
    pub fn found(&self) -> Option<&Found> {
        self.nearest.as_ref().or(self.violation.as_ref().map(|violation| &violation.found))
    }

    fn worst_value(&self) -> Option<f64> {
        self.nearest.as_ref().and(self.history.last()).map(|record| record.1)
    }

    fn conclusion(&self) -> String {
        let Effort { simulations, seed, .. } = self.effort;
        let spent = format!("{} with seed {seed}", counted(simulations, "simulation"));
        let mut text = match &self.violation {
            Some(Violation { requirement, simulation, .. }) => {
                format!("FALSIFIED: {requirement} was violated in number {simulation} of {spent}")
            }
            None => {
                format!("NOT FALSIFIED: no violation was found in {spent}; there may still be one")
            }
        };
        if self.robustness().is_finite() {
            let _ = write!(text, "\nRobustness: {}", shown(self.robustness()));
        }
        if let Some(objective) = &self.objective {
            let extreme = if objective.is_maximized() { "Highest" } else { "Lowest" };
            let _ = write!(text, "\n{extreme} {objective}: {}", shown(self.worst_value()));
        }
        let idle = self.requirements.iter().filter(|it| it.result() == "not exercised");
        let idle: Vec<_> = idle.map(|it| it.name.as_str()).collect();
        if self.violation.is_none() && !idle.is_empty() {
            let _ = write!(text, "\nNever put to the test: {}", idle.join(", "));
        }
        for it in
            self.requirements.iter().filter(|it| self.violation.is_none() && it.inconclusive > 0)
        {
            let (name, runs) = (&it.name, counted(it.inconclusive, "run"));
            let _ = write!(
                text,
                "\n{name} is inconclusive in {runs}, which failed in another way or ended too soon"
            );
        }
        text
    }

    /// For a person at a terminal.
    pub fn to_text(&self) -> String {
        let mut text = format!("{}\n\n", self.subject);
        if !self.requirements.is_empty() {
            let headings = HEADINGS.map(str::to_owned).to_vec();
            text +=
                &table([headings].into_iter().chain(self.requirements.iter().map(Standing::cells)));
            text += "\n";
        }
        if let Some(Violation { requirement, report, shrunk, .. }) = &self.violation {
            let own = report.violations().into_iter().filter(|it| it.0 == requirement);
            text += &table(own.map(|(name, time, said)| [format!("{name} at {time:.3}: {said}")]));
            if let Some([before, after]) = shrunk {
                let _ = writeln!(text, "Shrank {before} to {after}");
            }
        }
        for found in self.violation.iter().map(|it| &it.found).chain(&self.nearest) {
            let is_miss = self.violation.is_none() && self.objective.is_none();
            let _ = match found {
                Found { file: Some(file), .. } => writeln!(text, "Wrote {}", file.display()),
                Found { scenario: Some(scenario), .. } if !is_miss => {
                    writeln!(
                        text,
                        "This scenario reproduces it, and --out FOLDER would save it:\n{scenario}"
                    )
                }
                _ => Ok(()),
            };
        }
        format!("{text}{}{}\n", self.effort.to_text(), self.conclusion())
    }

    /// For programs.
    pub fn to_json(&self) -> Value {
        let found = |found: &Found| {
            let file = found.file.as_ref().map(|file| file.display().to_string());
            json!({ "scenario": found.scenario, "file": file })
        };
        let requirements = self.requirements.iter().map(|it| {
            json!({
                "name": it.name,
                "result": it.result(),
                "robustness": it.margin.map(json_number),
                "runs": it.runs,
                "exercised": it.exercised,
                "inconclusive": it.inconclusive,
                "violated": it.violated,
            })
        });
        let mut object = self.effort.to_json();
        object["falsified"] = self.violation.is_some().into();
        object["robustness"] = json_number(self.robustness());
        object["verdict"] = self.verdict().to_string().into();
        object["requirements"] = requirements.collect();
        object["violation"] = self.violation.as_ref().map_or(Value::Null, |violation| {
            let mut object = found(&violation.found);
            object["requirement"] = violation.requirement.as_str().into();
            object["simulation"] = violation.simulation.into();
            object["report"] = violation.report.to_json();
            object
        });
        object["nearest"] = self.nearest.as_ref().map_or(Value::Null, found);
        object["objective"] = self.objective.as_ref().map_or(Value::Null, |objective| {
            json!({ "name": objective.to_string(), "value": self.worst_value().map(json_number) })
        });
        object
    }

    /// The search's progress and the inputs that it found, for the page of that run.
    pub fn sections(&self) -> Vec<Section> {
        let lines = format!("{}\n{}", self.conclusion(), self.effort.to_text());
        let mut search = lines.lines().fold(Section::new("The search"), Section::text);
        let name = self.objective.as_ref().map_or("least margin".to_owned(), Objective::to_string);
        let last = self.history.last().map(|record| (self.effort.simulations, record.1));
        let records = self.history.iter().copied().chain(last).filter(|it| it.1.is_finite());
        let records: Vec<_> = records.map(|(run, value)| (run as f64, value)).collect();
        if !records.is_empty() {
            let (title, axes) =
                ("Best so far".to_owned(), ["simulations".to_owned(), name.clone()]);
            search =
                search.chart(Chart { title, axes, marks: Marks::Steps(vec![(name, records)]) });
        }
        let rows = self.requirements.iter().map(|it| Row { cells: it.cells(), opens: None });
        let inputs = self.found().filter(|_| !self.space.axes.is_empty());
        [search.table(HEADINGS, rows)]
            .into_iter()
            .chain(inputs.map(|it| self.inputs(&it.case)))
            .collect()
    }

    fn inputs(&self, case: &Case) -> Section {
        let (mut section, mut rows) =
            (Section::new("What varied, as it is in this run"), Vec::new());
        for axis in &self.space.axes {
            let (Shape::Steps { over, .. } | Shape::Ramps { over, .. }) = axis.shape else {
                let numbers = [case.settings.parameter(&axis.name), axis.from, axis.to];
                let cells = [axis.name.clone()].into_iter().chain(numbers.map(shown)).collect();
                rows.push(Row { cells, opens: None });
                continue;
            };
            let input = case.settings.input(&axis.name);
            let points = input.points().iter().copied().chain([(over, input.at(over))]);
            let line =
                vec![(axis.name.clone(), points.map(|(at, it)| (at.as_secs_f64(), it)).collect())];
            let marks = if input.is_ramped() { Marks::Lines(line) } else { Marks::Steps(line) };
            let axes = ["time (s)".to_owned(), axis.name.clone()];
            section = section.chart(Chart { title: axis.name.clone(), axes, marks });
        }
        if rows.is_empty() {
            section
        } else {
            section.table(["parameter", "value", "from", "to"], rows)
        }
    }
}
