use clap::{Args, ValueEnum};
use serde_json::{Value, json};
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_report::table;
use simwatch_runner::{Listing, Registry};

use super::output::Output;

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Monitors,
    Defects,
    Payloads,
    Controllers,
}

/// List the monitors, defects, payloads or replacement controllers of all models
#[derive(Args)]
pub(super) struct List {
    /// What to list
    #[arg(value_enum, ignore_case = true)]
    kind: Kind,

    #[command(flatten)]
    output: Output,
}

impl List {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Diagnostic> {
        let items = match self.kind {
            Kind::Monitors => registry.monitors(),
            Kind::Defects => registry.defects(),
            Kind::Payloads => registry.payloads(),
            Kind::Controllers => registry.controllers(),
        };
        let text = || {
            let rows =
                items.iter().map(|item| [item.name.as_str(), &item.model, &item.description]);
            table([["name", "model", "description"]].into_iter().chain(rows))
        };
        let entry = |Listing { name, description, model }: &Listing| json!({ "name": name, "description": description, "model": model });
        self.output
            .print(text, || json!({ "items": items.iter().map(entry).collect::<Value>() }))?;
        Ok(Verdict::Satisfied)
    }
}
