use std::sync::Arc;

use serde::de::DeserializeOwned;
use simwatch_diagnostics::{Diagnostic, Source, suggest};
use simwatch_kernel::Swap;
use simwatch_monitors::{AnyMonitor, Monitor, Requirement};
use simwatch_payloads::Schema;

use crate::{Model, Ron, elevator, system::fmu, vehicle};

pub(crate) type MakeMonitor = Arc<dyn Fn() -> AnyMonitor + Send + Sync>;

/// One line of `simwatch list`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// What scenarios and the command line call it.
    pub name: String,
    /// What it is, in a sentence.
    pub description: String,
    /// The model that it belongs to.
    pub model: String,
}

#[derive(Clone)]
pub(crate) struct Entry<T> {
    pub(crate) listing: Listing,
    pub(crate) item: T,
}

#[derive(Clone)]
pub(crate) struct MonitorKind {
    pub(crate) is_standard: bool,
    pub(crate) make: MakeMonitor,
    pub(crate) configure: Option<fn(Ron<'_>) -> Result<MakeMonitor, Diagnostic>>,
}

/// The models, monitors, controllers and defects that scenarios and commands can name.
///
/// The default holds everything that simwatch ships. Names match in any letter case, and a later
/// entry replaces an earlier one of the same name and model.
#[derive(Clone)]
pub struct Registry {
    pub(crate) models: Vec<Arc<dyn Model>>,
    pub(crate) monitors: Vec<Entry<MonitorKind>>,
    pub(crate) controllers: Vec<Entry<Swap>>,
    pub(crate) defects: Vec<Entry<Swap>>,
    pub(crate) program: String,
}

impl Default for Registry {
    fn default() -> Self {
        let (models, monitors, controllers, defects) = Default::default();
        vehicle::register(elevator::register(Self {
            models,
            monitors,
            controllers,
            defects,
            program: "simwatch".into(),
        }))
        .model(fmu::Fmus)
    }
}

impl Registry {
    /// Adds a model.
    #[must_use]
    pub fn model(mut self, model: impl Model) -> Self {
        self.models.retain(|other| other.name() != model.name());
        self.models.push(Arc::new(model));
        self
    }

    /// Adds a monitor that watches every run of `model`, under the id of its requirement.
    #[must_use]
    pub fn monitor<M: Monitor + Default>(self, model: &str) -> Self {
        self.add_monitor::<M>(model, true, None)
    }

    /// Like [`monitor`](Self::monitor), and a scenario may set the fields that it deserializes.
    #[must_use]
    pub fn monitor_with_parameters<M: Monitor + Default + DeserializeOwned>(
        self,
        model: &str,
    ) -> Self {
        self.add_monitor::<M>(model, true, Some(configure::<M>))
    }

    /// Adds a monitor that runs only when a scenario or `--monitor` names it.
    #[must_use]
    pub fn optional_monitor<M: Monitor + Default>(self, model: &str) -> Self {
        self.add_monitor::<M>(model, false, None)
    }

    /// Adds a monitor that `make` gives, to every model. It runs only when it is named.
    #[must_use]
    pub fn monitor_made_by<M: Monitor>(
        mut self,
        Requirement { id, text }: Requirement,
        make: impl Fn() -> M + Send + Sync + 'static,
    ) -> Self {
        let make = Arc::new(move || AnyMonitor::new(make()));
        let kind = MonitorKind { is_standard: false, make, configure: None };
        for model in &self.models {
            add(&mut self.monitors, model.name(), &id, &text, kind.clone());
        }
        self
    }

    /// Adds a controller that a scenario or `--controller` can put in place of the reference one.
    #[must_use]
    pub fn controller(mut self, model: &str, name: &str, description: &str, swap: Swap) -> Self {
        add(&mut self.controllers, model, name, description, swap);
        self
    }

    /// Adds a deliberate bug, for `--defect` and `test --defects`.
    #[must_use]
    pub fn defect(mut self, model: &str, name: &str, description: &str, swap: Swap) -> Self {
        add(&mut self.defects, model, name, description, swap);
        self
    }

    /// Gives the shell words that start the program with this registry, such as `cargo run --`,
    /// for the commands that reproduce a run. With no words, there are no such commands.
    #[must_use]
    pub fn program(self, program: impl Into<String>) -> Self {
        Self { program: program.into(), ..self }
    }

