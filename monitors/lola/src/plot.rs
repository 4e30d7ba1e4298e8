//! What a specification adds to the plots: its streams, their bounds, and where its triggers fire.

use std::collections::BTreeSet;

use simwatch_expr::{Operation, Unary};
use simwatch_monitors::{
    Bound, Condition, Level, Plotted, Series, Shape, SignalOptions, TriggerReport,
};
use simwatch_payloads::signals::{SignalType, Trace};

use crate::form::{Form, Origin, Register, Role, Stream};

/// So many regions of each trigger have their surroundings kept in full.
const FOCI_PER_TRIGGER: usize = 6;

/// Keeps the columns of the extended log.
pub(crate) struct Plotter {
    shape: Shape,
    series: Vec<Series>,
}

impl Plotter {
    pub(crate) fn new(options: &SignalOptions) -> Self {
        Self { shape: options.semantics.into(), series: Vec::new() }
    }

    pub(crate) fn add<'t>(
        &mut self,
        rows: &Trace<'_>,
        triggers: impl Iterator<Item = &'t TriggerReport>,
    ) {
        if self.series.is_empty() {
            self.series = rows.names().iter().map(|name| Series::new(name, self.shape)).collect();
        }
        for region in triggers.flat_map(|trigger| trigger.regions.iter().take(FOCI_PER_TRIGGER)) {
            self.series.iter_mut().for_each(|series| series.focus(region.start.as_secs_f64()));
        }
        for (series, column) in self.series.iter_mut().zip(rows.batch().columns()) {
            series.extend(rows.time_base(), rows.times(), column);
        }
    }

    pub(crate) fn finish(mut self, form: &Form) -> Plotted {
        let triggers = form.streams.iter().filter(|it| matches!(it.role, Role::Trigger(_)));
        let conditions = triggers.map(|trigger| {
            // An output may have taken the name, and the trigger's column is then a later one.
            let is_own = |series: &Series| series.name().trim_end_matches('\'') == trigger.name;
            let failing = match self.series.iter().rposition(is_own) {
                Some(column) => self.series.remove(column),
                None => Series::new(&trigger.name, self.shape),
            };
            Condition { signals: sources(form, trigger), failing, robustness: None, window: None }
        });
        let conditions = conditions.collect();
        let bounds = (0..form.terms.len()).filter_map(|term| bounds(form, term)).flatten();
        Plotted { series: self.series, bounds: bounds.collect(), conditions }
    }
}

/// The signals that a stream reads, however indirectly.
fn sources(form: &Form, stream: &Stream) -> Vec<String> {
    let (mut found, mut unvisited) = (BTreeSet::new(), stream.reads.clone());
    while let Some(read) = unvisited.pop() {
        if found.insert(read) {
            unvisited.extend(&form.streams[read].reads);
        }
    }
    let fields = found.into_iter().flat_map(|read| &form.streams[read].fields);
    fields.map(|field| field.name.clone()).collect()
}

/// Of a comparison between a stream, or its magnitude, and a constant or another stream.
fn bounds(form: &Form, term: Register) -> Option<Vec<Bound>> {
    let Origin::Computed(
        Operation::CompareFloats(relation) | Operation::CompareInts(relation),
        [left, right, _],
    ) = form.terms[term].origin
    else {
        return None;
    };
    let (bounded, other) =
        if constant(form, left).is_some() { (right, left) } else { (left, right) };
    let (bounded, is_magnitude) = match form.terms[bounded].origin {
        Origin::Computed(Operation::IntAbs | Operation::FloatUnary(Unary::Abs), [operand, ..]) => {
            (operand, true)
        }
        _ => (bounded, false),
    };
    let moving = || Some(Level::Signal(signal(form, other)?.to_owned()));
    let level = constant(form, other).map(Level::Constant).or_else(moving)?;
    let signal = signal(form, bounded).filter(|_| !relation.is_equality())?;
    Some(Bound::of(signal, is_magnitude, level).collect())
}

/// The name of the stream whose latest value a register holds.
fn signal(form: &Form, register: Register) -> Option<&str> {
    match form.terms[register].origin {
        Origin::Computed(Operation::ToFloat, [operand, ..]) => signal(form, operand),
        Origin::Stream(stream) => {
            let mut fields = form.streams[stream].fields.iter();
            Some(&fields.find(|field| field.register == register)?.name)
        }
        _ => None,
    }
}

fn constant(form: &Form, register: Register) -> Option<f64> {
    let term = &form.terms[register];
    let word = match term.origin {
        Origin::Other => term.initial,
        Origin::Computed(operation, operands)
            if operands.iter().all(|it| matches!(form.terms[*it].origin, Origin::Other)) =>
        {
            operation.apply(operands.map(|operand| form.terms[operand].initial))
        }
        _ => return None,
    };
    match term.of.signal {
        SignalType::Float => Some(word.float()).filter(|level| level.is_finite()),
        SignalType::Int => Some(word.int()? as f64),
        SignalType::Bool | SignalType::Text => None,
    }
}
