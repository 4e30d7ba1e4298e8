use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
};

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_logs::Recording;
use simwatch_monitors::{Host, HostOptions, Monitor, MonitorReport, Report, View};

use crate::{Registry, Ron, Spec, watchers::Watchers};

/// Monitors on a recorded run, with no simulation. They find what they would have found live.
#[derive(Clone)]
pub struct Replay {
    path: PathBuf,
    watchers: Watchers,
    /// Those of the run's monitors that the registry has.
    recorded: Vec<String>,
    /// Whether the report is to stand for the whole run, and not only for the chosen monitors.
    is_whole: bool,
    view: Option<View>,
    /// How the monitors are treated.
    pub options: HostOptions,
}

impl Replay {
    /// Opens a file that `run --record` wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        Self::open_with(&Arc::default(), path.as_ref())?
            .ok_or_else(|| not_a_recording(path.as_ref()))
    }

    /// [`open`](Self::open), with the monitors that you have registered. Gives `None` if the file is
    /// some other kind of log.
    pub fn open_with(registry: &Arc<Registry>, path: &Path) -> Result<Option<Self>, Diagnostic> {
        let Some(recording) = Recording::open(path)? else { return Ok(None) };
        let (mut watchers, mut recorded) =
            (Watchers::new(registry, &recording.header().model, false), Vec::new());
        let source = Source::new(path.display().to_string(), &recording.header().monitors);
        for (name, parameters) in Ron::new(&source).entries()? {
            let name: String = name.parse()?;
            if watchers.choose(&name).is_ok() {
                if parameters.parse::<()>().is_err() {
                    watchers.configure(&name, parameters)?;
                }
                recorded.push(name);
            }
        }
        let model = registry.models.iter().find(|model| model.name() == recording.header().model);
        Ok(Some(Self {
            path: path.to_owned(),
            watchers,
            recorded,
            is_whole: false,
            view: model.and_then(|model| model.view()),
            options: HostOptions::default(),
        }))
    }

    /// Adds a monitor of your own.
    #[must_use]
    pub fn monitor<M: Monitor>(mut self, make: impl Fn() -> M + Send + Sync + 'static) -> Self {
        self.watchers.add(make);
        self
    }

    /// Adds a monitor of the registry, with the parameters that it had in the run.
    pub fn monitor_named(mut self, name: &str) -> Result<Self, Diagnostic> {
        self.watchers.choose(name)?.is_on = true;
        Ok(self)
    }

    /// Adds the registry's monitors that watched the run, and makes the report stand for the whole
    /// run: it has the run's own failures, and any other requirement of the run is inconclusive.
    pub fn recorded_monitors(mut self) -> Result<Self, Diagnostic> {
        self.is_whole = true;
        self.recorded.clone().iter().try_fold(self, |replay, name| replay.monitor_named(name))
    }

    /// Adds a specification.
    #[must_use]
    pub fn spec(mut self, spec: Spec) -> Self {
        self.watchers.specs.push(spec);
        self
    }

    /// Replays the whole recording.
    pub fn run(&self) -> Result<Report, Diagnostic> {
        self.run_while(&|| ControlFlow::Continue(()))
    }

    /// Replays it, asking `go_on` now and then whether to stop early.
    pub fn run_while(&self, go_on: &dyn Fn() -> ControlFlow<()>) -> Result<Report, Diagnostic> {
        let recording = Recording::open(&self.path)?.ok_or_else(|| not_a_recording(&self.path))?;
        let monitors = self.watchers.make();
        if monitors.is_empty() && self.watchers.specs.is_empty() && !self.is_whole {
            return Err(Diagnostic::new("there is nothing to check")
                .hint("name a monitor or a specification"));
        }
        let mut host = Host::new(recording.catalog().clone(), monitors, &self.options)?;
        recording.preset(&mut host);
        self.watchers.attach_specs(&mut host)?;
        let source = Source::new(self.path.display().to_string(), &recording.header().requirements);
        let mut report = recording.replay(host, go_on)?;
        report.view = self.view.filter(|_| self.options.keep_plots);
        if !self.is_whole {
            report.notes.extend(
                report
                    .failures
                    .drain(..)
                    .map(|failure| format!("the run itself failed: {}", failure.kind)),
            );
            return Ok(report);
        }
        for name in Ron::new(&source).parse::<Vec<String>>()? {
            if report.monitor(&name).is_none() {
                let inconclusive = Some("it watched the run, but a recording does not hold it; name it with --spec or --monitor".to_owned());
                report.monitors.push(MonitorReport {
                    name,
                    inconclusive,
                    ..MonitorReport::default()
                });
            }
        }
        Ok(report)
    }
}

fn not_a_recording(path: &Path) -> Diagnostic {
    Diagnostic::new("this is not a recording of a run")
        .in_file(path.display())
        .hint("`run --record FILE.mcap` makes one")
}
