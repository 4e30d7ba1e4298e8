//! Specifications in any of the languages, and checking one on a log.

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use crossbeam_channel::RecvTimeoutError;
use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_logs::{Batches, Log, Note, Severity};
use simwatch_monitors::{Finding, Host, Report, Semantics, SignalMonitor, SignalOptions};
use simwatch_payloads::signals::Batch;
use simwatch_stl::{Formula, Specification};

use crate::{Binding, Ron, bindings::Bound, scenario::has_extension, to_ron};

type Reader = fn(&Path) -> Result<Spec, Diagnostic>;

const LANGUAGES: &[(&str, Reader)] = &[("stl", |path| Ok(Spec::new(Specification::read(path)?)))];
/// How often a check that waits for a pipe asks whether to go on.
const PATIENCE: Duration = Duration::from_millis(100);

/// A specification that can watch a simulation, a recording or a log.
#[derive(Clone)]
pub struct Spec {
    pub(crate) file: Option<PathBuf>,
    make: Arc<dyn Fn() -> Box<dyn SignalMonitor> + Send + Sync>,
    /// The time model. The default is held for simulations and recordings, and discrete for logs.
    pub semantics: Option<Semantics>,
    /// Names in the specification, and the signals that they stand for.
    pub bindings: Vec<Binding>,
    /// Keep the robustness of each sample.
    pub keep_robustness_signal: bool,
}

/// How a check on a log is followed.
pub struct Follow<'a> {
    /// Keep every warning, where the default keeps a requirement's first hundred.
    pub keep_all_findings: bool,
    /// Told each warning, with its requirement, as soon as the data decides it.
    pub on_finding: &'a mut dyn FnMut(&str, &Finding),
    /// Told how many rows have been checked. If it breaks, the check is cut short.
    pub progress: &'a mut dyn FnMut(u64) -> ControlFlow<()>,
}

impl Spec {
    /// Any signal monitor. Each run gets a clone of it.
    pub fn new(monitor: impl SignalMonitor + Clone + Sync + 'static) -> Self {
        let make = Arc::new(move || Box::new(monitor.clone()) as _);
        Self {
            file: None,
            make,
            semantics: None,
            bindings: Vec::new(),
            keep_robustness_signal: false,
        }
    }

    /// One STL formula, as a requirement named `formula`.
    pub fn formula(text: &str) -> Result<Self, Diagnostic> {
        Ok(Self::new(Specification::from(Formula::parse(text)?)))
    }

