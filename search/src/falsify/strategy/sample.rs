//! Points that owe nothing to earlier runs. Uniform noise alone would hardly ever hold an input at a
//! bound, or at one value for long, and that is where most violations lie.

use simwatch_kernel::Random;

use super::cube::{Cube, Point, log_uniform, stretch};

/// The chance that all axes of a point have one style.
const ALIKE: f64 = 0.5;

/// Up to four corners at which every input is constant: with two axes, all of them.
pub(super) fn corners(cube: &Cube, random: &mut Random) -> Vec<Point> {
    const EVERY_OTHER: u64 = 0x5555_5555_5555_5555;
    let first = random.bits();
    let corner = |flips: u64| {
        let level = |axis: usize| ((first ^ flips) >> (axis % 64) & 1) as f64;
        let axes = cube.axes.iter().enumerate();
        axes.flat_map(|(index, axis)| std::iter::repeat_n(level(index), axis.len())).collect()
    };
    [0, !0, EVERY_OTHER, !EVERY_OTHER].into_iter().take(2 * cube.axes.len()).map(corner).collect()
}

pub(super) fn any(cube: &Cube, random: &mut Random) -> Point {
    let mut point = vec![0.0; cube.starts.len()];
    let shared = (random.unit() < ALIKE).then(|| Style::draw(random));
    for axis in &cube.axes {
        shared.unwrap_or_else(|| Style::draw(random)).fill(&mut point[axis.clone()], random);
    }
    point
}

#[derive(Clone, Copy)]
struct Style {
    form: Form,
    /// The chance that a value is at a bound.
    at_bounds: f64,
}

#[derive(Clone, Copy)]
enum Form {
    Constant,
    FewPieces,
    /// At rest on a bound, but for one stretch.
    Pulse,
    /// Two levels in turn, which finds a resonance.
    Square,
    Rough,
}

impl Style {
    fn draw(random: &mut Random) -> Self {
        use Form::*;
        let forms = [Constant, FewPieces, FewPieces, Pulse, Pulse, Square, Rough, Rough];
        Self {
            form: forms[random.below(forms.len())],
            at_bounds: [0.0, 0.0, 0.5, 1.0][random.below(4)],
        }
    }

    fn level(self, random: &mut Random) -> f64 {
        if random.unit() < self.at_bounds { random.below(2) as f64 } else { random.unit() }
    }

    fn fill(self, values: &mut [f64], random: &mut Random) {
        let count = values.len();
        values.fill(self.level(random));
        match self.form {
            _ if count == 1 => {}
            Form::Constant => {}
            Form::FewPieces => {
                for _ in 0..1 + random.below(3) {
                    values[stretch(count, count, random)].fill(self.level(random));
                }
            }
            Form::Pulse => {
                let rest = random.below(2) as f64;
                values.fill(rest);
                let height =
                    if random.unit() < self.at_bounds { 1.0 - rest } else { random.unit() };
                values[stretch(count, count / 2, random)].fill(height);
            }
            Form::Square => {
                let half = log_uniform(random, 1.0, count as f64 / 2.0 + 1.0) as usize;
                let other =
                    if self.at_bounds == 1.0 { 1.0 - values[0] } else { self.level(random) };
                values.chunks_mut(half).skip(1).step_by(2).for_each(|half| half.fill(other));
            }
            Form::Rough => {
                let piece = log_uniform(random, 1.0, (count as f64 / 10.0).max(1.0)) as usize;
                values.chunks_mut(piece).for_each(|piece| piece.fill(self.level(random)));
            }
        }
    }
}
