use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_monitors::Report;

use crate::Ron;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "Accept")]
struct Written {
    requirement: String,
    scenario: String,
    max: u64,
    reason: String,
}

struct Entry {
    written: Written,
    scenario: GlobMatcher,
    is_used: bool,
}

/// Known warnings, which are shown but pass.
#[derive(Default)]
pub struct Acceptance {
    file: Option<String>,
    entries: Vec<Entry>,
}

impl Acceptance {
    /// Reads a RON list of `(requirement: "R-T9", scenario: "lobby*", max: 2, reason: "...")`.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let source = Source::read(path)?;
        let entries = Ron::new(&source).elements()?.into_iter().map(|element| {
            let written: Written = element.parse()?;
            if written.reason.trim().is_empty() {
                return Err(element
                    .error("this entry gives no reason\nsay why these warnings are acceptable"));
            }
            let pattern = GlobBuilder::new(written.scenario.trim_start_matches("./"))
                .case_insensitive(true)
                .build();
            let pattern = pattern
                .map_err(|error| element.error(&format!("{error}\n`*` stands for any text")))?;
            Ok(Entry { scenario: pattern.compile_matcher(), written, is_used: false })
        });
        Ok(Self {
            entries: entries.collect::<Result<_, _>>()?,
            file: Some(source.name().to_owned()),
        })
    }

    /// Marks each monitor's warnings as accepted if an entry allows that many in one run or log.
    pub fn apply(&mut self, report: &mut Report) {
        let Some(file) = &self.file else { return };
        let path = Path::new(&report.subject);
        let parts: Vec<_> = path.iter().collect();
        let tails =
            (0..parts.len()).map(|start| parts[start..].iter().collect::<std::path::PathBuf>());
        let names: Vec<_> = tails
            .flat_map(|tail| [tail.with_extension(""), tail])
            .chain([path.to_owned()])
            .collect();
        for monitor in report.monitors.iter_mut().filter(|monitor| monitor.warnings > 0) {
            let matching = self.entries.iter_mut().filter(|entry| {
                entry.written.requirement.eq_ignore_ascii_case(&monitor.name)
                    && names.iter().any(|name| entry.scenario.is_match(name))
            });
            let Some(entry) = matching.max_by_key(|entry| entry.written.max) else { continue };
            entry.is_used = true;
            let Written { max, reason, .. } = &entry.written;
            if monitor.warnings <= *max {
                monitor.accepted = Some(reason.clone());
            } else {
                report.notes.push(format!(
                    "{} has {} warnings, and {file} accepts {max} at most",
                    monitor.name, monitor.warnings
                ));
            }
        }
        if let (Some(command), Ok(file)) = (&mut report.reproduce, shlex::try_quote(file)) {
            *command += &format!(" --accept {file}");
        }
    }

    /// A note for each entry that no warning has needed so far.
    pub fn unused(&self) -> Vec<String> {
        let note = |Entry { written: Written { requirement, scenario, .. }, .. }: &Entry| {
            format!(
                "unused entry in {}: {requirement} for {scenario}",
                self.file.as_deref().unwrap_or_default()
            )
        };
        self.entries.iter().filter(|entry| !entry.is_used).map(note).collect()
    }
}
