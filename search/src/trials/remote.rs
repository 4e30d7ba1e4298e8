//! Runs a search's cases on a cluster. What is measured of each run stays with the search.

use std::{
    num::NonZeroUsize,
    ops::ControlFlow,
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, Files};
use simwatch_kernel::Waveform;
use simwatch_monitors::Report;
use simwatch_payloads::{
    Time,
    signals::{TimeBase, Trace},
};
use simwatch_runner::{
    Case, Dispatcher, Errand, Gathering, Jobs, Outcome, Portable, Redraw, Registry,
};

use super::{Breakdown, Measure, Search, measure::Trial, pool::Pool};

/// The subject, the signals to keep, and the limit for a run.
type Brief = (Portable, Vec<String>, Option<Duration>);
/// A run's report, and its signals' times and values.
type Observed = (Report, Vec<i64>, Vec<Vec<f64>>);
type Points = Vec<(Time, f64)>;

/// A case, for whoever has its subject.
#[derive(Serialize, Deserialize)]
struct Order {
    number: usize,
    parameters: Vec<(String, f64)>,
    /// Those that differ from the subject's, each with whether it is ramped.
    inputs: Vec<(String, bool, Points)>,
    kept: Vec<usize>,
    redrawn: Vec<Option<Redraw>>,
    gathering: Gathering,
    seed: u64,
}

impl Order {
    fn new(number: usize, case: &Case, whole: &Case) -> Self {
        let Case { settings, kept, redrawn, gathering, seed } = case.clone();
        let parameters =
            settings.parameters().map(|(it, value)| (it.name.clone(), value)).collect();
        let inputs = settings.inputs().filter(|own| whole.settings.inputs().all(|it| it != *own));
        let inputs =
            inputs.map(|(it, form)| (it.name.clone(), form.is_ramped(), form.points().to_vec()));
        Self { number, parameters, inputs: inputs.collect(), kept, redrawn, gathering, seed }
    }

    fn into_case(self, whole: &Case) -> Result<Case, Diagnostic> {
        let Self { parameters, inputs, kept, redrawn, gathering, seed, .. } = self;
        let mut settings = whole.settings.clone();
        parameters.iter().try_for_each(|(name, value)| settings.set_parameter(name, *value))?;
        for (name, is_ramped, points) in inputs {
            let form = if is_ramped { Waveform::ramps(points) } else { Waveform::steps(points) };
            settings.set_input(&name, form?)?;
        }
        Ok(Case { settings, kept, redrawn, gathering, seed })
    }
}

/// As `Pool::run`.
pub(super) fn run(
    dispatcher: &mut Dispatcher,
    (measure, (portable, files), run_limit): (&Measure, &(Portable, Files), Option<Duration>),
    cases: &[Case],
    mut take: impl FnMut(&Case, &Trial) -> ControlFlow<()>,
) -> Result<(), Diagnostic> {
    let ((identity, names), whole) = (measure.identity(), measure.subject().whole());
    let errands = cases.iter().enumerate().map(|(number, case)| Errand {
        order: Order::new(number, case, &whole),
        files,
        kind: identity as usize,
        bytes: 0,
    });
    let brief = (portable, names, run_limit);
    dispatcher.run(&brief, (errands, cases.len() as u64), |order, ran: Result<Observed, _>| {
        let case = &cases[order.number];
        let trial = ran.and_then(|(report, times, columns)| {
            let signals = Trace::from_ticks(TimeBase::NANOSECONDS, times).and_then(|empty| {
                let mut signals = names.iter().zip(columns);
                signals.try_fold(empty, |trace, (name, values)| trace.with_signal(name, values))
            });
            let signals =
                signals.map_err(|error| (Breakdown::Failure, error.message().to_owned()))?;
            measure.judge(case, || Ok(Outcome { report, signals }))
        });
        take(case, &trial)
    })
}

impl Search {
    /// Does a shard of any search on a cluster's worker.
    pub fn serve(registry: &Arc<Registry>, task: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        Dispatcher::serve(task, |(portable, names, run_limit): Brief| {
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            let measure = Measure::new(portable.open(registry)?, &names, |_, _| Vec::new())?;
            let jobs = Jobs { threads: Some(NonZeroUsize::MIN), ..Jobs::default() };
            let (mut pool, whole) = (Pool::new(jobs, run_limit), measure.subject().whole());
            Ok(move |order: Order| observe(&mut pool, &measure, order.into_case(&whole)?))
        })
    }
}

/// Through a pool, so that a model that hangs is left behind here too.
fn observe(
    pool: &mut Pool,
    measure: &Measure,
    case: Case,
) -> Result<Result<Observed, (Breakdown, String)>, Diagnostic> {
    let (seen, mut broken) = (Arc::new(OnceLock::<Observed>::new()), None);
    let slot = seen.clone();
    let keeping = measure.with_numbers(move |_, Outcome { report, signals }| {
        let columns = signals.batch().columns().iter().filter_map(|it| Some(it.floats()?.to_vec()));
        slot.get_or_init(|| (report.clone(), signals.times().to_vec(), columns.collect()));
        Vec::new()
    });
    pool.run(&keeping, &[case], |_, trial| {
        broken = trial.clone().err();
        ControlFlow::Continue(())
    })?;
    Ok(broken.map_or_else(|| Ok(seen.get().cloned().unwrap_or_default()), Err))
}
