//! What `explore` makes as bad as it can.

use std::{fmt, str::FromStr};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::Time;
use simwatch_runner::{Case, Outcome, Shape, Space};

use crate::{
    Objective,
    held::{Held, duration},
};

/// As shares of the set point's range: the bands within which the output has arrived, and the
/// least step that counts as one.
const SMOOTH_BAND: f64 = 0.05;
const RESPONSE_BAND: f64 = 0.03;
const LEAST_STEP: f64 = 0.01;

/// One way in which a closed loop can answer a step badly. Higher is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepResponse {
    /// The largest error once it has been within 5% of the range. Until then there is none.
    Smoothness,
    /// Smoothness, over itself plus the size of the step.
    NormalisedSmoothness,
    /// The seconds until the error is within 3% of the range.
    Responsiveness,
    /// The output's standard deviation in the last tenth of the run.
    Stability,
    /// The largest error in the last tenth of the run.
    Liveness,
}

impl StepResponse {
    /// Those that are explored unless others are named.
    pub const USUAL: [Self; 4] =
        [Self::Smoothness, Self::Responsiveness, Self::Stability, Self::Liveness];

    /// As the command line and reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Smoothness => "smoothness",
            Self::NormalisedSmoothness => "normalised-smoothness",
            Self::Responsiveness => "responsiveness",
            Self::Stability => "stability",
            Self::Liveness => "liveness",
        }
    }
}

impl FromStr for StepResponse {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let all = || Self::USUAL.into_iter().chain([Self::NormalisedSmoothness]);
        let wanted = text.to_lowercase().replace('_', "-").replace("ized", "ised");
        all().find(|it| it.name() == wanted).ok_or_else(|| {
            Diagnostic::new(format!("there is no objective `{text}`"))
                .hint(suggest(text, all().map(Self::name)))
                .hint("--minimize and --maximize take a margin, summary value or metric")
        })
    }
}

/// One objective of an exploration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    /// A quality of the closed loop's answer to its step.
    Response(StepResponse),
    /// A number of the report.
    Reported(Objective),
}

impl Goal {
    pub(super) fn is_named(&self, name: &str) -> bool {
        let full = self.to_string().to_lowercase();
        match self {
            Self::Response(quality) => {
                name.parse().is_ok_and(|named: StepResponse| named == *quality)
            }
            // A summary value may go without its monitor's name.
            Self::Reported(_) => format!(".{full}").ends_with(&format!(".{}", name.to_lowercase())),
        }
    }

    /// What to call the value that is sought. A low score may well be the best.
    pub(super) fn extreme(&self) -> &'static str {
        match self {
            Self::Response(_) => "worst",
            Self::Reported(objective) if objective.is_maximized() => "highest",
            Self::Reported(_) => "lowest",
        }
    }

    /// Its value, with the sign that makes higher worse. It is its own inverse.
    pub(super) fn badness(&self, value: f64) -> f64 {
        match self {
            Self::Reported(objective) if !objective.is_maximized() => 0.0 - value,
            _ => value,
        }
    }

    /// The badness of a run, or minus infinity if it has none.
    pub(super) fn measure(&self, step: Option<&Step>, case: &Case, outcome: &Outcome) -> f64 {
        match (self, step) {
            (Self::Reported(objective), _) => 0.0 - objective.cost(&outcome.report),
            (Self::Response(quality), Some(step)) => step.measure(*quality, case, outcome),
            (Self::Response(_), None) => f64::NEG_INFINITY,
        }
    }
}

/// Its name.
impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Response(quality) => f.write_str(quality.name()),
            Self::Reported(objective) => objective.fmt(f),
        }
    }
}

/// A set point that goes from an initial to a final value, and the signal that follows it.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) input: String,
    pub(super) output: String,
    range: f64,
    over: Time,
}

impl Step {
    pub(super) fn new(space: &Space, input: &str, output: &str) -> Result<Self, Diagnostic> {
        let axis = space.axes.iter().find(|axis| axis.name == input);
        match axis.map(|axis| (axis.shape, axis.to - axis.from)) {
            Some((Shape::Steps { segments: 2, over }, range)) => {
                Ok(Self { input: input.into(), output: output.into(), range, over })
            }
            _ => Err(Diagnostic::new(format!(
                "the set point `{input}` does not vary as an initial and a final value"
            ))
            .hint(format!("write `vary: {{\"{input}\": (steps: 2)}}` in the scenario"))
            .hint("or name another input with --set-point, or an objective with --maximize")),
        }
    }

    fn measure(&self, quality: StepResponse, case: &Case, outcome: &Outcome) -> f64 {
        let &[(_, initial), (at, wanted)] = case.settings.input(&self.input).points() else {
            return f64::NEG_INFINITY;
        };
        let (output, end) = (Held::of(outcome, &self.output), duration(outcome).max(self.over));
        let last_tenth = || output.between(end - Time::nanos(end.as_nanos() / 10), end);
        let error = |(_, _, value): (Time, Time, f64)| (value - wanted).abs();
        let once_within = |band: f64| {
            output.between(at, end).skip_while(move |stretch| error(*stretch) > band * self.range)
        };
        let smoothness = || once_within(SMOOTH_BAND).map(error).fold(f64::NEG_INFINITY, f64::max);
        match quality {
            StepResponse::Smoothness => smoothness(),
            StepResponse::NormalisedSmoothness => match (smoothness(), (wanted - initial).abs()) {
                (f64::NEG_INFINITY, _) => f64::NEG_INFINITY,
                (_, step) if step < LEAST_STEP * self.range => 0.0,
                (smoothness, step) => smoothness / (smoothness + step),
            },
            StepResponse::Responsiveness => {
                let arrival = once_within(RESPONSE_BAND).next().map_or(end, |stretch| stretch.0);
                (arrival - at).as_secs_f64()
            }
            StepResponse::Stability => {
                let mean_of = |value: &dyn Fn(f64) -> f64| {
                    let weighed =
                        last_tenth().map(|(from, to, it)| (to - from).as_secs_f64() * value(it));
                    weighed.sum::<f64>() / (end.as_secs_f64() / 10.0)
                };
                let mean = mean_of(&|value| value);
                mean_of(&|value| (value - mean) * (value - mean)).sqrt()
            }
            StepResponse::Liveness => last_tenth().map(error).fold(0.0, f64::max),
        }
    }
}
