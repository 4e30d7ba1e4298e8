use std::path::Path;

use serde_json::{Value, json};
use simwatch_monitors::Verdict;

use crate::{
    FailedRun, Mean, Page, Render, RequirementTotals, SuiteReport, counted, html, json_number,
    junit,
    table::{printable, printable_lines, table},
};

/// Text lists this many failures; JSON and JUnit have them all.
const LISTED: usize = 50;

impl Render for SuiteReport {
    fn overall(&self) -> Verdict {
        self.verdict()
    }

    fn to_text(&self) -> String {
        let mut sections =
            vec![self.warning_table(), self.score_table(), self.failure_list(), self.conclusion()];
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    fn to_json(&self) -> Value {
        let requirement = |totals: &RequirementTotals| {
            let RequirementTotals { name, checks, warnings, accepted, reason, breakdowns } = totals;
            json!({ "name": name, "checks": checks, "warnings": warnings, "accepted": accepted, "reason": reason, "breakdowns": breakdowns })
        };
        let score = |(name, mean): &(String, Mean)| {
            (
                name.clone(),
                json!({ "mean": json_number(mean.mean), "margin": mean.margin().map(json_number), "runs": mean.count }),
            )
        };
        let scenarios = self.scenarios.iter().map(|row| {
            json!({
                "name": row.name,
                "runs": row.runs,
                "failed": row.failed,
                "requirements": row.requirements.iter().map(requirement).collect::<Value>(),
                "scores": row.scores.iter().map(score).collect::<Value>(),
            })
        });
        let failures = self.failures.iter().map(|FailedRun { scenario, seed, verdict, reasons, reproduce }| {
            let reasons: Value = reasons.iter().map(|(name, message)| json!({ "name": name, "message": message })).collect();
            json!({ "scenario": scenario, "seed": seed, "verdict": verdict.to_string(), "reasons": reasons, "reproduce": reproduce })
        });
        json!({
            "verdict": self.verdict().to_string(),
            "warnings": self.warnings(),
            "runs": self.runs(),
            "planned": self.planned,
            "partial": self.is_partial(),
            "failure_rate": self.failure_rate(),
            "failure_rate_bound": self.failure_rate_bound(),
            "never_exercised": self.never_exercised(),
            "failures": failures.collect::<Value>(),
            "scenarios": scenarios.collect::<Value>(),
            "notes": self.notes,
        })
    }

    fn to_page(&self) -> Page<'_> {
        html::overview::of_suite(self)
    }

    fn to_junit(&self) -> String {
        junit::document(junit::of_suite(self))
    }
}

impl SuiteReport {
    fn failure_rate(&self) -> f64 {
        self.failed() as f64 / self.runs().max(1) as f64
    }

    /// The scenarios' names without the folder that they all share.
    fn short_names(&self) -> Vec<String> {
        let paths: Vec<&Path> = self.scenarios.iter().map(|row| Path::new(&row.name)).collect();
        let mut folders = paths.first().into_iter().flat_map(|first| first.ancestors().skip(1));
        let shared = folders
            .find(|folder| paths.iter().all(|path| path.starts_with(folder)))
            .unwrap_or(Path::new(""));
        paths
            .iter()
            .map(|path| path.strip_prefix(shared).unwrap_or(path).display().to_string())
            .collect()
    }

    fn warning_table(&self) -> String {
        let all = self.requirements();
        let row = |name: String, runs: u64, failed: u64, own: &[RequirementTotals]| {
            let cells = all.iter().map(|column| {
                match own.iter().find(|totals| totals.name == column.name) {
                    None => String::new(),
                    Some(totals) if totals.checks == 0 => "-".to_owned(),
                    Some(totals) if totals.accepted > 0 && totals.accepted == totals.warnings => {
                        format!("({})", totals.warnings)
                    }
                    Some(totals) => totals.warnings.to_string(),
                }
            });
            [name, runs.to_string(), failed.to_string()]
                .into_iter()
                .chain(cells)
                .collect::<Vec<_>>()
        };
        let header = ["scenario", "runs", "failed"]
            .into_iter()
            .chain(all.iter().map(|totals| totals.name.as_str()));
        let mut rows = vec![header.map(String::from).collect()];
        rows.extend(
            self.short_names()
                .into_iter()
                .zip(&self.scenarios)
                .map(|(name, s)| row(name, s.runs, s.failed, &s.requirements)),
        );
        rows.push(row("total".to_owned(), self.runs(), self.failed(), &all));
        format!("Warnings by requirement; - is not exercised, and (n) is accepted\n{}", table(rows))
    }

