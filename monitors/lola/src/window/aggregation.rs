//! What each aggregation means. One unknown sample makes the result unknown, where it matters.

use simwatch_expr::{Arithmetic, Connective, Operation, Word};
use simwatch_payloads::signals::SignalType;

use super::{Extent, Sample, Window, WindowPlan, buckets::Buckets, samples::Samples};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aggregation {
    Count,
    Sum,
    Min,
    Max,
    Last,
    Average,
    Integral,
    All,
    Any,
    /// Of the population. A variance is that of a field with itself.
    Covariance,
    Deviation,
    Percentile(u8),
}

/// An aggregation whose partial results can be merged in any grouping.
pub(super) trait Reduction: Send + 'static {
    type Partial: Copy + Send;

    fn lift(&self, sample: &Sample) -> Self::Partial;
    fn merge(&self, earlier: Self::Partial, later: Self::Partial) -> Self::Partial;
    fn finish(&self, total: Self::Partial) -> Word;
}

/// A reduction as its three functions, in that order.
impl<P, L, M, F> Reduction for (L, M, F)
where
    P: Copy + Send,
    L: Fn(&Sample) -> P + Send + 'static,
    M: Fn(P, P) -> P + Send + 'static,
    F: Fn(P) -> Word + Send + 'static,
{
    type Partial = P;

    fn lift(&self, sample: &Sample) -> P {
        self.0(sample)
    }

    fn merge(&self, earlier: P, later: P) -> P {
        self.1(earlier, later)
    }

    fn finish(&self, total: P) -> Word {
        self.2(total)
    }
}

impl WindowPlan {
    /// An empty window.
    pub(crate) fn open(&self) -> Box<dyn Window> {
        use {Aggregation::*, SignalType::Float};
        // Each operation is named in a closure of its own, and so gets a loop of its own.
        macro_rules! folding {
            ($operation:expr) => {
                self.reducing(|s| s.values[0], |a, b| $operation.apply([a, b, a]), |total| total)
            };
        }
        let whole = |total: Option<i128>| total.and_then(|total| i64::try_from(total).ok()).into();
        let wide = |sample: &Sample| sample.values[0].int().map(i128::from);
        match (self.aggregation, self.of) {
            (Count, _) => self.reducing(|_| 1, |a, b| a + b, |count: i64| Some(count).into()),
            (Last, _) => self.reducing(|sample| sample.values[0], |_, later| later, |last| last),
            (Sum, Float) => folding!(Operation::Float(Arithmetic::Add)),

            (Min, Float) => folding!(Operation::Float(Arithmetic::Min)),
            (Max, Float) => folding!(Operation::Float(Arithmetic::Max)),
            (Min, _) => folding!(Operation::Int(Arithmetic::Min)),
            (Max, _) => folding!(Operation::Int(Arithmetic::Max)),
            (All, _) => folding!(Operation::Connective(Connective::And)),
            (Any, _) => folding!(Operation::Connective(Connective::Or)),
            // In 128 bits, so that only the result can overflow, however samples are grouped.
            (Sum, _) => self.reducing(wide, |a, b| Some(a? + b?), whole),

            (Average, Float) => self.reducing(
                |sample| (sample.values[0].float(), 1.0),
                |a, b| (a.0 + b.0, a.1 + b.1),
                |(sum, count)| (sum / count).into(),
            ),
            (Average, _) => self.reducing(
                move |sample| (wide(sample), 1_i64),
                |a, b| (a.0.zip(b.0).map(|(a, b)| a + b), a.1 + b.1),
                move |(sum, count)| whole(sum.map(|sum| sum / i128::from(count))),
            ),
            (Integral, of) => {
                self.reducing(move |sample| Area::of(sample, of), Area::then, |all| all.area.into())
            }
            (Covariance, _) => {
                self.reducing(Spread::of, Spread::and, |all| all.covariance().into())
            }
            (Deviation, _) => {
                self.reducing(Spread::of, Spread::and, |all| all.covariance().sqrt().into())
            }
            (Percentile(percent), of) => {
                let mut values = Vec::new();
                Box::new(Samples::new(
                    move |samples| {
                        values.clear();
                        values.extend(samples.map(|sample| sample.values[0]));
                        (!values.is_empty()).then(|| percentile(&mut values, percent, of))
                    },
                    self.extent,
                ))
            }
        }
    }

