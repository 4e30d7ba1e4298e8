use std::sync::Arc;

use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::Time;

/// An input signal: a number for every time. It is cheap to clone.
///
/// The first point's value also stands before it, and the last one's for ever after.
#[derive(Clone, Debug, PartialEq)]
pub struct Waveform {
    points: Arc<[(Time, f64)]>,
    is_ramped: bool,
}

impl Waveform {
    /// The same value at all times.
    pub fn constant(value: f64) -> Self {
        Self { points: Arc::new([(Time::ZERO, value)]), is_ramped: false }
    }

    /// Each value stands until the next point.
    pub fn steps(points: impl IntoIterator<Item = (Time, f64)>) -> Result<Self, Diagnostic> {
        let points: Arc<[(Time, f64)]> = points.into_iter().collect();
        if points.is_empty() {
            return Err(Diagnostic::new("the signal has no points")
                .hint("give at least one time and value, as in `(\"0s\", 20)`"));
        }
        if let Some([(from, _), (to, _)]) = points.array_windows().find(|[a, b]| b.0 < a.0) {
            return Err(Diagnostic::new(format!("time runs backwards, from {from} to {to}"))
                .hint("list the points in order of time"));
        }
        Ok(Self { points, is_ramped: false })
    }

    /// Straight lines join the points. Two points with one time make a jump.
    pub fn ramps(points: impl IntoIterator<Item = (Time, f64)>) -> Result<Self, Diagnostic> {
        Ok(Self { is_ramped: true, ..Self::steps(points)? })
    }

    /// The value at `time`.
    #[inline]
    pub fn at(&self, time: Time) -> f64 {
        self.piece(time).at(time)
    }

    /// The times and values that define it. There is at least one.
    pub fn points(&self) -> &[(Time, f64)] {
        &self.points
    }

    /// Whether straight lines join the points.
    pub fn is_ramped(&self) -> bool {
        self.is_ramped
    }

    /// The time of the last point.
    pub fn end(&self) -> Time {
        self.points[self.points.len() - 1].0
    }

    /// A reader for times that mostly move forward, which then needs no search.
    pub fn reader(&self) -> WaveformReader {
        WaveformReader { piece: self.piece(Time::ZERO), waveform: self.clone() }
    }

    fn piece(&self, time: Time) -> Piece {
        let next = self.points.partition_point(|point| point.0 <= time);
        let (from, value) = self.points[next.saturating_sub(1)];
        let (until, next_value) = self.points.get(next).copied().unwrap_or((Time::FOREVER, value));
        let slope = match self.is_ramped && next_value != value {
            true => (next_value - value) / (until - from).as_secs_f64(),
            false => 0.0,
        };
        Piece { from: from.min(time), until, value, slope }
    }
}

#[derive(Clone, Copy, Debug)]
struct Piece {
    from: Time,
    until: Time,
    value: f64,
    slope: f64,
}

impl Piece {
    #[inline]
    fn at(&self, time: Time) -> f64 {
        match self.slope == 0.0 {
            true => self.value,
            false => self.value + self.slope * (time - self.from).as_secs_f64(),
        }
    }
}

/// Reads a [`Waveform`] step after step.
#[derive(Clone, Debug)]
pub struct WaveformReader {
    waveform: Waveform,
    piece: Piece,
}

impl WaveformReader {
    /// The value at `time`.
    #[inline]
    pub fn at(&mut self, time: Time) -> f64 {
        if !(self.piece.from..self.piece.until).contains(&time) {
            self.piece = self.waveform.piece(time);
        }
        self.piece.at(time)
    }

    /// Until when the value that was read last stays as it is, so that its part can sleep.
    pub fn steady_until(&self) -> Time {
        if self.piece.slope == 0.0 { self.piece.until } else { self.piece.from }
    }
}
