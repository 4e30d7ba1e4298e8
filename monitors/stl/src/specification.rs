use std::{path::Path, sync::Arc};

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_monitors::{Finding, MonitorReport, Requirement, SignalMonitor, SignalOptions};
use simwatch_payloads::signals::{Batch, SignalType};

use crate::{Formula, binding::Binding, lower::lower, syntax, watch::Watch};

/// Named requirements, from a `.stl` file or from one formula, as a [`SignalMonitor`].
#[derive(Clone, Debug)]
pub struct Specification {
    requirements: Vec<(Requirement, Formula)>,
    /// One for each requirement once started, with the columns of a batch that are its inputs.
    watches: Vec<(Watch, Vec<usize>)>,
    inputs: usize,
    /// No row before this time is still to come.
    open_from: i64,
    findings: Vec<(String, Finding)>,
}

impl Specification {
    /// How many warnings wait for `take_findings` at most, unless all findings are to be kept.
    const WAITING: usize = 100_000;

    /// Reads a `.stl` file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        Self::parse(Source::read(path.as_ref())?)
    }

    /// Reads the text of a `.stl` file.
    pub fn parse(source: Source) -> Result<Self, Diagnostic> {
        let (syntax, statements) = syntax::parse_file(source)?;
        let syntax = Arc::new(syntax);
        let requirements = statements.into_iter().map(|statement| {
            let text = statement.description.unwrap_or_else(|| syntax.quote(statement.formula));
            let formula = Formula::from_plan(lower(syntax.clone(), statement.formula)?);
            Ok((Requirement::new(statement.name, text), formula))
        });
        Ok(Self::of(requirements.collect::<Result<_, Diagnostic>>()?))
    }

    fn of(requirements: Vec<(Requirement, Formula)>) -> Self {
        Self {
            requirements,
            watches: Vec::new(),
            inputs: 0,
            open_from: i64::MIN,
            findings: Vec::new(),
        }
    }

    /// Each requirement with its formula, in the order of the file.
    pub fn requirements(&self) -> &[(Requirement, Formula)] {
        &self.requirements
    }

    fn collect_findings(&mut self) {
        let start = self.findings.len();
        for (watch, _) in &mut self.watches {
            let room = if watch.keeps_all() {
                usize::MAX
            } else {
                Self::WAITING.saturating_sub(self.findings.len())
            };
            let name = watch.name().to_owned();
            self.findings.extend(
                watch.take_findings().into_iter().take(room).map(|finding| (name.clone(), finding)),
            );
        }
        self.findings[start..].sort_by_key(|(_, finding)| finding.time);
    }
}

/// One requirement, named `formula`. The time model is the one that the monitor is started with.
impl From<Formula> for Specification {
    fn from(formula: Formula) -> Self {
        Self::of(vec![(Requirement::new("formula", formula.to_string()), formula)])
    }
}

impl SignalMonitor for Specification {
    fn start(
        &mut self,
        options: &SignalOptions,
        type_of: &mut dyn FnMut(&str) -> Result<SignalType, Diagnostic>,
    ) -> Result<Vec<String>, Diagnostic> {
        let (mut names, mut watches) = (Vec::<String>::new(), Vec::new());
        for (requirement, formula) in &self.requirements {
            let binding =
                Binding::new(formula.plan(), options.time_base, options.semantics, type_of)?;
            let columns = binding.inputs().map(|(_, name)| {
                names.iter().position(|known| known == name).unwrap_or_else(|| {
                    names.push(name.to_owned());
                    names.len() - 1
                })
            });
            let columns = columns.collect();
            watches.push((Watch::new(requirement.clone(), binding, options), columns));
        }
        *self = Self {
            watches,
            inputs: names.len(),
            ..Self::of(std::mem::take(&mut self.requirements))
        };
        Ok(names)
    }

    fn compared_texts(&self) -> Vec<(String, String)> {
        self.watches.iter().flat_map(|(watch, _)| watch.compared_texts()).collect()
    }

    fn feed(&mut self, batch: &Batch<'_>) -> Result<(), Diagnostic> {
        if self.watches.is_empty() || batch.columns().len() != self.inputs {
            return Err(Diagnostic::new(
                "this batch does not hold the signals that the monitor named",
            )
            .hint("call `start` first, and feed a column for each name that it gives"));
        }
        let Some((first, last)) = batch.times().first().zip(batch.times().last()) else {
            return Ok(());
        };
        if *first < self.open_from || !batch.times().is_sorted() {
            return Err(Diagnostic::new("time runs backwards in the rows that the monitor is fed")
                .hint(
                    "feed rows in order of time, and none at or before a time that was advanced to",
                ));
        }
        self.open_from = *last;
        for (watch, columns) in &mut self.watches {
            let columns: Vec<_> = columns.iter().map(|column| &batch.columns()[*column]).collect();
            watch.feed(batch.times(), &columns)?;
        }
        self.collect_findings();
        Ok(())
    }

    fn advance_to(&mut self, time: i64) {
        if time >= self.open_from {
            self.open_from = time.saturating_add(1);
            self.watches.iter_mut().for_each(|(watch, _)| watch.pass_time(time, self.open_from));
            self.collect_findings();
        }
    }

    fn take_findings(&mut self) -> Vec<(String, Finding)> {
        std::mem::take(&mut self.findings)
    }

    fn finish(&mut self) -> Vec<MonitorReport> {
        if self.watches.is_empty() {
            let unchecked = |(requirement, _): &(Requirement, Formula)| MonitorReport {
                inconclusive: Some("the monitor was not given a source".to_owned()),
                ..MonitorReport::new(requirement.clone())
            };
            return self.requirements.iter().map(unchecked).collect();
        }
        let reports = self.watches.iter_mut().map(|(watch, _)| watch.finish()).collect();
        self.collect_findings();
        self.watches.clear();
        reports
    }
}
