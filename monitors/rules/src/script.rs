use std::{path::Path, sync::Arc};

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_expr::Ast;

use crate::{
    Code, EventType, Result, Routine,
    form::{Form, Op},
    lint, lower,
    syntax::{self, Invocation, Watch},
};

/// A checked script of rules. Clones share it.
#[derive(Clone)]
pub struct Script(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    pub(crate) source: Source,
    pub(crate) ast: Ast<Invocation>,
    pub(crate) form: Form,
    /// For each event, how it is bound to signals.
    pub(crate) watches: Vec<Vec<Watch>>,
    name: String,
    imports: Vec<Code>,
    warnings: Vec<Diagnostic>,
    digest: u128,
}

impl Script {
    /// Reads a `.rules` file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::compile(Source::read(path.as_ref())?)
    }

    /// Reads `text`, which errors and reports call `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Self::compile(Source::new(name, text))
    }

    fn compile(source: Source) -> Result<Self> {
        let stem = Path::new(source.name()).file_stem().unwrap_or_default();
        let name = stem.to_string_lossy().into_owned();
        let (tree, ast, digest) = syntax::parse(&source)?;
        let form = lower::lower(&name, &source, &ast, &tree)?;
        let warnings = lint::dead_rules(&source, &tree, &form);
        let from_system = tree.events.into_iter().filter(|event| event.members.is_empty());
        let mut watches: Vec<_> = from_system.map(|event| event.watches).collect();
        watches.resize(form.events.len(), Vec::new());
        let imports = tree.imports;
        Ok(Self(Arc::new(Compiled { source, ast, form, watches, name, imports, warnings, digest })))
    }

    /// The name of its file, without the extension.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its text.
    pub fn source(&self) -> &Source {
        &self.0.source
    }

    /// Tells scripts apart, whatever their comments and layout.
    pub fn digest(&self) -> u128 {
        self.0.digest
    }

    /// The events that the system sends. An event's number is its index.
    pub fn events(&self) -> &[EventType] {
        &self.0.form.events
    }

    /// The number of the event called `name`.
    pub fn event_number(&self, name: &str) -> Option<usize> {
        self.events().iter().position(|event| event.name == name)
    }

    /// The system-side conditions. A condition's number is its index.
    pub fn conditions(&self) -> &[Routine] {
        &self.0.form.conditions
    }

    /// The system-side actions. An action's number is its index.
    pub fn actions(&self) -> &[Routine] {
        &self.0.form.actions
    }

    /// What system-side code needs at the top of its file.
    pub fn imports(&self) -> &[Code] {
        &self.0.imports
    }

    /// The rules that can never fire, and why.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// Whether it has clocks, or reads the time.
    pub fn uses_time(&self) -> bool {
        let Form { clocks, code, .. } = &self.0.form;
        !clocks.is_empty() || code.iter().any(|op| matches!(op, Op::Now { .. }))
    }

    /// Whether it binds every event to signals, so that it needs no log of named events.
    pub fn watches_signals(&self) -> bool {
        !self.0.watches.is_empty() && self.0.watches.iter().all(|watches| !watches.is_empty())
    }
}

impl std::fmt::Debug for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Script").field(&self.name()).finish()
    }
}
