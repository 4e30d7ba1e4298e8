use std::ops::Range;

use crate::window::Position;

/// Takes the margins of some nodes, the taps, from any evaluator. Those of one tap come in order.
pub(crate) trait Sink {
    /// Whether there is never more than one tap.
    const HAS_ONE_TAP: bool = false;

    /// The margin at a row.
    fn row(&mut self, tap: usize, time: i64, margin: f64);

    /// The margin over a stretch of held or dense time. In dense time it is the margin at the
    /// middle, and its sign is the same throughout.
    fn piece(&mut self, _tap: usize, _span: Range<Position>, _margin: f64) {}
}

/// The robustness signal of one tap.
impl Sink for Vec<f64> {
    fn row(&mut self, _: usize, _: i64, margin: f64) {
        self.push(margin);
    }
}