    /// Reads a file in the language that its extension names.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        let path = path.as_ref();
        let (_, read) =
            LANGUAGES.iter().find(|language| has_extension(path, language.0)).ok_or_else(|| {
                let extensions = LANGUAGES.iter().map(|language| format!(".{}", language.0));
                Diagnostic::new("this file's name does not end as a specification's does")
                    .in_file(path.display())
                    .hint(suggest("", extensions))
            })?;
        Ok(Self { file: Some(path.to_owned()), ..read(path)? })
    }

    /// Whether a monitor's name is meant as a file's.
    pub fn is_file_name(name: &str) -> bool {
        name.contains(['/', '\\'])
            || LANGUAGES.iter().any(|language| has_extension(name.as_ref(), language.0))
    }

    /// Checks a whole log.
    pub fn check(&self, log: Log) -> Result<Report, Diagnostic> {
        let progress = &mut |_| ControlFlow::Continue(());
        self.follow(log, Follow { keep_all_findings: false, on_finding: &mut |_, _| {}, progress })
    }

    /// Checks a log as its rows come, in memory that does not grow with it.
    pub fn follow(&self, mut log: Log, follow: Follow<'_>) -> Result<Report, Diagnostic> {
        let Follow { keep_all_findings, on_finding, progress } = follow;
        let options = SignalOptions {
            time_base: log.time_base(),
            keep_all_findings,
            ..self.options(Semantics::Discrete)
        };
        let mut monitor = self.monitor();
        let inputs = monitor.start(&options, &mut |name| Ok(log.signal(name)?.signal_type))?;
        let mut notes = log.notes();
        let parcels = read_ahead(log.select(inputs)?);

        let mut report = Report { all_findings: keep_all_findings, ..Report::default() };
        let mut tell = |monitor: &mut dyn SignalMonitor| {
            monitor.take_findings().iter().for_each(|(name, finding)| on_finding(name, finding))
        };
        let (mut rows, mut has_lost_data) = (0, false);
        loop {
            match parcels.recv_timeout(PATIENCE) {
                Ok(Parcel::Rows(batch)) => {
                    let batch = batch?;
                    rows += batch.len() as u64;
                    monitor.feed(&batch)?;
                    tell(&mut *monitor);
                }
                Ok(Parcel::End(all_notes)) => {
                    has_lost_data =
                        all_notes.iter().any(|note| note.severity == Severity::DataLoss);
                    notes = all_notes;
                    break;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Diagnostic::new("the log's reader failed"));
                }
            }
            if progress(rows).is_break() {
                report.cut_short = Some("interrupted".to_owned());
                break;
            }
        }
        report.monitors = monitor.finish();
        tell(&mut *monitor);
        for monitor in report.monitors.iter_mut().filter(|_| has_lost_data) {
            monitor.inconclusive.get_or_insert_with(|| {
                "part of the log could not be read; the notes say which".to_owned()
            });
        }
        report.subject = notes.first().map(|note| note.file.clone()).unwrap_or_default();
        report.notes = notes
            .iter()
            .flat_map(|note| note.to_string().lines().map(String::from).collect::<Vec<_>>())
            .collect();
        Ok(report)
    }

    /// With the settings that a scenario gives it.
    pub(crate) fn configured(self, parameters: Ron<'_>) -> Result<Self, Diagnostic> {
        let Settings { semantics, map } = parameters.parse()?;
        let semantics = semantics
            .map(|name| name.parse())
            .transpose()
            .map_err(|error| parameters.blame(error))?;
        let bindings = map.iter().map(|text| text.parse().map_err(|error| parameters.blame(error)));
        Ok(Self { semantics, bindings: bindings.collect::<Result<_, _>>()?, ..self })
    }

    /// As an entry of a scenario's `monitors`, if it came from a file.
    pub(crate) fn to_ron(&self) -> Option<String> {
        let settings = Settings {
            semantics: self.semantics.map(|model| model.to_string()),
            map: self.bindings.iter().map(Binding::to_string).collect(),
        };
        Some(format!(
            "{}: {}",
            to_ron(&std::path::absolute(self.file.as_ref()?).ok()?.to_str()?),
            to_ron(&settings)
        ))
    }

    /// The flags that attach it, if it came from a file.
    pub(crate) fn to_arguments(&self) -> Option<Vec<String>> {
        let mut arguments = vec!["--monitor".to_owned(), self.file.as_ref()?.display().to_string()];
        arguments.extend(self.semantics.map(|model| format!("--semantics={model}")));
        arguments.extend(self.bindings.iter().map(|binding| format!("--map={binding}")));
        Some(arguments)
    }

    pub(crate) fn attach(&self, host: &mut Host, skipped: &[String]) -> Result<(), Diagnostic> {
        let name = self.file.as_ref().map_or("formula".into(), |file| file.display().to_string());
        host.attach(&name, self.monitor(), &self.options(Semantics::Held), skipped)
    }

    fn options(&self, default: Semantics) -> SignalOptions {
        let (semantics, keep_robustness_signal) =
            (self.semantics.unwrap_or(default), self.keep_robustness_signal);
        SignalOptions { semantics, keep_robustness_signal, ..SignalOptions::default() }
    }

    fn monitor(&self) -> Box<dyn SignalMonitor> {
        Box::new(Bound::new((self.make)(), self.bindings.clone()))
    }
}

/// What a scenario may say of a specification.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    semantics: Option<String>,
    map: Vec<String>,
}

enum Parcel {
    Rows(Result<Batch<'static>, Diagnostic>),
    End(Vec<Note>),
}

/// Reads on another thread, so that a silent pipe cannot keep the check from being stopped.
fn read_ahead(mut batches: Batches) -> crossbeam_channel::Receiver<Parcel> {
    let (sender, parcels) = crossbeam_channel::bounded(2);
    std::thread::spawn(move || {
        batches.by_ref().try_for_each(|batch| sender.send(Parcel::Rows(batch)).ok())?;
        sender.send(Parcel::End(batches.notes())).ok()
    });
    parcels
}
