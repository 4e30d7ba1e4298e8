//! Checks many logs against the specifications that a mapping file gives each.

mod extended;
mod files;
mod map;
mod plan;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use simwatch_diagnostics::Diagnostic;
use simwatch_logs::{Log, LogSource, ReadOptions, Span};
use simwatch_monitors::Report;
use simwatch_report::{AnalysisReport, LogResult};

use self::extended::Extended;
use crate::{Acceptance, Binding, Follow, Jobs, Setting, Spec};

/// Specifications, logs, and which go together.
#[derive(Default)]
pub struct Analysis {
    /// Every specification, once.
    pub specs: Vec<Spec>,
    /// Constants to override in each specification that has them, whatever the map says.
    pub constants: Vec<Setting>,
    /// A folder for the extended logs, and their extension: `csv` or `parquet`.
    pub extended_logs: Option<(PathBuf, &'static str)>,
    /// Keep every warning and region.
    pub keep_all_findings: bool,
    /// Known warnings.
    pub acceptance: Acceptance,
    /// How many logs are checked at once.
    pub jobs: Jobs,
    /// What the names of logs are relative to.
    folder: PathBuf,
    logs: Vec<LogSetup>,
    log_indices: BTreeMap<PathBuf, usize>,
    pairs: Vec<Pair>,
    notes: Vec<String>,
}

#[derive(Default)]
struct LogSetup {
    path: PathBuf,
    options: ReadOptions,
    max_gap: Option<Span>,
    bindings: Vec<Binding>,
    constants: Vec<Setting>,
}

struct Pair {
    label: String,
    /// The logs that are read together, or why they were not found.
    logs: Result<Vec<usize>, Diagnostic>,
    spec: usize,
}

type Prepare<'p> = dyn Fn(Log) -> Result<Log, Diagnostic> + Sync + 'p;

impl Analysis {
    /// Each log that was found, with the options that it will be read with.
    pub fn logs(&mut self) -> impl Iterator<Item = (&PathBuf, &mut ReadOptions)> {
        self.logs.iter_mut().map(|log| (&log.path, &mut log.options))
    }

    /// Checks every pair. A log that cannot be checked is a result, and not an error.
    pub fn run(self) -> Result<AnalysisReport, Diagnostic> {
        self.run_with(&Ok, |_, _| {})
    }

    /// As [`Self::run`]. `prepare` gets each log before it is read, and `progress` is told how many
    /// pairs are done, of how many.
    pub fn run_with(
        mut self,
        prepare: &Prepare<'_>,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<AnalysisReport, Diagnostic> {
        Spec::set_all(&mut self.specs.clone(), &self.constants)?;
        if let Some((folder, _)) = &self.extended_logs {
            std::fs::create_dir_all(folder)
                .map_err(|error| Diagnostic::io("create", folder, &error))?;
        }
        self.order_pairs();
        let mut acceptance = std::mem::take(&mut self.acceptance);
        let mut report =
            AnalysisReport { planned: self.pairs.len() as u64, ..AnalysisReport::default() };
        let work = |(pair, extended): (&Pair, Option<PathBuf>),
                    go_on: &dyn Fn() -> ControlFlow<()>| {
            let result =
                self.check(pair, extended.as_deref(), prepare, go_on).unwrap_or_else(|error| {
                    let cut_short =
                        Some(error.to_string().trim_start_matches("error: ").to_owned());
                    LogResult {
                        report: Report { cut_short, ..Report::default() },
                        ..LogResult::default()
                    }
                });
            let report = Report { subject: pair.label.clone(), ..result.report };
            LogResult {
                log: pair.label.clone(),
                spec: self.spec_label(pair.spec),
                report,
                ..result
            }
        };
        self.jobs.run(self.pairs.iter().zip(self.extended_paths()), work, |mut result| {
            acceptance.apply(&mut result.report);
            // The one page that shows them all gives a few results more than an even share.
            result.report.thin_signals(4 * Report::PAGE_POINTS / self.pairs.len());
            report.results.push(result);
            progress(report.results.len() as u64, report.planned);
            ControlFlow::Continue(())
        });
        report.notes = [self.notes, acceptance.unused()].concat();
        Ok(report)
    }

