//! Judging a point by its mean over several seeds, so that a search does not fit one seed's luck.

use std::{ops::ControlFlow, sync::Arc};

use simwatch_monitors::Verdict;
use simwatch_runner::{Case, Focus, Outcome, Subject};

fn on_seed_of(subject: &dyn Subject, case: &Case) -> Case {
    Case { seed: subject.whole().seed, ..case.clone() }
}

/// Averages the numbers of a run with those of the same case on the other seeds. The flag of a
/// violation stays above zero if any of them raises it.
pub(super) fn averaged<F: Fn(&Case, &Outcome) -> Vec<f64>>(
    numbers: F,
    others: &[Arc<dyn Subject>],
    signals: &[&str],
) -> impl Fn(&Case, &Outcome) -> Vec<f64> + use<F> {
    let (others, signals) =
        (others.to_vec(), Vec::from_iter(signals.iter().map(|it| it.to_string())));
    move |case, outcome| {
        let mut sums = numbers(case, outcome);
        let signals = Vec::from_iter(signals.iter().map(String::as_str));
        for other in &others {
            let case = on_seed_of(&**other, case);
            // NaN has the point reported as one where the model broke.
            let Ok(outcome) = other.observe(&case, &signals, &|| ControlFlow::Continue(())) else {
                return vec![f64::NAN; sums.len()];
            };
            sums.iter_mut().zip(numbers(&case, &outcome)).for_each(|(sum, more)| *sum += more);
        }
        sums.iter().map(|sum| sum / (1 + others.len()) as f64).collect()
    }
}

/// The first of the other seeds on which a case is violated, if any; the case then gets that seed.
pub(super) fn culprit<'a>(
    case: &mut Option<Case>,
    others: &'a [Arc<dyn Subject>],
) -> Option<&'a dyn Subject> {
    let case = case.as_mut()?;
    let culprit = others.iter().map(|other| &**other).find(|other| {
        let go_on = || ControlFlow::Continue(());
        let report = other.run_case(&on_seed_of(*other, case), Focus::Everything, &go_on);
        report.is_ok_and(|report| report.verdict() == Verdict::Violated)
    })?;
    *case = on_seed_of(culprit, case);
    Some(culprit)
}
