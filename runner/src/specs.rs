//! Specifications in any of the languages, and checking one on a log.

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_logs::{Batches, Log, Records};
use simwatch_monitors::{Finding, Host, Report, Semantics, SignalMonitor, SignalOptions};
use simwatch_payloads::signals::SignalType;
use simwatch_rules::Script;
use simwatch_stl::{Formula, Specification};

use crate::{
    Binding, Ron, Setting,
    bindings::Bound,
    event_log::EventLog,
    following::{ReadAhead, conclude},
    scenario::has_extension,
    to_ron,
};

type Reader = fn(&Path) -> Result<Spec, Diagnostic>;

const LANGUAGES: &[(&str, Reader)] = &[
    ("stl", |path| Ok(Spec::new(Specification::read(path)?))),
    ("lola", |path| Ok(simwatch_lola::Specification::read(path)?.into())),
    ("rules", |path| Ok(Script::read(path)?.into())),
];

/// A specification that can watch a simulation, a recording or a log.
#[derive(Clone)]
pub struct Spec {
    pub(crate) file: Option<PathBuf>,
    make: Arc<dyn Fn() -> Box<dyn SignalMonitor> + Send + Sync>,
    /// Set if it is in Lola.
    pub(crate) streams: Option<simwatch_lola::Specification>,
    /// Set if it is a script of rules.
    rules: Option<Script>,
    /// The constants that have been overridden.
    constants: Vec<Setting>,
    /// The time model. The default is held for simulations and recordings, and discrete for logs.
    pub semantics: Option<Semantics>,
    /// Names in the specification, and the signals that they stand for.
    pub bindings: Vec<Binding>,
    /// Keep the robustness of each sample.
    pub keep_robustness_signal: bool,
    /// On a log, keep its signals for plots, in bounded memory.
    pub keep_plots: bool,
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
        Self::made_by(Arc::new(move || Box::new(monitor.clone())))
    }

    fn made_by(make: Arc<dyn Fn() -> Box<dyn SignalMonitor> + Send + Sync>) -> Self {
        Self {
            file: None,
            make,
            streams: None,
            rules: None,
            constants: Vec::new(),
            semantics: None,
            bindings: Vec::new(),
            keep_robustness_signal: false,
            keep_plots: false,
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
        name.contains(['/', '\\']) || Self::is_file(name.as_ref())
    }

    /// Whether `path` ends as a specification's name does.
    pub fn is_file(path: &Path) -> bool {
        LANGUAGES.iter().any(|language| has_extension(path, language.0))
    }

    /// The file that it was read from.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Its streams, if it is in Lola.
    pub fn streams(&self) -> Option<&simwatch_lola::Specification> {
        self.streams.as_ref()
    }

    /// The names of its inputs, unless they depend on what a source holds.
    pub fn signals(&self) -> Option<Vec<String>> {
        (self.make)().start(&SignalOptions::default(), &mut |_| Ok(SignalType::Float)).ok()
    }

    /// Overrides each constant in those of `specs` that have it, of which there must be one.
    pub fn set_all(specs: &mut [Self], constants: &[Setting]) -> Result<(), Diagnostic> {
        for setting in constants {
            let known =
                || specs.iter().flat_map(Self::streams).flat_map(|streams| streams.constants());
            if !known().any(|name| name == setting.name) {
                return Err(Diagnostic::new(format!("there is no constant `{}`", setting.name))
                    .hint(suggest(&setting.name, known())));
            }
            specs.iter_mut().try_for_each(|spec| spec.set_if_known(setting))?;
        }
        Ok(())
    }

    pub(crate) fn set_if_known(&mut self, setting: &Setting) -> Result<(), Diagnostic> {
        if let Some(streams) =
            self.streams().filter(|streams| streams.constants().any(|name| name == setting.name))
        {
            Self { make: self.make, streams: self.streams, .. } =
                streams.with_constant(&setting.name, &setting.value)?.into();
            self.constants.push(setting.clone());
        }
        Ok(())
    }

    /// Checks a whole log.
    pub fn check(&self, log: Log) -> Result<Report, Diagnostic> {
        let progress = &mut |_| ControlFlow::Continue(());
        self.follow(log, Follow { keep_all_findings: false, on_finding: &mut |_, _| {}, progress })
    }

    /// Checks a log as its rows come, in memory that does not grow with it.
    pub fn follow(&self, log: Log, follow: Follow<'_>) -> Result<Report, Diagnostic> {
        match self.rules.as_ref().filter(|script| !script.watches_signals()) {
            Some(script) => self.follow_events(script, log, follow),
            None => self.follow_with((self.make)(), log, follow, |_| Ok(())),
        }
    }

    fn follow_events(
        &self,
        script: &Script,
        log: Log,
        follow: Follow<'_>,
    ) -> Result<Report, Diagnostic> {
        let Follow { keep_all_findings, on_finding, progress } = follow;
        let (mut events, records) = EventLog::open(script, &self.bindings, log, keep_all_findings)?;
        let (mut notes, cut_short) =
            ReadAhead::new(records, Records::notes).follow(progress, |block| {
                events.apply(block.iter())?;
                events
                    .engine
                    .take_findings()
                    .iter()
                    .for_each(|(name, finding)| on_finding(name, finding));
                Ok(block.iter().len())
            })?;
        let monitors = events.finish(&mut notes);
        Ok(conclude(
            Report { monitors, cut_short, all_findings: keep_all_findings, ..Report::default() },
            &notes,
        ))
    }

    /// The same with a monitor of the caller's, which `inspect` gets whenever it has moved on.
    pub(crate) fn follow_with<M: SignalMonitor + ?Sized>(
        &self,
        monitor: Box<M>,
        mut log: Log,
        follow: Follow<'_>,
        mut inspect: impl FnMut(&mut M) -> Result<(), Diagnostic>,
    ) -> Result<Report, Diagnostic> {
        let Follow { keep_all_findings, on_finding, progress } = follow;
        let options = SignalOptions {
            time_base: log.time_base(),
            keep_plots: self.keep_plots,
            starts_at_first_row: !log.is_table(),
            keep_all_findings,
            ..self.options(Semantics::Discrete)
        };
        let mut monitor = Bound::new(monitor, self.bindings.clone());
        // A stream called `time` is in seconds and heeds offsets, which the raw time column may not.
        let wants_clock = options.time_base.in_seconds()
            && monitor.declared_type("time") == Some(SignalType::Float)
            && self.bindings.iter().all(|binding| !binding.to_string().contains("time"));
        let inputs = monitor.start(&options, &mut |name| match log.signal(name)? {
            signal if wants_clock && signal.is_time && name == "time" => {
                Err(Diagnostic::new("`time` is the log's clock"))
            }
            signal => Ok(signal.signal_type),
        })?;
        // A table's types are guessed from its first rows, and the specification knows better.
        if log.is_table() {
            for name in &inputs {
                if let Some(declared @ (SignalType::Int | SignalType::Text)) =
                    monitor.declared_type(name)
                {
                    log.read_as(name, declared)?;
                }
            }
        }
        let mut tell = |monitor: &mut Bound<M>| {
            monitor.take_findings().iter().for_each(|(name, finding)| on_finding(name, finding));
            inspect(&mut monitor.monitor)
        };
        let (notes, cut_short) =
            ReadAhead::new(log.select(inputs)?, Batches::notes).follow(progress, |batch| {
                monitor.feed(&batch)?;
                tell(&mut monitor).map(|()| batch.len())
            })?;
        let monitors = monitor.finish();
        tell(&mut monitor)?;
        Ok(conclude(
            Report { monitors, cut_short, all_findings: keep_all_findings, ..Report::default() },
            &notes,
        ))
    }

    /// With the settings that a scenario gives it.
    pub(crate) fn configured(mut self, parameters: Ron<'_>) -> Result<Self, Diagnostic> {
        let Settings { semantics, map, set } = parameters.parse()?;
        set.iter()
            .try_for_each(|text| Self::set_all(std::slice::from_mut(&mut self), &[text.parse()?]))
            .map_err(|error| parameters.blame(error))?;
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
            set: self.constants.iter().map(Setting::to_string).collect(),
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
        arguments.extend(self.constants.iter().map(|setting| format!("--set={setting}")));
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

    /// A new monitor, which reads its signals through the bindings.
    pub fn monitor(&self) -> Box<dyn SignalMonitor> {
        Box::new(Bound::new((self.make)(), self.bindings.clone()))
    }
}

impl From<simwatch_lola::Specification> for Spec {
    fn from(streams: simwatch_lola::Specification) -> Self {
        let own = streams.clone();
        Self { streams: Some(streams), ..Self::made_by(Arc::new(move || Box::new(own.monitor()))) }
    }
}

impl From<Script> for Spec {
    fn from(script: Script) -> Self {
        let own = script.clone();
        Self { rules: Some(script), ..Self::made_by(Arc::new(move || Box::new(own.monitor()))) }
    }
}

/// What a scenario may say of a specification.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    semantics: Option<String>,
    map: Vec<String>,
    set: Vec<String>,
}
