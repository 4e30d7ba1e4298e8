mod cases;
mod controllers;
mod expectation;
mod file;
mod portable;
mod probe;

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
};

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_kernel::{Fault, RunOptions, Settings, Swap, Waveform};
use simwatch_logs::{Recorder, RecordingHeader};
use simwatch_monitors::{Monitor, Report};
use simwatch_payloads::Time;

pub(crate) use self::expectation::EXPECTATION;
pub use self::portable::Portable;
use self::{controllers::Replacement, expectation::Expectation};
use crate::{
    Configuration, Model, Registry, Ron, Space, Spec,
    registry::find,
    system::Run,
    watchers::{Chosen, Watchers},
};

/// Everything that decides a run: the model's setup, monitors, controllers, faults and seed.
///
/// It is cheap to clone, and can be run any number of times, from any thread.
#[derive(Clone)]
pub struct Scenario {
    name: String,
    files: Vec<PathBuf>,
    registry: Arc<Registry>,
    model: Arc<dyn Model>,
    configuration: Arc<dyn Configuration>,
    settings: Settings,
    space: Arc<Space>,
    watchers: Watchers,
    /// Where to record, and whether every send.
    recording: Option<(PathBuf, bool)>,
    controllers: Vec<Replacement>,
    defects: Vec<(String, Swap)>,
    faults: Vec<Fault>,
    expectations: Vec<Expectation>,
    options: RunOptions,
    /// What `simwatch run` needs, beside the seed, to do the same; `None` if it cannot.
    arguments: Option<Vec<String>>,
}

