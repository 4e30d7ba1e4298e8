//! Renders reports for people and for programs. It knows nothing of any model.

mod analysis;
mod analysis_text;
mod defects;
mod html;
mod json;
mod junit;
mod statistics;
mod suite;
mod suite_render;
mod table;
mod text;

pub use analysis::{AnalysisReport, LogResult, Statistics};
pub use defects::{DefectReport, DefectTotals};
pub use html::{Chart, Marks, Page, Row, SearchHeading, Section};
pub use json::json_number;
use simwatch_monitors::{Report, Verdict};
pub use statistics::Mean;
pub use suite::{FailedRun, RequirementTotals, ScenarioTotals, SuiteReport};
pub use table::{counted, table};
pub use text::warning_line;

/// The forms that a report comes in.
pub trait Render {
    /// The verdict of the whole.
    fn overall(&self) -> Verdict;

    /// For a person at a terminal.
    fn to_text(&self) -> String;

    /// For programs. Times are seconds; infinities and NaN are `"inf"`, `"-inf"` and `"nan"`.
    fn to_json(&self) -> serde_json::Value;

    /// For CI systems.
    fn to_junit(&self) -> String;

    /// For a browser, as HTML or SVG.
    fn to_page(&self) -> Page<'_>;

    /// Fails a test with the text of the report, unless the verdict is satisfied.
    #[track_caller]
    fn assert_satisfied(&self) {
        if self.overall() != Verdict::Satisfied {
            // The test harness names each thread for its test.
            let thread = std::thread::current();
            let test = thread.name().filter(|name| *name != "main");
            let again = test.map(|test| format!("run this test again: cargo test {test}\n"));
            panic!("\n{}{}", self.to_text(), again.unwrap_or_default());
        }
    }
}

impl Render for Report {
    fn overall(&self) -> Verdict {
        self.verdict()
    }

    fn to_text(&self) -> String {
        text::report(self)
    }

    fn to_json(&self) -> serde_json::Value {
        json::report(self)
    }

    fn to_junit(&self) -> String {
        SuiteReport::from(self).to_junit()
    }

    fn to_page(&self) -> Page<'_> {
        Page::of_one(self)
    }
}
