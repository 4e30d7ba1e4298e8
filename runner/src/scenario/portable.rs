use std::sync::Arc;

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, Files};

use super::Scenario;
use crate::{Registry, Subject};

/// A [`Subject`] on its way to another machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Portable {
    name: String,
    ron: String,
    keep_leads: bool,
}

impl Portable {
    /// It, and the files that opening it reads.
    pub(super) fn of(scenario: &Scenario) -> Option<(Self, Files)> {
        let keep_leads = scenario.options.monitors.keep_leads;
        let portable =
            Self { name: scenario.name.clone(), ron: scenario.to_ron().ok()?, keep_leads };
        let (opened, files) = Files::read_by(|| portable.open(&scenario.registry));
        opened.ok().map(|_| (portable, files))
    }

    /// A subject whose cases run as those of the original.
    pub fn open(&self, registry: &Arc<Registry>) -> Result<Arc<dyn Subject>, Diagnostic> {
        let mut scenario = Scenario::from_ron_with(registry, &self.ron)?;
        (scenario.name, scenario.options.monitors.keep_leads) =
            (self.name.clone(), self.keep_leads);
        Ok(Arc::new(scenario))
    }
}