impl Scenario {
    /// Reads a `.ron`, `.pass` or `.mf` file, with the model's standard monitors on.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        Self::load_with(&Arc::default(), path.as_ref(), None)
    }

    /// Reads a scenario from RON text. Files that it names are relative to the working directory.
    pub fn from_ron(text: &str) -> Result<Self, Diagnostic> {
        Self::from_ron_with(&Arc::default(), text)
    }

    /// [`from_ron`](Self::from_ron), where the scenario may name what you have registered.
    pub fn from_ron_with(registry: &Arc<Registry>, text: &str) -> Result<Self, Diagnostic> {
        Self::from_source(registry, &Source::new("scenario", text), Path::new(""))
    }

    /// [`load`](Self::load), where the scenario may name what you have registered. `companion` is
    /// a script test's `.cf` file, if that is not named like its `.mf` file.
    pub fn load_with(
        registry: &Arc<Registry>,
        path: &Path,
        companion: Option<&Path>,
    ) -> Result<Self, Diagnostic> {
        let native =
            registry.models.iter().find_map(|model| Some((model, model.open(path, companion)?)));
        let mut scenario = match native {
            Some((model, configuration)) => {
                Self::new(registry, path.display().to_string(), model, configuration?)?
            }
            None => {
                let source = Source::read(path)?;
                if !is_ron(path) {
                    return Err(Diagnostic::new("this is not a kind of scenario file")
                        .in_file(path.display())
                        .hint("a scenario's name ends in `.ron`, `.pass` or `.mf`"));
                }
                Self::from_source(registry, &source, path.parent().unwrap_or(Path::new("")))?
            }
        };
        scenario.files.extend([path].into_iter().chain(companion).map(Path::to_owned));
        scenario.arguments = Some(vec![path.display().to_string()]);
        if let Some(companion) = companion {
            scenario.note_arguments(&["--cf", &companion.display().to_string()]);
        }
        Ok(scenario)
    }

    fn new(
        registry: &Arc<Registry>,
        name: String,
        model: &Arc<dyn Model>,
        configuration: Arc<dyn Configuration>,
    ) -> Result<Self, Diagnostic> {
        registry.check_models()?;
        Ok(Self {
            name,
            files: Vec::new(),
            registry: registry.clone(),
            model: model.clone(),
            watchers: Watchers::new(
                registry,
                model.name(),
                configuration.takes_standard_monitors(),
            ),
            recording: None,
            settings: configuration.settings(),
            space: Arc::default(),
            configuration,
            controllers: Vec::new(),
            defects: Vec::new(),
            faults: Vec::new(),
            expectations: Vec::new(),
            options: RunOptions::default(),
            arguments: None,
        })
    }

    /// The file that it came from.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The files that it was read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The model that it runs.
    pub fn model(&self) -> &dyn Model {
        &*self.model
    }

    /// The seed, and how the run is carried out and watched.
    pub fn options(&mut self) -> &mut RunOptions {
        &mut self.options
    }

    /// Keeps the signals of each run in its report, in bounded memory, for [`Page`](simwatch_report::Page).
    #[must_use]
    pub fn with_plots(mut self) -> Self {
        self.options.monitors.keep_plots = true;
        self
    }

    /// Sets the seed.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// Sets one of the model's parameters.
    pub fn parameter(mut self, name: &str, value: f64) -> Result<Self, Diagnostic> {
        self.settings.set_parameter(name, value)?;
        Ok(Self { arguments: None, ..self })
    }

    /// Sets one of the model's input signals.
    pub fn input(mut self, name: &str, waveform: Waveform) -> Result<Self, Diagnostic> {
        self.settings.set_input(name, waveform)?;
        Ok(Self { arguments: None, ..self })
    }

    /// Adds a monitor of your own. `make`, such as `MyMonitor::default`, is called for each run.
    #[must_use]
    pub fn monitor<M: Monitor>(mut self, make: impl Fn() -> M + Send + Sync + 'static) -> Self {
        self.watchers.add(make);
        Self { arguments: None, ..self }
    }

    /// Adds a specification, which reads the payloads' fields as signals.
    #[must_use]
    pub fn spec(mut self, spec: Spec) -> Self {
        self.arguments =
            self.arguments.zip(spec.to_arguments()).map(|(old, new)| [old, new].concat());
        self.files.extend(spec.file.clone());
        self.watchers.specs.push(spec);
        self
    }

    /// Writes each run to an MCAP file: its changes, or with `every_send` all that was sent.
    #[must_use]
    pub fn record(self, path: impl Into<PathBuf>, every_send: bool) -> Self {
        Self { recording: Some((path.into(), every_send)), ..self }
    }

    /// Switches on a monitor of the registry.
    pub fn monitor_named(mut self, name: &str) -> Result<Self, Diagnostic> {
        self.watchers.choose(name)?.is_on = true;
        self.note_arguments(&["--monitor", name]);
        Ok(self)
    }

    /// Switches off one monitor, or one requirement of a specification.
    pub fn skip_monitor(mut self, name: &str) -> Result<Self, Diagnostic> {
        match self.watchers.choose(name) {
            Ok(monitor) => monitor.is_on = false,
            Err(error) => {
                self.simulation()?.blank_report().monitor(name).ok_or(error)?;
                self.watchers.skipped.push(name.to_owned());
            }
        }
        self.note_arguments(&["--skip-monitor", name]);
        Ok(self)
    }

    /// Switches off every monitor chosen so far.
    #[must_use]
    pub fn without_monitors(mut self) -> Self {
        self.watchers.clear();
        self.note_arguments(&["--no-monitors"]);
        self
    }

    /// Replaces or wraps the controllers of one role.
    #[must_use]
    pub fn controller(mut self, swap: Swap) -> Self {
        self.controllers.push(Replacement::Rust(None, swap));
        Self { arguments: None, ..self }
    }

    /// Seeds a defect of the registry.
    pub fn defect(mut self, name: &str) -> Result<Self, Diagnostic> {
        let entry = find(&self.registry.defects, self.model.name(), "defect", name)?;
        if self.defects.iter().all(|defect| defect.0 != entry.listing.name) {
            self.defects.push((entry.listing.name.clone(), entry.item.clone()));
        }
        self.note_arguments(&["--defect", name]);
        Ok(self)
    }

    /// A role in which a swap would throw away a controller that the scenario has been given.
    pub fn role_lost_to<'s>(&self, swap: &'s Swap) -> Option<&'s str> {
        self.controllers.iter().find_map(|own| swap.undoes(&own.swap(&self.settings)))
    }

    /// Whether a defect of the registry is of this model, and leaves the scenario's controllers in place.
    pub fn takes_defect(&self, name: &str) -> bool {
        find(&self.registry.defects, self.model.name(), "defect", name)
            .is_ok_and(|entry| self.role_lost_to(&entry.item).is_none())
    }

    /// Adds a fault.
    #[must_use]
    pub fn fault(mut self, fault: Fault) -> Self {
        self.faults.push(fault);
        Self { arguments: None, ..self }
    }

    /// Adds the faults of a RON list, or of a file in the model's own format.
    pub fn faults_from(mut self, path: &Path) -> Result<Self, Diagnostic> {
        let before = self.faults.len();
        if is_ron(path) {
            self.add_faults(Ron::new(&Source::read(path)?))?;
        } else {
            let (mut trial, faults) = (self.simulation()?, &mut self.faults);
            self.model.read_faults(path, &mut |fault| {
                trial.inject(&fault).map(|()| faults.push(fault))
            })?;
        }
        if self.faults.len() == before {
            return Err(Diagnostic::new("the file lists no fault")
                .in_file(path.display())
                .hint("add one, or run without it"));
        }
        self.files.push(path.to_owned());
        self.note_arguments(&["--faults", &path.display().to_string()]);
        Ok(self)
    }

    /// Runs it. An error means that it could not start or be recorded; all that happens after is in the report.
    pub fn run(&self) -> Result<Report, Diagnostic> {
        self.run_with_progress(|_, _| ControlFlow::Continue(()))
    }

    /// Runs it, telling `progress` the simulated time and the time limit every few milliseconds
    /// of work. If that breaks, the run is cut short.
    pub fn run_with_progress(
        &self,
        mut progress: impl FnMut(Time, Time) -> ControlFlow<()>,
    ) -> Result<Report, Diagnostic> {
        let mut simulation = self.simulation()?;
        let recorder = self.recording.as_ref().map(|(path, every_send)| {
            Recorder::attach(simulation.host(), path, &self.recording_header(*every_send)?)
        });
        let recorder = recorder.transpose()?;
        let limit = simulation.time_limit();
        let mut report = simulation.run_with_progress(|now| progress(now, limit));
        if report.cut_short.is_none() && report.failures.is_empty() {
            report.failures =
                self.expectations.iter().filter_map(|expected| expected.judge(&report)).collect();
        }
        let end = report.run.map(|run| run.simulated).unwrap_or_default();
        let unused = self.faults.iter().filter(|fault| fault.start() > end);
        report.notes.extend(unused.map(|fault| {
            format!("the run ended before this fault began: {}", crate::to_ron(fault))
        }));
        recorder.map_or(Ok(()), |recorder| recorder.finish(&report))?;
        report.view = self.model.view().filter(|_| self.options.monitors.keep_plots);
        Ok(Report { subject: self.name.clone(), reproduce: self.reproduce_command(), ..report })
    }

    fn simulation(&self) -> Result<Run, Diagnostic> {
        let system = self.configuration.system(self.options.seed, &self.settings);
        let controllers = self.controllers.iter().map(|controller| controller.swap(&self.settings));
        for (name, defect) in &self.defects {
            if let Some(role) = self.role_lost_to(defect) {
                return Err(Diagnostic::new(format!(
                    "the defect `{name}` is a {role} of its own, and would replace the scenario's"
                ))
                .hint("run it without the one or the other"));
            }
        }
        let swaps = controllers.chain(self.defects.iter().map(|defect| defect.1.clone()));
        let mut simulation = Run::new(system, swaps, self.watchers.make(), &self.options)?;
        self.watchers.attach_specs(simulation.host())?;
        self.faults.iter().try_for_each(|fault| simulation.inject(fault))?;
        Ok(simulation)
    }

    fn add_faults(&mut self, list: Ron<'_>) -> Result<(), Diagnostic> {
        let mut trial = self.simulation()?;
        for element in list.elements()? {
            let fault = element.parse()?;
            trial.inject(&fault).map_err(|error| element.blame(error))?;
            self.faults.push(fault);
        }
        Ok(())
    }

    fn recording_header(&self, every_send: bool) -> Result<RecordingHeader, Diagnostic> {
        let requirements: Vec<String> = self
            .simulation()?
            .blank_report()
            .monitors
            .into_iter()
            .map(|monitor| monitor.name)
            .collect();
        let watching = self
            .watchers
            .monitors
            .iter()
            .filter(|monitor| monitor.is_on && monitor.is_standard.is_some());
        Ok(RecordingHeader {
            requirements: crate::to_ron(&requirements),
            model: self.model.name().to_owned(),
            scenario: self.name.clone(),
            scenario_ron: self.without_own_watchers().to_ron().unwrap_or_default(),
            monitors: format!(
                "{{{}}}",
                watching.map(Chosen::to_ron).collect::<Vec<_>>().join(", ")
            ),
            seed: self.options.seed,
            every_send,
        })
    }

    /// The same runs, with nothing that refers to code or files on this machine to watch them.
    fn without_own_watchers(&self) -> Self {
        let mut scenario = self.clone();
        scenario.watchers.monitors.retain(|monitor| monitor.is_standard.is_some());
        (scenario.watchers.specs, scenario.watchers.skipped) = Default::default();
        scenario
    }

    fn note_arguments(&mut self, more: &[&str]) {
        if let Some(arguments) = &mut self.arguments {
            arguments.extend(more.iter().map(|argument| argument.to_string()));
        }
    }

    fn reproduce_command(&self) -> Option<String> {
        let (path, flags) = self.arguments.as_ref()?.split_first()?;
        let path = if path.starts_with('-') { &format!("./{path}") } else { path };
        let seed = self.options.seed.to_string();
        let start = ["run", path, "--seed", &seed];
        let arguments =
            shlex::try_join(start.into_iter().chain(flags.iter().map(String::as_str))).ok()?;
        let program = Some(&self.registry.program).filter(|words| !words.is_empty())?;
        Some(format!("{program} {arguments}"))
    }
}

pub(crate) fn is_ron(path: &Path) -> bool {
    has_extension(path, "ron")
}

pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
