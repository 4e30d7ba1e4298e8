//! Leaves out the points that a plot would not show.

/// How many instants may have their surroundings spared.
pub(super) const MAX_FOCI: usize = 16;
/// The most points that are spared on either side of one.
const NEAR: usize = 100;
const LEAST_BUDGET: usize = 32;

/// Cuts time into slices, as narrow as `budget` allows, and keeps what stands out in each. Says
/// whether there was anything to do.
///
/// A slice's width is a power of two, so slices nest, and thinning again loses no extreme.
pub(super) fn thin(points: &mut Vec<(f64, f64)>, budget: usize, foci: &[f64]) -> bool {
    let budget = budget.max(LEAST_BUDGET);
    if points.len() <= budget {
        return false;
    }
    let (first, last) = (points[0].0, points[points.len() - 1].0);
    let finest = ((last - first) / budget as f64).max(first.abs() * f64::EPSILON).max(1e-300);
    let mut width = 2_f64.powi(finest.log2().ceil() as i32);
    let near = NEAR.min(budget / 4 / foci.len().max(1));
    while points.len() > budget {
        let mut is_kept = vec![false; points.len()];
        for focus in foci {
            let at = points.partition_point(|point| point.0 < *focus);
            is_kept[at.saturating_sub(near)..points.len().min(at + near)].fill(true);
        }
        let mut start = 0;
        for slice in points.chunk_by(|a, b| (a.0 / width).floor() == (b.0 / width).floor()) {
            standing_out(slice).for_each(|index| is_kept[start + index] = true);
            start += slice.len();
        }
        let mut is_kept = is_kept.into_iter();
        points.retain(|_| is_kept.next() == Some(true));
        width *= 2.0;
    }
    true
}

/// The first point, the last, the least, the greatest, and the first with no value.
fn standing_out(slice: &[(f64, f64)]) -> impl Iterator<Item = usize> {
    let known = || (0..slice.len()).filter(|index| !slice[*index].1.is_nan());
    let least = known().min_by(|a, b| slice[*a].1.total_cmp(&slice[*b].1));
    let greatest = known().min_by(|a, b| slice[*b].1.total_cmp(&slice[*a].1));
    let gap = slice.iter().position(|point| point.1.is_nan());
    [Some(0), Some(slice.len() - 1), least, greatest, gap].into_iter().flatten()
}