    /// What [`program`](Self::program) was given.
    pub fn program_words(&self) -> &str {
        &self.program
    }

    /// The monitors of all models.
    pub fn monitors(&self) -> Vec<Listing> {
        listings(&self.monitors)
    }

    /// The replacement controllers of all models.
    pub fn controllers(&self) -> Vec<Listing> {
        listings(&self.controllers)
    }

    /// The defects of all models.
    pub fn defects(&self) -> Vec<Listing> {
        listings(&self.defects)
    }

    /// The types of payload that its models can send.
    pub fn schemas(&self) -> Vec<&'static Schema> {
        self.models.iter().flat_map(|model| model.payloads()).collect()
    }

    /// The payloads of all models. A description starts with the pattern of the signals' names.
    pub fn payloads(&self) -> Vec<Listing> {
        let mut payloads = Vec::new();
        for model in &self.models {
            let first = payloads.len();
            payloads.extend(model.payloads().into_iter().map(|schema| {
                let keys: String =
                    schema.keys().iter().map(|key| format!(".<{}>", key.0)).collect();
                let fields: Vec<&str> = schema.fields().iter().map(|field| field.0).collect();
                let description =
                    format!("{keys}.{{{}}}: {}", fields.join(", "), schema.description());
                Listing { name: schema.name(), description, model: model.name().to_owned() }
            }));
            payloads[first..].sort_by(|a, b| a.name.cmp(&b.name));
        }
        payloads
    }

    fn add_monitor<M: Monitor + Default>(
        mut self,
        model: &str,
        is_standard: bool,
        configure: Option<fn(Ron<'_>) -> Result<MakeMonitor, Diagnostic>>,
    ) -> Self {
        let requirement = M::default().requirement();
        let kind = MonitorKind {
            is_standard,
            make: Arc::new(|| AnyMonitor::new(M::default())),
            configure,
        };
        add(&mut self.monitors, model, &requirement.id, &requirement.text, kind);
        self
    }

    /// Refuses an entry whose model is misspelt, which would otherwise never run.
    pub(crate) fn check_models(&self) -> Result<(), Diagnostic> {
        let names: Vec<&str> = self.models.iter().map(|model| model.name()).collect();
        let mut all = [self.monitors(), self.controllers(), self.defects()].into_iter().flatten();
        all.find(|entry| !names.contains(&entry.model.as_str())).map_or(
            Ok(()),
            |Listing { name, model, .. }| {
                Err(Diagnostic::new(format!(
                    "`{name}` is registered for `{model}`, which is no model"
                ))
                .hint(suggest(&model, &names)))
            },
        )
    }
}

/// Monitors need not be `Clone`, so each run parses the parameters afresh.
fn configure<M: Monitor + DeserializeOwned>(
    parameters: Ron<'_>,
) -> Result<MakeMonitor, Diagnostic> {
    parameters.parse::<M>()?;
    let source = Source::new("parameters", parameters.text());
    Ok(Arc::new(move || {
        AnyMonitor::new(Ron::new(&source).parse::<M>().expect("they parsed before"))
    }))
}

fn add<T>(entries: &mut Vec<Entry<T>>, model: &str, name: &str, description: &str, item: T) {
    let listing =
        Listing { name: name.into(), description: description.into(), model: model.into() };
    entries
        .retain(|old| old.listing.model != model || !old.listing.name.eq_ignore_ascii_case(name));
    entries.push(Entry { listing, item });
}

fn listings<T>(entries: &[Entry<T>]) -> Vec<Listing> {
    entries.iter().map(|entry| entry.listing.clone()).collect()
}

/// The entry of that name for a model; `what` says what kind of thing it is.
pub(crate) fn find<'a, T>(
    entries: &'a [Entry<T>],
    model: &str,
    what: &str,
    name: &str,
) -> Result<&'a Entry<T>, Diagnostic> {
    let named = || entries.iter().filter(|entry| entry.listing.name.eq_ignore_ascii_case(name));
    named().find(|entry| entry.listing.model == model).ok_or_else(|| {
        let own = entries.iter().filter(|entry| entry.listing.model == model);
        let message = match named().next() {
            Some(other) => format!(
                "the {what} `{name}` belongs to the {} model, not the {model}",
                other.listing.model
            ),
            None => format!("unknown {what} `{name}`"),
        };
        Diagnostic::new(message).hint(suggest(name, own.map(|entry| &entry.listing.name)))
    })
}
