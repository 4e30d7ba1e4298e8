//! What a search cost, and the inputs on which the model broke.

use std::{fmt::Write, path::PathBuf};

use serde_json::{Value, json};
use simwatch_monitors::Verdict;
use simwatch_report::{counted, table};
use simwatch_runner::Case;

use super::Breakdown;

/// A case on which the model broke.
#[derive(Clone, Debug, PartialEq)]
pub struct Broken {
    /// In which way.
    pub kind: Breakdown,
    /// What went wrong.
    pub message: String,
    /// Which run it was, from 1.
    pub simulation: u64,
    /// The input.
    pub case: Case,
    /// That input as the text of a scenario, if it can be written.
    pub scenario: Option<String>,
    /// Where that was written, if the search has a folder.
    pub file: Option<PathBuf>,
}

/// What every search reports, whatever it looks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effort {
    /// What the search's choices came from.
    pub seed: u64,
    /// How many runs were allowed.
    pub budget: u64,
    /// Every call of the model, those before a resumption included.
    pub simulations: u64,
    /// How many of them were taken from the journal.
    pub resumed: u64,
    /// In how many of them the model broke.
    pub broken_runs: u64,
    /// The first few of those of each kind.
    pub broken: Vec<Broken>,
    /// Why it ended before its time, if it did.
    pub cut_short: Option<String>,
}

impl Effort {
    /// Violated if the model broke, and else inconclusive if the search was cut short.
    pub fn verdict(&self) -> Verdict {
        match (self.broken_runs, &self.cut_short) {
            (1.., _) => Verdict::Violated,
            (_, Some(_)) => Verdict::Inconclusive,
            _ => Verdict::Satisfied,
        }
    }

    /// Lines on what broke, what was resumed and what cut it short; none for a plain search.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        if self.broken_runs > 0 {
            let (broken, all) = (self.broken_runs, counted(self.simulations, "simulation"));
            let _ = writeln!(text, "The model broke in {broken} of {all}:");
            text += &table(self.broken.iter().map(
                |Broken { kind, message, simulation, file, .. }| {
                    let file =
                        file.as_ref().map(|file| file.display().to_string()).unwrap_or_default();
                    [
                        format!("  {kind}"),
                        format!("simulation {simulation}"),
                        message.lines().next().unwrap_or_default().into(),
                        file,
                    ]
                },
            ));
            // The rest of a message is a traceback.
            let rest = self.broken.iter().take(1).flat_map(|first| first.message.lines().skip(1));
            text += &table(rest.map(|line| [format!("    | {line}")]));
            if let Some(Broken { scenario: Some(scenario), file: None, .. }) = self.broken.first() {
                let _ = write!(text, "The first of these is:\n{scenario}");
            }
            if self.broken.iter().any(|broken| broken.kind == Breakdown::Hang) {
                text += "If the model is only slow, give it longer with --run-limit\n";
            }
        }
        if self.resumed > 0 {
            let resumed = counted(self.resumed, "simulation");
            let _ = writeln!(text, "Resumed: {resumed} came from the journal");
        }
        if let Some(why) = &self.cut_short {
            let _ = writeln!(text, "Cut short: {why}");
        }
        text
    }

    /// An object, to which a search adds its own fields.
    pub fn to_json(&self) -> Value {
        let broken = self.broken.iter().map(|broken| {
            json!({
                "kind": broken.kind.to_string(),
                "message": broken.message,
                "simulation": broken.simulation,
                "scenario": broken.scenario,
                "file": broken.file.as_ref().map(|file| file.display().to_string()),
            })
        });
        json!({
            "seed": self.seed,
            "budget": self.budget,
            "simulations": self.simulations,
            "resumed": self.resumed,
            "cut_short": self.cut_short,
            "broken_runs": self.broken_runs,
            "broken": broken.collect::<Value>(),
        })
    }
}
