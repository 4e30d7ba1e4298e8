//! A formula joined to the signals and the time axis of one source.

use std::{collections::BTreeSet, sync::Arc};

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::{Expr, ExprId, Labels, Word};
use simwatch_monitors::Semantics;
use simwatch_payloads::signals::{SignalType, TimeBase};

use crate::{
    atom::{Atom, Term, Threshold},
    margin::TRUE,
    offline::dense,
    plan::Plan,
    window::{Bound, Extent, Window},
};

#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub(crate) plan: Arc<Plan>,
    pub(crate) base: TimeBase,
    pub(crate) semantics: Semantics,
    /// The plan's atoms, now that types are known.
    pub(crate) atoms: Vec<Atom>,
    /// Of each of the plan's signals. A name that turned out to be an enum's variant has none.
    pub(crate) types: Vec<Option<SignalType>>,
    pub(crate) labels: Labels,
}

impl Binding {
    pub(crate) fn new(
        plan: &Arc<Plan>,
        base: TimeBase,
        semantics: Semantics,
        type_of: &mut dyn FnMut(&str) -> Result<SignalType, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let found: Vec<_> = plan.signals.iter().map(|(name, _)| type_of(name)).collect();
        let types = found.iter().map(|found| found.as_ref().ok().copied()).collect();
        let (atoms, labels) = (Vec::with_capacity(plan.atoms.len()), plan.labels.clone());
        let mut binding = Self { plan: plan.clone(), base, semantics, atoms, types, labels };
        let unknown = |signal: usize| {
            let error = found[signal].clone().expect_err("the signal has no type");
            error.at(&plan.syntax.source, plan.syntax.ast.span(plan.signals[signal].1))
        };
        for atom in &plan.atoms {
            let atom = binding.typed(atom.clone(), &unknown)?;
            binding.atoms.push(atom);
        }
        for node in &plan.nodes {
            for bound in node.operator.window().into_iter().flat_map(|w| [w.near, w.far]) {
                if let Bound::Timed(time) = bound {
                    let span = plan.syntax.ast.span(node.origin);
                    base.ticks_of(time).map_err(|error| error.at(&plan.syntax.source, span))?;
                }
            }
        }
        if semantics == Semantics::Dense {
            dense::check_supported(&binding)?;
        }
        Ok(binding)
    }

    fn typed(
        &mut self,
        mut atom: Atom,
        unknown: &dyn Fn(usize) -> Diagnostic,
    ) -> Result<Atom, Diagnostic> {
        use SignalType::{Bool, Float, Text};
        let syntax = &self.plan.syntax;
        let written = [Some(atom.written.0), atom.written.1];
        let mut types =
            [0, 1].map(|side| match (&atom.terms[side], written[side].map(|id| &syntax.ast[id])) {
                (Term::Signal(signal), _) => self.types[*signal],
                (_, Some(Expr::Text(_))) => Some(Text),
                (_, Some(Expr::Bool(_)) | None) => Some(Bool),
                _ => Some(Float),
            });
        let not_a_number = |id: ExprId| {
            let text = syntax.quote(id);
            syntax.error(id, format!("`{text}` is text, not a number")).hint(
                "compare text by `==` or `!=` with a name or a text in quotes, as in `gear == Park`",
            )
        };
        for side in [0, 1] {
            match atom.terms[side] {
                Term::Signal(signal) if types[side].is_none() => {
                    if types[1 - side] != Some(Text)
                        || matches!(atom.terms[1 - side], Term::Constant(_))
                    {
                        return Err(unknown(signal));
                    }
                    let label = self.labels.number(&self.plan.signals[signal].0);
                    (atom.terms[side], types[side]) = (Term::Constant(label.into()), Some(Text));
                }
                Term::Computed(ref program) => {
                    for signal in program.inputs() {
                        if self.types[signal].ok_or_else(|| unknown(signal))? == Text {
                            return Err(not_a_number(self.plan.signals[signal].1));
                        }
                    }
                }
                _ => {}
            }
        }
        let is_text = types.map(|of| of == Some(Text));
        if is_text != [false; 2] && !(is_text == [true; 2] && atom.relation.is_equality()) {
            return Err(not_a_number(written[usize::from(!is_text[0])].unwrap_or(atom.written.0)));
        }
        let is_literal_truth = |id: ExprId| matches!(syntax.ast[id], Expr::Bool(_));
        if is_text[0]
            || types == [Some(Bool); 2]
            || written.into_iter().flatten().any(is_literal_truth)
        {
            atom.least = TRUE;
        }
        Ok(Atom { threshold: Threshold::of(&atom), ..atom })
    }

    /// The signals to ask the source for, each with its index in the plan.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = (usize, &str)> {
        let names = self.plan.signals.iter().map(|signal| signal.0.as_str());
        names.enumerate().filter(|(signal, _)| self.types[*signal].is_some())
    }

    /// Each name or text that an enum signal is compared with, and that signal.
    pub(crate) fn variants(&self) -> BTreeSet<(&str, usize)> {
        let variant = |atom: &Atom| match atom.terms {
            [Term::Signal(signal), Term::Constant(label)]
            | [Term::Constant(label), Term::Signal(signal)]
                if self.types[signal] == Some(SignalType::Text) =>
            {
                Some((self.labels.text(label as u32)?, signal))
            }
            _ => None,
        };
        self.atoms.iter().filter_map(variant).collect()
    }

    /// Checks that a signal is still text, or still not.
    #[inline(always)]
    pub(crate) fn check_type(&self, signal: usize, given: SignalType) -> Result<(), Diagnostic> {
        match self.types[signal] {
            Some(known) if (known == SignalType::Text) != (given == SignalType::Text) => {
                Err(self.changed_type(signal, known, given))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn changed_type(&self, signal: usize, known: SignalType, given: SignalType) -> Diagnostic {
        Diagnostic::new(format!(
            "`{}` was {known}, and is now {given}",
            self.plan.signals[signal].0
        ))
        .hint("give a signal the same type in every sample")
    }

    /// Works out the margin of each atom for a row, and says whether any lacks a value.
    #[inline(always)]
    pub(crate) fn margins(
        &self,
        row: &[f64],
        scratch: &mut Vec<Word>,
        margins: &mut [f64],
    ) -> bool {
        if let ([atom], [margin, ..]) = (&self.atoms[..], &mut *margins) {
            *margin = atom.margin(row, scratch);
            return margin.is_nan();
        }
        let mut lacks_values = false;
        for (margin, atom) in margins.iter_mut().zip(&self.atoms) {
            *margin = atom.margin(row, scratch);
            lacks_values |= margin.is_nan();
        }
        lacks_values
    }

    pub(crate) fn extent(&self, window: Window) -> Extent {
        match self.semantics {
            Semantics::Discrete => window.row_extent(self.base),
            Semantics::Held | Semantics::Dense => window.extent(self.base),
        }
    }

    /// A signal's value as a user would write it.
    pub(crate) fn show(&self, signal: usize, value: f64) -> String {
        match self.types[signal] {
            _ if value.is_nan() => "no value".to_owned(),
            Some(SignalType::Bool) => (value != 0.0).to_string(),
            Some(SignalType::Text) => self.labels.text(value as u32).unwrap_or_default().to_owned(),
            _ => value.to_string(),
        }
    }
}
