use std::path::PathBuf;

use clap::Args;
use simwatch_diagnostics::{Diagnostic, write_whole};
use simwatch_monitors::{Failure, Finding, Report, Verdict};
use simwatch_report::Render;
use simwatch_runner::Acceptance;

use super::{
    embedding::{command_line, for_caller},
    output::Output,
};

/// The flags of every command that gives a verdict.
#[derive(Args)]
#[command(next_help_heading = "Verdict and reports")]
pub(super) struct Judging {
    /// Let the known warnings in this RON list pass
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,

    /// Fail if some requirement is never put to the test
    #[arg(long)]
    pub(super) require_exercised: bool,

    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Also write one page with plots, which opens offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Also write the plots as a picture
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    #[command(flatten)]
    pub(super) output: Output,
}

impl Judging {
    /// To be called before the work, so that a bad file is found at once.
    pub(super) fn acceptance(&self) -> Result<Acceptance, Diagnostic> {
        self.accept.as_deref().map_or(Ok(Acceptance::default()), Acceptance::read)
    }

    /// The files that will be written.
    pub(super) fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.junit.iter().chain(&self.html).chain(&self.svg)
    }

    /// Whether signals must be kept for the files that were asked for.
    pub(super) fn needs_plots(&self) -> bool {
        self.html.is_some() || self.svg.is_some() || for_caller(|it| it.wants_plots) == Some(true)
    }

    /// Refuses to write a report over one of the command's own inputs.
    pub(super) fn protect<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<(), Diagnostic> {
        let mut taken = std::collections::BTreeSet::new();
        if let Some(twice) =
            self.outputs().find(|path| !taken.insert(std::path::absolute(path).ok()))
        {
            return Err(Diagnostic::new(format!("`{}` is named for two reports", twice.display()))
                .hint("give each a file of its own"));
        }
        super::output::protect(inputs.into_iter().chain(&self.accept), self.outputs())
    }

    /// Applies these flags to the report of a single run or log.
    pub(super) fn judge(&self, report: &mut Report, mut acceptance: Acceptance) {
        acceptance.apply(report);
        report.notes.extend(acceptance.unused());
        let idle: Vec<&str> =
            report.monitors.iter().filter(|m| !m.is_exercised()).map(|m| m.name.as_str()).collect();
        if self.require_exercised && !idle.is_empty() && report.cut_short.is_none() {
            let time = report.run.map(|run| run.simulated).unwrap_or_default();
            let finding = Finding::new(time, format!("never put to the test: {}", idle.join(", ")));
            report.failures.push(Failure { kind: "not exercised".into(), finding });
            report.reproduce.iter_mut().for_each(|command| *command += " --require-exercised");
        }
    }

    /// Prints the report, writes the files that were asked for, and gives the verdict.
    pub(super) fn publish(
        &self,
        report: &(impl Render + Clone + Send + Sync + 'static),
    ) -> Result<Verdict, Diagnostic> {
        for_caller(|caller| caller.reply.report = Some(Box::new(report.clone())));
        self.output.print(|| report.to_text(), || report.to_json())?;
        if let Some(path) = &self.junit {
            write_whole(path, report.to_junit().as_bytes())?;
        }
        if let Some(path) = &self.html {
            write_whole(path, report.to_page().reproduced_by(command_line()).to_html().as_bytes())?;
        }
        if let Some(path) = &self.svg {
            write_whole(path, report.to_page().to_svg().as_bytes())?;
        }
        Ok(report.overall())
    }
}
