//! What a requirement adds to the plots: its signals, their bounds, and its robustness over time.

use simwatch_expr::{Expr, Unary};
use simwatch_monitors::{Bound, Condition, Level, Plotted, Series, Shape};
use simwatch_payloads::signals::{SignalType, TimeBase};

use crate::{
    atom::{Atom, Term},
    binding::Binding,
    margin::{FALSE, Readings, holds},
    tally::Tally,
    window::{self, Position},
};

/// The margin of a formula's body, which is what is left without an outermost `G` or `F`.
#[derive(Clone, Debug)]
pub(crate) struct Course {
    base: TimeBase,
    margin: Series,
    failing: Series,
    was_failing: bool,
}

impl Course {
    pub(crate) fn new(binding: &Binding) -> Box<Self> {
        let series = |name| Series::new(name, binding.semantics.into());
        let (margin, failing) = (series("robustness"), series("failing"));
        Box::new(Self { base: binding.base, margin, failing, was_failing: false })
    }

    #[inline(never)]
    pub(crate) fn add(&mut self, at: Position, margin: f64, counts: bool) {
        let (time, is_failing) = (window::units_at(self.base, at), counts && !holds(margin));
        if !std::mem::replace(&mut self.was_failing, is_failing) && is_failing {
            self.margin.focus(time);
        }
        self.margin.push(time, margin);
        self.failing.push(time, is_failing.into());
    }
}

/// An empty series for each input.
pub(crate) fn inputs(binding: &Binding) -> Vec<Series> {
    binding.inputs().map(|(_, name)| Series::new(name, Shape::from(binding.semantics))).collect()
}

pub(crate) fn plotted(
    binding: &Binding,
    series: Vec<Series>,
    tallies: &Readings<Tally>,
) -> Plotted {
    let (Some(upper), Some(lower)) = (&tallies.cut_upper.course, &tallies.cut_lower.course) else {
        return Plotted::default();
    };
    let mut robustness = upper.margin.clone();
    // Where it holds only if a missing value is taken for the best, it has no margin.
    robustness.blank_where(|time, margin| holds(margin) && lower.margin.at(time) == Some(FALSE));
    let (scope, units) = (&tallies.cut_upper.scope, |at| window::units_at(binding.base, at));
    let condition = Condition {
        signals: series.iter().map(|series| series.name().to_owned()).collect(),
        failing: upper.failing.clone(),
        robustness: Some(robustness),
        window: Some((units(scope.start), units(scope.end))),
    };
    let bounds = binding.atoms.iter().filter_map(|atom| bounds(binding, atom)).flatten().collect();
    Plotted { series, bounds, conditions: vec![condition] }
}

/// Of a comparison between a number signal, or its magnitude, and a constant or another signal.
fn bounds(binding: &Binding, atom: &Atom) -> Option<Vec<Bound>> {
    let (plan, written) = (&binding.plan, [atom.written.0, atom.written.1?]);
    let ast = &plan.syntax.ast;
    let side = usize::from(matches!(atom.terms[0], Term::Constant(_)));
    let is_magnitude = matches!(ast[written[side]],
        Expr::Unary(Unary::Abs, operand) if matches!(ast[operand], Expr::Name(_)));
    let signal = match &atom.terms[side] {
        Term::Signal(signal) => *signal,
        term if is_magnitude => *term.signals().first()?,
        _ => return None,
    };
    let level = match atom.terms[1 - side] {
        Term::Constant(level) => Level::Constant(level),
        Term::Signal(other) => Level::Signal(plan.signals[other].0.clone()),
        Term::Computed(_) => return None,
    };
    matches!(binding.types[signal], Some(SignalType::Float | SignalType::Int))
        .then(|| Bound::of(&plan.signals[signal].0, is_magnitude, level).collect())
}