    /// Log by log, in the order in which the logs first came up, and each pair once.
    fn order_pairs(&mut self) {
        let mut ranks = BTreeMap::new();
        for (rank, pair) in self.pairs.iter().enumerate() {
            ranks.entry(pair.label.clone()).or_insert(rank);
        }
        self.pairs.sort_by_key(|pair| (ranks[&pair.label], pair.spec));
        self.pairs.dedup_by(|a, b| (&a.label, a.spec) == (&b.label, b.spec));
    }

    /// Its stem, unless another has the same.
    fn spec_label(&self, spec: usize) -> String {
        let stem = |spec: &Spec| spec.file.as_deref().map(files::stem).unwrap_or_default();
        let own = &self.specs[spec];
        match (&own.file, self.specs.iter().filter(|other| stem(other) == stem(own)).count()) {
            (Some(file), 2..) => file.display().to_string(),
            _ => stem(own),
        }
    }

    /// For each pair, a file that no other has.
    fn extended_paths(&self) -> Vec<Option<PathBuf>> {
        let mut taken = BTreeSet::new();
        let path_for = |pair: &Pair| {
            let (folder, extension) = self.extended_logs.as_ref()?;
            let without_extension = |log: &str| {
                Path::new(log).with_file_name(files::stem(log.as_ref())).display().to_string()
            };
            let logs: Vec<String> = pair.label.split(" + ").map(without_extension).collect();
            let name = format!("{}.{}", logs.join("+"), self.spec_label(pair.spec))
                .replace(['/', '\\', ':'], "_");
            let name = name.trim_start_matches(['.', '_']);
            let numbered = (2..).map(|number| format!("{name}.{number}"));
            let free = [name.to_owned()]
                .into_iter()
                .chain(numbered)
                .find(|name| taken.insert(name.to_lowercase()))?;
            Some(folder.join(format!("{free}.{}.{extension}", files::EXTENDED)))
        };
        self.pairs.iter().map(path_for).collect()
    }

    fn check(
        &self,
        pair: &Pair,
        extended_path: Option<&Path>,
        prepare: &Prepare<'_>,
        go_on: &dyn Fn() -> ControlFlow<()>,
    ) -> Result<LogResult, Diagnostic> {
        let logs: Vec<&LogSetup> =
            pair.logs.clone()?.into_iter().map(|log| &self.logs[log]).collect();
        let mut spec = self.specs[pair.spec].clone();
        spec.bindings.splice(0..0, logs.iter().flat_map(|log| log.bindings.clone()));
        for setting in logs.iter().flat_map(|log| &log.constants).chain(&self.constants) {
            spec.set_if_known(setting)?;
        }
        let log = prepare(open(&logs)?)?;
        let progress = &mut |_| go_on();
        let follow = Follow {
            keep_all_findings: self.keep_all_findings,
            on_finding: &mut |_, _| {},
            progress,
        };
        let Some(streams) = &spec.streams else {
            return Ok(LogResult { report: spec.follow(log, follow)?, ..LogResult::default() });
        };
        let monitor = Box::new(streams.monitor().recording());
        let mut extended = Extended::new(extended_path);
        let report =
            spec.follow_with(monitor, log, follow, |monitor| extended.add(&monitor.take_rows()?))?;
        let (mut statistics, is_written) = extended.finish(report.cut_short.is_none())?;
        let triggers: BTreeSet<_> = report
            .monitors
            .iter()
            .flat_map(|monitor| &monitor.triggers)
            .map(|trigger| &trigger.name)
            .collect();
        statistics.retain(|signal| !triggers.contains(&signal.name));
        let extended_log =
            extended_path.filter(|_| is_written).map(|path| path.display().to_string());
        Ok(LogResult { report, statistics, extended_log, ..LogResult::default() })
    }
}

fn open(logs: &[&LogSetup]) -> Result<Log, Diagnostic> {
    let source = |log: &&LogSetup| {
        let mut options = log.options.clone();
        if options.dbc.is_empty() {
            options.dbc.extend(files::dbc_beside(&log.path));
        }
        LogSource::path(&log.path).with(options)
    };
    let log = Log::from_sources(logs.iter().map(source))?;
    match logs.iter().rev().find_map(|log| log.max_gap.as_ref()) {
        Some(gap) => log.with_max_gap(gap),
        None => Ok(log),
    }
}
