//! The monitors that are chosen for a run or a replay.

use std::{path::PathBuf, sync::Arc};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_monitors::{AnyMonitor, Host, Monitor};

use crate::{
    Registry, Ron, Spec,
    registry::{MakeMonitor, find},
    to_ron,
};

#[derive(Clone)]
pub(crate) struct Chosen {
    pub(crate) name: String,
    make: MakeMonitor,
    /// As the scenario wrote them.
    parameters: Option<String>,
    pub(crate) is_on: bool,
    /// Whether it is on by default, or `None` if it is not from the registry.
    pub(crate) is_standard: Option<bool>,
}

#[derive(Clone)]
pub(crate) struct Watchers {
    registry: Arc<Registry>,
    model: String,
    pub(crate) monitors: Vec<Chosen>,
    pub(crate) specs: Vec<Spec>,
    /// Requirements of the specifications that are left out.
    pub(crate) skipped: Vec<String>,
}

impl Watchers {
    pub(crate) fn new(registry: &Arc<Registry>, model: &str, standard_are_on: bool) -> Self {
        let own = registry.monitors.iter().filter(|entry| entry.listing.model == model);
        let monitors = own.map(|entry| Chosen {
            name: entry.listing.name.clone(),
            make: entry.item.make.clone(),
            parameters: None,
            is_on: entry.item.is_standard && standard_are_on,
            is_standard: Some(entry.item.is_standard),
        });
        let (specs, skipped) = Default::default();
        Self {
            registry: registry.clone(),
            model: model.to_owned(),
            monitors: monitors.collect(),
            specs,
            skipped,
        }
    }

    pub(crate) fn add<M: Monitor>(&mut self, make: impl Fn() -> M + Send + Sync + 'static) {
        let (name, make) = (make().requirement().id, Arc::new(move || AnyMonitor::new(make())));
        self.monitors.push(Chosen { name, make, parameters: None, is_on: true, is_standard: None });
    }

    pub(crate) fn choose(&mut self, name: &str) -> Result<&mut Chosen, Diagnostic> {
        match self.monitors.iter().rposition(|monitor| monitor.name.eq_ignore_ascii_case(name)) {
            Some(index) => Ok(&mut self.monitors[index]),
            None => {
                Err(Diagnostic::new(format!("the {} model has no monitor `{name}`", self.model))
                    .hint(suggest(name, self.monitors.iter().map(|monitor| &monitor.name))))
            }
        }
    }

    pub(crate) fn clear(&mut self) {
        self.monitors.iter_mut().for_each(|monitor| monitor.is_on = false);
        self.specs.clear();
    }

    pub(crate) fn make(&self) -> Vec<AnyMonitor> {
        self.monitors
            .iter()
            .filter(|monitor| monitor.is_on)
            .map(|monitor| (monitor.make)())
            .collect()
    }

    pub(crate) fn attach_specs(&self, host: &mut Host) -> Result<(), Diagnostic> {
        self.specs.iter().try_for_each(|spec| spec.attach(host, &self.skipped))
    }

    /// Reads a list of names, or a map from name to parameters. `locate` finds a file that is named.
    pub(crate) fn read(
        &mut self,
        monitors: Ron<'_>,
        locate: &dyn Fn(&str) -> PathBuf,
    ) -> Result<(), Diagnostic> {
        let chosen: Vec<(Ron<'_>, Option<Ron<'_>>)> = match monitors.text().starts_with('[') {
            true => monitors.elements()?.into_iter().map(|name| (name, None)).collect(),
            false => monitors
                .entries()?
                .into_iter()
                .map(|(name, parameters)| (name, Some(parameters)))
                .collect(),
        };
        for (place, parameters) in chosen {
            let (name, parameters): (String, _) =
                (place.parse()?, parameters.filter(|given| given.parse::<()>().is_err()));
            if Spec::is_file_name(&name) {
                let spec = Spec::read(locate(&name)).map_err(|error| {
                    if error.file().is_none() { place.blame(error) } else { error }
                })?;
                self.specs.push(
                    parameters
                        .map_or(Ok(spec.clone()), |parameters| spec.configured(parameters))?,
                );
            } else {
                self.choose(&name).map_err(|error| place.blame(error))?.is_on = true;
                parameters.map_or(Ok(()), |parameters| self.configure(&name, parameters))?;
            }
        }
        Ok(())
    }

    pub(crate) fn configure(&mut self, name: &str, parameters: Ron<'_>) -> Result<(), Diagnostic> {
        let configure = find(&self.registry.monitors, &self.model, "monitor", name)?.item.configure;
        let configure = configure
            .ok_or_else(|| parameters.error(&format!("{name} has no parameters\nwrite `()`")))?;
        let monitor = self.choose(name)?;
        (monitor.make, monitor.parameters) =
            (configure(parameters)?, Some(parameters.text().to_owned()));
        Ok(())
    }
}

impl Chosen {
    /// As an entry of a RON map.
    pub(crate) fn to_ron(&self) -> String {
        format!("{}: {}", to_ron(&self.name), self.parameters.as_deref().unwrap_or("()"))
    }

    pub(crate) fn has_parameters(&self) -> bool {
        self.parameters.is_some()
    }
}
