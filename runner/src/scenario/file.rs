//! A scenario as text: its RON form, and parameters as a command line gives them.

use std::{fmt::Write, path::Path, sync::Arc};

use simwatch_diagnostics::{Diagnostic, Source, suggest};

use super::{Expectation, Replacement, Scenario};
use crate::{
    Fields, Registry, Ron, Setting, Space, Spec,
    inputs::{read_settings, write_settings},
    to_ron,
    watchers::Watchers,
};

const VERSION: u32 = 1;
const COMMON_FIELDS: [&str; 12] = [
    "version",
    "model",
    "seed",
    "parameters",
    "inputs",
    "vary",
    "monitors",
    "skip_monitors",
    "controllers",
    "defects",
    "faults",
    "expect",
];

impl Scenario {
    pub(super) fn from_source(
        registry: &Arc<Registry>,
        source: &Source,
        folder: &Path,
    ) -> Result<Self, Diagnostic> {
        let fields = Fields::new(source, folder)?;
        if fields.parse_or("version", VERSION)? != VERSION {
            let text = format!(
                "this version is unknown\nthis simwatch reads version {VERSION}; a newer one may read this file"
            );
            return Err(fields.error("version", &text));
        }
        let name: String = fields.parse_or("model", "elevator".into())?;
        let model = registry
            .models
            .iter()
            .find(|model| model.name().eq_ignore_ascii_case(&name))
            .ok_or_else(|| {
            let hint = suggest(&name, registry.models.iter().map(|model| model.name()));
            fields.error("model", &format!("unknown model `{name}`\n{hint}"))
        })?;
        fields.allow_only(&[model.fields(), &COMMON_FIELDS].concat())?;

        let mut scenario =
            Self::new(registry, source.name().to_owned(), model, model.configure(&fields)?)?;
        scenario.options.seed = fields.parse_or("seed", scenario.options.seed)?;
        // Controllers in C and FMUs bring parameters of their own.
        for element in fields.get("controllers").map_or(Ok(Vec::new()), |list| list.elements())? {
            scenario = scenario.read_controller(&fields, element)?;
        }
        read_settings(&fields, &mut scenario.settings)?;
        if fields.get("vary").is_some() {
            let duration = scenario.simulation()?.time_limit();
            scenario.space = Arc::new(Space::read(&fields, &scenario.settings, duration)?);
        }
        if let Some(monitors) = fields.get("monitors") {
            scenario.watchers.read(monitors, &|name| fields.path(name))?;
        }
        scenario.files = fields.files.take();
        type Choose = fn(Scenario, &str) -> Result<Scenario, Diagnostic>;
        let lists: [(_, Choose); 2] =
            [("skip_monitors", Self::skip_monitor), ("defects", Self::defect)];
        for (field, choose) in lists {
            for name in fields.get(field).map_or(Ok(Vec::new()), |list| list.elements())? {
                scenario = choose(scenario, &name.parse::<String>()?)
                    .map_err(|error| name.blame(error))?;
            }
        }
        if let Some(faults) = fields.get("faults") {
            scenario.add_faults(faults)?;
        }
        if let Some(expectations) = fields.get("expect") {
            scenario.read_expectations(expectations)?;
        }
        Ok(scenario)
    }

    /// [`parameter`](Self::parameter) from `name=value`, which the reproducing command repeats.
    pub fn parameter_given(mut self, setting: &Setting) -> Result<Self, Diagnostic> {
        let value = setting.value.trim().parse().map_err(|_| {
            Diagnostic::new(format!("`{setting}` does not give a number"))
                .hint("a parameter is a plain number, with a point and no unit")
        })?;
        self.settings.set_parameter(&setting.name, value)?;
        // A value that is given outright is no longer open to search.
        std::sync::Arc::make_mut(&mut self.space).axes.retain(|axis| axis.name != setting.name);
        self.note_arguments(&["--parameter", &setting.to_string()]);
        Ok(self)
    }

    /// The names of the metrics that its runs report.
    pub(crate) fn metric_names(&self) -> Result<Vec<String>, Diagnostic> {
        let metrics = self.simulation()?.blank_report().metrics;
        Ok(metrics.iter().map(|metric| metric.0.to_owned()).collect())
    }

    fn read_expectations(&mut self, expectations: Ron<'_>) -> Result<(), Diagnostic> {
        let metrics = self.metric_names()?;
        for (place, bound) in expectations.entries()? {
            let metric: String = place.parse()?;
            if !metrics.contains(&metric) {
                return Err(place
                    .error(&format!("unknown metric `{metric}`\n{}", suggest(&metric, &metrics))));
            }
            self.expectations.push(Expectation { metric, bound: bound.parse()? });
        }
        Ok(())
    }

    /// The text of a scenario file that gives the same runs.
    ///
    /// It is an error if the scenario holds a monitor or controller that has no name to write.
    pub fn to_ron(&self) -> Result<String, Diagnostic> {
        let unnamed = || {
            Diagnostic::new(format!("`{}` cannot be written as RON", self.name)).hint(
                "it is a script test, or has a monitor or controller that is not in the registry",
            )
        };
        let mut fields =
            vec![("version", VERSION.to_string()), ("model", to_ron(&self.model.name()))];
        fields.push(("seed", self.options.seed.to_string()));
        fields.extend(self.configuration.to_fields().ok_or_else(unnamed)?);

        let Watchers { monitors, specs, skipped, .. } = &self.watchers;
        let (mut chosen, mut skipped): (Vec<_>, Vec<_>) =
            (Vec::new(), skipped.iter().map(to_ron).collect());
        for monitor in monitors {
            let is_standard = monitor.is_standard.ok_or_else(unnamed)?;
            if monitor.is_on && (monitor.has_parameters() || !is_standard) {
                chosen.push(monitor.to_ron());
            } else if is_standard && !monitor.is_on {
                skipped.push(to_ron(&monitor.name));
            }
        }
        chosen.extend(
            specs.iter().map(Spec::to_ron).collect::<Option<Vec<_>>>().ok_or_else(unnamed)?,
        );
        let controllers = self.controllers.iter().map(Replacement::to_ron);
        let expectations = self
            .expectations
            .iter()
            .map(|e| format!("{}: {}", to_ron(&e.metric), to_ron(&e.bound)));
        let [parameters, inputs] = write_settings(&self.settings);
        for (field, [open, close], elements) in [
            ("parameters", ['{', '}'], parameters),
            ("inputs", ['{', '}'], inputs),
            ("vary", ['{', '}'], self.space.axes.iter().map(|axis| axis.to_ron()).collect()),
            ("monitors", ['{', '}'], chosen),
            ("skip_monitors", ['[', ']'], skipped),
            ("controllers", ['[', ']'], controllers.collect::<Option<_>>().ok_or_else(unnamed)?),
            ("defects", ['[', ']'], self.defects.iter().map(|defect| to_ron(&defect.0)).collect()),
            ("faults", ['[', ']'], self.faults.iter().map(to_ron).collect()),
            ("expect", ['{', '}'], expectations.collect()),
        ] {
            if !elements.is_empty() {
                fields.push((field, format!("{open}{}{close}", elements.join(", "))));
            }
        }
        let mut text = "(\n".to_owned();
        for (name, value) in fields {
            let _ = writeln!(text, "    {name}: {},", value.replace('\n', "\n    "));
        }
        Ok(text + ")\n")
    }
}