    fn score_table(&self) -> String {
        let mut columns: Vec<&str> = Vec::new();
        for (name, _) in self.scenarios.iter().flat_map(|row| &row.scores) {
            crate::suite::entry(&mut columns, |column| column == name).clone_from(&name.as_str());
        }
        if columns.is_empty() {
            return String::new();
        }
        let scored = self
            .short_names()
            .into_iter()
            .zip(&self.scenarios)
            .filter(|(_, row)| !row.scores.is_empty());
        let rows = scored.map(|(name, row)| {
            let cells = columns.iter().map(|column| {
                let Some((_, score)) = row.scores.iter().find(|score| score.0 == *column) else {
                    return String::new();
                };
                let margin =
                    score.margin().map(|margin| format!(" ± {margin:.1}")).unwrap_or_default();
                let over = if score.count < row.runs {
                    format!(" ({} of {} runs)", score.count, row.runs)
                } else {
                    String::new()
                };
                format!("{:.1}{margin}{over}", score.mean)
            });
            [name].into_iter().chain(cells).collect::<Vec<_>>()
        });
        let header = ["scenario"].iter().chain(&columns).map(|name| name.to_string()).collect();
        format!(
            "Mean scores, with 95% confidence intervals\n{}",
            table([header].into_iter().chain(rows))
        )
    }

    pub(crate) fn failure_list(&self) -> String {
        let mut text: String = self.failures.iter().take(LISTED).map(FailedRun::describe).collect();
        if let more @ 1.. = self.failures.len().saturating_sub(LISTED) {
            text += &format!("and {more} more; --format json lists them all\n");
        }
        text
    }

    fn conclusion(&self) -> String {
        let mut lines = self.notes.clone();
        for (name, row) in self.short_names().into_iter().zip(&self.scenarios) {
            lines.extend(row.requirements.iter().filter_map(|totals| {
                let (warnings, reason) =
                    (counted(totals.accepted, "warning"), totals.reason.as_ref()?);
                Some(format!("accepted: {warnings} of {} in {name}: {reason}", totals.name))
            }));
        }
        if let never @ [_, ..] = &self.never_exercised()[..] {
            let consequence = if self.requires_exercise && !self.is_partial() {
                ", which fails the suite"
            } else {
                ""
            };
            lines.push(format!("never exercised{consequence}: {}", never.join(", ")));
        }
        let (rate, bound) = (100.0 * self.failure_rate(), 100.0 * self.failure_rate_bound());
        lines.push(format!("failure rate {rate:.2}%, and at most {bound:.2}% with 95% confidence"));
        let totals = format!(
            "{} of {} failed, {}",
            self.failed(),
            counted(self.runs(), "run"),
            counted(self.warnings(), "warning")
        );
        lines.push(last_line(self.verdict(), &totals, self.runs(), self.planned));
        lines.iter().map(|line| printable(line) + "\n").collect()
    }
}

pub(crate) fn last_line(verdict: Verdict, totals: &str, done: u64, planned: u64) -> String {
    let partial =
        (done < planned).then(|| format!("; PARTIAL: interrupted after {done} of {planned} runs"));
    format!("{}: {totals}{}", verdict.to_string().to_uppercase(), partial.unwrap_or_default())
}

impl FailedRun {
    pub(crate) fn describe(&self) -> String {
        let seed = self.seed.map(|seed| format!(", seed {seed}")).unwrap_or_default();
        let heading =
            format!("{} {}{seed}", self.verdict.to_string().to_uppercase(), self.scenario);
        let reasons = self.reasons.iter().map(|(name, text)| format!("  [{name}] {text}"));
        let reproduce = self.reproduce.iter().map(|command| format!("  reproduce: {command}"));
        [heading]
            .into_iter()
            .chain(reasons)
            .chain(reproduce)
            .map(|line| printable_lines(&line) + "\n")
            .collect()
    }
}
