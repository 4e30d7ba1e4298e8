//! Checks many logs against the specifications that a mapping file gives each.

mod extended;
mod files;
mod map;
mod plan;
mod remote;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::Diagnostic;
use simwatch_logs::{Log, LogSource, ReadOptions, Span};
use simwatch_monitors::Report;
use simwatch_report::{AnalysisReport, LogResult};

use self::extended::Extended;
use crate::{Acceptance, Binding, Cluster, Follow, Jobs, Setting, Spec};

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
    /// Where to check them, if not here.
    pub cluster: Option<Arc<dyn Cluster>>,
    /// What the names of logs are relative to.
    folder: PathBuf,
    logs: Vec<LogSetup>,
    log_indices: BTreeMap<PathBuf, usize>,
    pairs: Vec<Pair>,
    notes: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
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
        let extended_paths = self.extended_paths();
        let check = |index: usize, go_on: &dyn Fn() -> ControlFlow<()>| {
            let (pair, extended) = (&self.pairs[index], extended_paths[index].as_deref());
            let checked = pair.logs.clone().and_then(|logs| {
                let logs = logs.into_iter().map(|log| &self.logs[log]).collect();
                self.check(logs, self.specs[pair.spec].clone(), extended, prepare, go_on)
            });
            checked.unwrap_or_else(not_checked)
        };
        let mut results = BTreeMap::new();
        let mut take = |index: usize, mut result: LogResult| {
            let Pair { label, spec, .. } = &self.pairs[index];
            (result.log, result.spec) = (label.clone(), self.spec_label(*spec));
            result.report.subject.clone_from(label);
            acceptance.apply(&mut result.report);
            // The one page that shows them all gives a few results more than an even share.
            result.report.thin_signals(4 * Report::PAGE_POINTS / self.pairs.len());
            results.insert(index, result);
            progress(results.len() as u64, report.planned);
        };
        if let Some(cluster) = &self.cluster {
            let check_here = |index| check(index, &|| ControlFlow::Continue(()));
            self.check_on(cluster, check_here, &extended_paths, take)?;
        } else {
            self.jobs.run(
                0..self.pairs.len(),
                |index, go_on| (index, check(index, go_on)),
                |(index, result)| {
                    take(index, result);
                    ControlFlow::Continue(())
                },
            );
        }
        report.results = results.into_values().collect();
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
        logs: Vec<&LogSetup>,
        mut spec: Spec,
        extended_path: Option<&Path>,
        prepare: &Prepare<'_>,
        go_on: &dyn Fn() -> ControlFlow<()>,
    ) -> Result<LogResult, Diagnostic> {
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

fn not_checked(error: Diagnostic) -> LogResult {
    let cut_short = Some(error.to_string().trim_start_matches("error: ").to_owned());
    LogResult { report: Report { cut_short, ..Report::default() }, ..LogResult::default() }
}

impl LogSetup {
    fn read_options(&self) -> ReadOptions {
        let mut options = self.options.clone();
        if options.dbc.is_empty() {
            options.dbc.extend(files::dbc_beside(&self.path));
        }
        options
    }
}

fn open(logs: &[&LogSetup]) -> Result<Log, Diagnostic> {
    let source = |log: &&LogSetup| LogSource::path(&log.path).with(log.read_options());
    let log = Log::from_sources(logs.iter().map(source))?;
    match logs.iter().rev().find_map(|log| log.max_gap.as_ref()) {
        Some(gap) => log.with_max_gap(gap),
        None => Ok(log),
    }
}