    fn reducing<P: Copy + Send + 'static>(
        &self,
        lift: impl Fn(&Sample) -> P + Send + 'static,
        merge: impl Fn(P, P) -> P + Send + 'static,
        finish: impl Fn(P) -> Word + Send + 'static,
    ) -> Box<dyn Window> {
        match self.extent {
            Extent::Time { bucket: None, .. } => Box::new(Samples::new(
                move |samples| samples.map(&lift).reduce(&merge).map(&finish),
                self.extent,
            )),
            extent => Box::new(Buckets::new((lift, merge, finish), extent)),
        }
    }

    /// The value of a window that holds nothing, if it has one.
    pub(super) fn of_nothing(&self) -> Option<Word> {
        use Aggregation::*;
        match self.aggregation {
            Sum if self.of == SignalType::Float => Some(0.0.into()),
            Count | Sum => Some(Some(0).into()),
            Integral | Covariance | Deviation => Some(0.0.into()),
            All | Any => Some(Some(self.aggregation == All).into()),
            Min | Max | Last | Average | Percentile(_) => None,
        }
    }
}

/// The trapezoids between some samples, with the times and values of the outermost two.
#[derive(Clone, Copy)]
struct Area {
    first: (i64, f64),
    last: (i64, f64),
    area: f64,
}

impl Area {
    fn of(sample: &Sample, of: SignalType) -> Self {
        let value = match of {
            SignalType::Float => sample.values[0],
            _ => Operation::ToFloat.apply([sample.values[0]; 3]),
        };
        let point = (sample.at.time, value.float());
        Self { first: point, last: point, area: 0.0 }
    }

    fn then(self, later: Self) -> Self {
        let seconds = (later.first.0 - self.last.0) as f64 / 1e9;
        let between = (self.last.1 + later.first.1) / 2.0 * seconds;
        Self { first: self.first, last: later.last, area: self.area + between + later.area }
    }
}

/// Products are summed about the means, because sums of squares cancel when the mean is large.
#[derive(Clone, Copy)]
struct Spread {
    count: f64,
    means: [f64; 2],
    products: f64,
}

impl Spread {
    fn of(sample: &Sample) -> Self {
        let means = sample.values.map(Word::float);
        let products = if means.iter().all(|mean| mean.is_finite()) { 0.0 } else { f64::NAN };
        Self { count: 1.0, means, products }
    }

    fn and(self, other: Self) -> Self {
        let count = self.count + other.count;
        let share = other.count / count;
        let gaps = [0, 1].map(|field| other.means[field] - self.means[field]);
        Self {
            count,
            means: [0, 1].map(|field| self.means[field] + gaps[field] * share),
            products: self.products + other.products + gaps[0] * gaps[1] * self.count * share,
        }
    }

    fn covariance(self) -> f64 {
        self.products / self.count
    }
}

/// The item at `percent` of the sorted values, or the mean of the two on either side of it.
fn percentile(values: &mut [Word], percent: u8, of: SignalType) -> Word {
    if values.iter().any(|value| value.is_missing(of)) {
        return Word::missing(of);
    }
    let order = |a: &Word, b: &Word| match of {
        SignalType::Float => a.float().total_cmp(&b.float()),
        _ => a.int().cmp(&b.int()),
    };
    let hundredths = values.len() * usize::from(percent);
    let rank = hundredths.div_ceil(100).clamp(1, values.len());
    let (_, item, above) = values.select_nth_unstable_by(rank - 1, order);
    let next = above.iter().copied().min_by(order).filter(|_| hundredths == rank * 100);
    match (next, of) {
        (None, _) => *item,
        (Some(next), SignalType::Float) => item.float().midpoint(next.float()).into(),
        (Some(next), _) => item.int().zip(next.int()).map(|(a, b)| a.midpoint(b)).into(),
    }
}
