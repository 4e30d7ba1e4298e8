use std::{fmt, str::FromStr, sync::Arc};

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_monitors::{Interval, Robustness, Semantics, Verdict};
use simwatch_payloads::signals::Trace;

use crate::{
    Explanation,
    binding::Binding,
    explain::Scene,
    lower::lower,
    margin::{self, Extreme, Readings},
    offline,
    plan::Plan,
    plot::Course,
    samples::{Reader, Samples, columns_of},
    syntax,
    tally::Tally,
    window::{self, FOREVER},
};

/// A formula of signal temporal logic. It is cheap to clone, and can be shared between threads.
#[derive(Clone, Debug)]
pub struct Formula {
    plan: Arc<Plan>,
    semantics: Semantics,
}

/// All that [`Formula::check`] finds.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The Boolean answer at the first sample, or inconclusive if missing data could change it.
    pub verdict: Verdict,
    /// The robustness, and where the formula is false.
    pub robustness: Robustness,
    /// For an inconclusive verdict, what is missing and where.
    pub reason: Option<String>,
    /// For a violation, what decides it.
    pub explanation: Option<Explanation>,
    /// At how many samples the formula was put to the test: for `G(a -> b)`, those at which `a`
    /// held. Zero means not exercised.
    pub checks: u64,
}

impl Formula {
    /// Reads a formula, for discrete time.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let (syntax, root) = syntax::parse_formula(Source::new("formula", text))?;
        Ok(Self::from_plan(lower(Arc::new(syntax), root)?))
    }

    pub(crate) fn from_plan(plan: Plan) -> Self {
        Self { plan: Arc::new(plan), semantics: Semantics::Discrete }
    }

    pub(crate) fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// The same formula in another time model.
    #[must_use]
    pub fn with_semantics(&self, semantics: Semantics) -> Self {
        Self { plan: self.plan.clone(), semantics }
    }

    /// Its time model.
    pub fn semantics(&self) -> Semantics {
        self.semantics
    }

    /// The names that it reads, in order of first use. Variants of enums that are written with
    /// no quotes are among them, since only a trace can tell them from signals.
    pub fn signals(&self) -> impl ExactSizeIterator<Item = &str> {
        self.plan.signals.iter().map(|signal| signal.0.as_str())
    }

    /// The robustness at the first sample. It reads only the rows that it needs.
    ///
    /// It is an error if there is no sample, or if the result depends on a missing value. Zero
    /// does not tell whether the formula holds; [`check`](Self::check) does.
    pub fn robustness(&self, trace: &Trace<'_>) -> Result<f64, Diagnostic> {
        if let Some(first) = self.in_brief(trace, |margins| margin::robustness(margins[0])) {
            return Ok(first);
        }
        let (binding, samples) = self.bind(trace)?;
        if samples.len() > 0 {
            let needed =
                self.plan.rows_needed(self.plan.root(), 0..1, (&samples.times, binding.base), 0);
            let first = offline::robustness_signal(&binding, &samples.slice(0..needed.end))[0];
            if !first.is_nan() {
                return Ok(first);
            }
        }
        let Outcome { robustness, reason, .. } = check(&binding, &samples, None).0;
        if robustness.value.is_nan() {
            let why = first_missing(&binding, &samples).or(reason).unwrap_or_default();
            return Err(Diagnostic::new(format!("the robustness is not defined: {why}")).hint(
                "mend the data, or call `check`, which gives a verdict where values are missing",
            ));
        }
        Ok(robustness.value)
    }

    /// The robustness at each row that has a sample of one of the formula's signals. It is NaN
    /// where it depends on a missing value.
    pub fn robustness_signal(&self, trace: &Trace<'_>) -> Result<Vec<f64>, Diagnostic> {
        let each = |margins: &[f64]| margins.iter().copied().map(margin::robustness).collect();
        if let Some(signal) = self.in_brief(trace, each) {
            return Ok(signal);
        }
        let (binding, samples) = self.bind(trace)?;
        Ok(offline::robustness_signal(&binding, &samples))
    }

    /// The intervals in which the formula is false on the data that there is: where the
    /// robustness is negative, or is zero and the formula does not hold.
    pub fn violations(&self, trace: &Trace<'_>) -> Result<Vec<Interval>, Diagnostic> {
        let runs = |margins: &[f64]| {
            let (mut end, units) = (0, |row: usize| trace.time_base().units(trace.times()[row]));
            let runs = margins.chunk_by(|a, b| margin::holds(*a) == margin::holds(*b));
            let failing = runs.filter_map(|run| {
                end += run.len();
                let interval = || Interval { start: units(end - run.len()), end: units(end - 1) };
                (!margin::holds(run[0])).then(interval)
            });
            failing.collect()
        };
        self.in_brief(trace, runs).map_or_else(|| Ok(self.check(trace)?.robustness.violations), Ok)
    }

    /// The verdict, with its reason or explanation, and the robustness.
    pub fn check(&self, trace: &Trace<'_>) -> Result<Outcome, Diagnostic> {
        let (binding, samples) = self.bind(trace)?;
        Ok(check(&binding, &samples, None).0)
    }

    /// What `take` makes of each row's margin, if the trace is short enough for the short way.
    #[inline]
    fn in_brief<T>(&self, trace: &Trace<'_>, take: impl FnOnce(&[f64]) -> T) -> Option<T> {
        (self.semantics == Semantics::Discrete).then_some(())?;
        Some(take(&offline::brief::margins(&self.plan, trace)?[..trace.len()]))
    }

    fn bind<'t>(&self, trace: &'t Trace<'_>) -> Result<(Binding, Samples<'t>), Diagnostic> {
        let mut type_of = |name: &str| Ok(trace.signal(name)?.signal_type());
        let mut binding =
            Binding::new(&self.plan, trace.time_base(), self.semantics, &mut type_of)?;
        let columns = columns_of(&binding, trace)?;
        let samples = Reader::default().read(&mut binding, trace.times(), &columns)?;
        Ok((binding, samples))
    }
}

