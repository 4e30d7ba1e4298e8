//! An exploration as a report.

use std::{ops::ControlFlow, path::Path};

use serde_json::Value;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_report::{Chart, Marks, Page, Render, Row, SearchHeading, Section};
use simwatch_runner::Subject;

use super::{Exploration, Explored, exploration::Branch};
use crate::{
    held::{Held, duration},
    tables::{junit, number, with_effort, with_table},
};

impl Exploration {
    /// Runs each worst case once more, so that the page can show it. The subject should keep plots.
    /// `command` gives the shell command that runs a scenario file.
    pub fn replay(
        &mut self,
        subject: &dyn Subject,
        command: impl Fn(&Path) -> Option<String>,
    ) -> Result<(), Diagnostic> {
        let signals = Vec::from_iter(self.step.as_ref().map(|step| step.output.as_str()));
        for Explored { goal, worst, .. } in &mut self.objectives {
            let Some(worst) = worst else { continue };
            let mut outcome =
                subject.observe(&worst.case, &signals, &|| ControlFlow::Continue(()))?;
            outcome.report.subject = format!("the {} {goal} of {}", goal.extreme(), self.subject);
            outcome.report.reproduce = worst.file.as_deref().and_then(&command);
            worst.replay = Some(outcome);
        }
        Ok(())
    }

    fn heat_map(&self, explored: &Explored) -> Option<Chart> {
        let (across, up) = (self.coordinates.first()?, self.coordinates.get(1));
        let cross = explored
            .worst
            .as_ref()
            .map(|it| (it.point[0], it.point.get(1).copied().unwrap_or(0.5)));
        let marks = Marks::Heat {
            ranges: [(across.from, across.to), up.map_or((0.0, 1.0), |up| (up.from, up.to))],
            rows: explored.heat_map.clone(),
            crosses: cross.into_iter().collect(),
        };
        let axes = [across.name.clone(), up.map(|up| up.name.clone()).unwrap_or_default()];
        let title = format!("mean {}", explored.goal);
        (!explored.heat_map.is_empty()).then_some(Chart { title, axes, marks })
    }

    fn response(&self, explored: &Explored) -> Option<Chart> {
        let (step, worst) = (self.step.as_ref()?, explored.worst.as_ref()?);
        let (outcome, wanted) = (worst.replay.as_ref()?, worst.case.settings.input(&step.input));
        let end = duration(outcome);
        let wanted = wanted.points().iter().copied().chain([(end, wanted.at(end))]);
        let lines = vec![
            (step.output.clone(), Held::of(outcome, &step.output).line(end)),
            (step.input.clone(), wanted.map(|(time, value)| (time.as_secs_f64(), value)).collect()),
        ];
        Some(Chart {
            title: format!("the worst {}: {}", explored.goal, number(worst.value)),
            axes: ["time (s)".to_owned(), String::new()],
            marks: Marks::Steps(lines),
        })
    }
}

fn tree(Explored { goal, tree, .. }: &Explored) -> Section {
    let rows = tree.iter().map(|Branch { depth, condition, values, region }| {
        let region = region.map(|place| format!("{goal}:{}", place + 1)).unwrap_or_default();
        let [mean, deviation] = [values.mean, values.deviation()].map(number);
        let branch = "│\u{2003}".repeat(*depth) + condition;
        Row { cells: vec![branch, values.count.to_string(), mean, deviation, region], opens: None }
    });
    Section::new(format!("Regression tree of {goal}"))
        .table(["where", "runs", "mean", "deviation", "region"], rows)
}

impl Render for Exploration {
    fn overall(&self) -> Verdict {
        self.verdict()
    }

    fn to_text(&self) -> String {
        self.text()
    }

    fn to_json(&self) -> Value {
        let mut json = self.to_map();
        json["map"] = self.map_file.as_ref().map(|file| file.display().to_string()).into();
        json["verdict"] = self.verdict().to_string().into();
        let mut json = with_effort(json, &self.effort);
        json["simulations"] = (self.effort.simulations * self.seeds as u64).into();
        json
    }

    fn to_junit(&self) -> String {
        junit(&self.subject, self.verdict(), &self.conclusion())
    }

    fn to_page(&self) -> Page<'_> {
        let worst = self.objectives.iter().filter_map(|explored| explored.worst.as_ref());
        let runs: Vec<_> = worst.filter_map(|worst| Some(&worst.replay.as_ref()?.report)).collect();
        let heading = SearchHeading {
            subject: format!("Exploring {}", self.subject),
            conclusion: self.conclusion(),
            is_judged: self.is_judged(),
            notes: self
                .notes()
                .into_iter()
                .chain(self.effort.to_text().lines().map(String::from))
                .collect(),
        };
        let responses = self.objectives.iter().filter_map(|explored| self.response(explored));
        let extreme = self.extreme();
        let title = format!("{}{} cases", extreme[..1].to_uppercase(), &extreme[1..]);
        let worst = responses.fold(Section::new(title), Section::chart);
        let worst = with_table(worst, self.worst_cases(), |row| (row < runs.len()).then_some(row));
        let maps: Vec<Chart> = self.objectives.iter().filter_map(|it| self.heat_map(it)).collect();
        let mut regions = Section::new("Regions");
        if !maps.is_empty() {
            regions = regions.text(format!("A cross marks the {extreme} case."));
        }
        let regions = maps.into_iter().fold(regions, Section::chart);
        let mut sections = vec![worst, with_table(regions, self.searched_regions(), |_| None)];
        let effects = Some(self.effects()).filter(|rows| !rows.is_empty());
        sections.extend(
            effects.map(|rows| with_table(Section::new("Elementary effects"), rows, |_| None)),
        );
        sections.extend(self.objectives.iter().filter(|it| !it.tree.is_empty()).map(tree));
        sections.into_iter().fold(Page::of_search(self, heading, runs), Page::section)
    }
}