impl FromStr for Formula {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Self::parse(text)
    }
}

/// The formula as it was written.
impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let syntax = &self.plan.syntax;
        f.pad(&syntax.source.text()[syntax.ast.span(self.plan.formula)])
    }
}

pub(crate) fn whole_scene<'a>(binding: &'a Binding, samples: &'a Samples<'a>) -> Scene<'a> {
    Scene {
        binding,
        samples,
        rows: samples.len(),
        end: samples.end,
        is_over: true,
        memory: usize::MAX,
    }
}

/// The first comparison that lacks a value.
fn first_missing(binding: &Binding, samples: &Samples<'_>) -> Option<String> {
    let (mut row, mut margins) = (vec![0.0; samples.signals.len()], vec![0.0; binding.atoms.len()]);
    let index = (0..samples.len()).find(|index| {
        samples.copy_row(*index, &mut row);
        binding.margins(&row, &mut Vec::new(), &mut margins)
    })?;
    let node = binding.plan.node_of_atom(margins.iter().position(|margin| margin.is_nan())?)?;
    Some(whole_scene(binding, samples).doubt(node, window::position(samples.times[index])))
}

/// The tallies are there if there is a sample.
pub(crate) fn check(
    binding: &Binding,
    samples: &Samples<'_>,
    course: Option<Box<Course>>,
) -> (Outcome, Option<Readings<Tally>>) {
    let Some(start) = samples.times.first() else {
        return (Outcome::without_samples(binding), None);
    };
    let (mut empty, taps) = Tally::new(binding, false, usize::MAX);
    empty.start_at(binding, *start);
    empty.course = course;
    empty.complete_from =
        samples.times.get(samples.lead_in).map_or(FOREVER, |time| window::position(*time));
    let tallies = offline::evaluate_readings(binding, samples, &taps, &empty);
    let scene = whole_scene(binding, samples);
    let mut outcome = Outcome::of(&tallies, &scene, None);
    if outcome.verdict == Verdict::Violated {
        outcome.explanation = Some(explain_verdict(&tallies.upper, &scene));
    }
    (outcome, Some(tallies))
}

/// Why the formula as a whole is violated.
pub(crate) fn explain_verdict(upper: &Tally, scene: &Scene<'_>) -> Explanation {
    let (node, at) = upper.deciding();
    let explanation = scene.failure(node, at, &mut { usize::MAX });
    match scene.binding.plan.demand().extreme {
        Extreme::Min => explanation,
        Extreme::Max => explanation.led_by("the goal is never reached: at best, "),
    }
}

impl Outcome {
    pub(crate) fn without_samples(binding: &Binding) -> Self {
        let (semantics, in_seconds) = (binding.semantics, binding.base.in_seconds());
        Self {
            verdict: Verdict::Inconclusive,
            robustness: Robustness {
                semantics,
                in_seconds,
                value: f64::NAN,
                ..Robustness::default()
            },
            reason: Some("there are no samples".to_owned()),
            explanation: None,
            checks: 0,
        }
    }

    /// With no explanation yet. A stream gives the `doubt` that it explained while it had the data.
    pub(crate) fn of(tallies: &Readings<Tally>, scene: &Scene<'_>, doubt: Option<String>) -> Self {
        let verdict = tallies.verdict(scene.end);
        let reason = || match Tally::doubt([&tallies.lower, &tallies.upper]) {
            Some(at) => scene.doubt(scene.binding.plan.demand().body, at),
            None if let Some(complete) =
                tallies.lead_in().filter(|_| !tallies.excuses_lead_in(scene.end)) =>
            {
                format!("some signal has no value before {}", scene.time(complete).1)
            }
            None => scene.cut_off(scene.binding.plan.root(), tallies.lower.start()).to_string(),
        };
        let never_sampled = || {
            let name =
                scene.binding.inputs().find(|(signal, _)| scene.samples.has_no_value(*signal))?.1;
            (tallies.lower.complete_from == FOREVER).then(|| format!("`{name}` has no samples"))
        };
        Self {
            verdict,
            robustness: tallies.robustness(scene.binding, scene.end),
            reason: (verdict == Verdict::Inconclusive)
                .then(|| never_sampled().or(doubt).unwrap_or_else(reason)),
            explanation: None,
            checks: tallies.checks(),
        }
    }
}
