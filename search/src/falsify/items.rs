//! The search over a scenario's items, such as its passengers and faults.
//!
//! There is seldom a margin here, and a small change moves everything after it. So half of the cases
//! are drawn afresh, and the others are variations on the run that holds the record for some hint or
//! lead.

use simwatch_kernel::Random;
use simwatch_runner::{Case, Redraw};

use super::{hunt::Hunt, strategy::Guidance};

/// Goes on until the hunt is over.
pub(super) fn search(hunt: &mut Hunt<'_>, whole: &Case) -> Option<()> {
    let mut random = hunt.trials.random("items");
    let mut records: Vec<(f64, Case)> = Vec::new();
    let mut cases = vec![whole.clone()];
    loop {
        let width = (hunt.trials.used() as usize / 200).clamp(1, 16) * 4;
        while cases.len() < width {
            let held: Vec<_> = records.iter().filter(|record| record.0.is_finite()).collect();
            cases.push(match held.is_empty() || random.below(2) == 0 {
                true => fresh(whole, &mut random),
                false => varied(&held[random.below(held.len())].1, &mut random),
            });
        }
        let results = hunt.attempt(Ok(cases.clone()))?;
        for (case, guidance) in cases.drain(..).zip(results) {
            for (index, cost) in guidance.iter().flat_map(costs).enumerate() {
                match records.get_mut(index) {
                    Some(record) if cost <= record.0 => *record = (cost, case.clone()),
                    Some(_) => {}
                    None => records.push((cost, case.clone())),
                }
            }
        }
    }
}

/// With no spreads to weigh its parts by, a lead is as far off as the worst of them.
fn costs(guidance: &Guidance) -> impl Iterator<Item = f64> {
    let leads = guidance.leads.iter().map(|lead| {
        lead.parts.iter().flatten().map(|need| need.margin).fold(f64::NEG_INFINITY, f64::max)
    });
    leads.chain(guidance.hints.iter().copied())
}

fn draw(random: &mut Random) -> Redraw {
    Redraw { number: random.bits() >> 16, when: random.bits() as u32 }
}

fn new_seed(random: &mut Random) -> u64 {
    1 + random.below(1_000_000) as u64
}

/// Sometimes in a rush, and sometimes with a few sorts of item many times over.
fn fresh(whole: &Case, random: &mut Random) -> Case {
    let (rush, first) = ([0, 0, 2, 5][random.below(4)], draw(random));
    let sorts = [usize::MAX, usize::MAX, 4, 2][random.below(4)];
    let item = |_| {
        let when = first.when.wrapping_add(draw(random).when >> rush);
        Some(Redraw { number: first.number.wrapping_add(random.below(sorts) as u64), when })
    };
    let redrawn = whole.kept.iter().map(item).collect();
    Case { redrawn, seed: new_seed(random), ..whole.clone() }
}

fn varied(parent: &Case, random: &mut Random) -> Case {
    let (mut case, count) = (parent.clone(), parent.kept.len());
    case.redrawn.resize(count, None);
    for _ in 0..=random.below(count.div_ceil(4)) {
        let (item, new) = (random.below(count), draw(random));
        let (own, other) = (case.redrawn[item], case.redrawn[random.below(count)]);
        let near = |to: Redraw| {
            to.when.saturating_add_signed(new.when.cast_signed() >> (4 + new.number % 8))
        };
        case.redrawn[item] = Some(match (random.below(4), own, other) {
            (0, Some(own), _) => Redraw { when: near(own), ..own },
            (1, _, Some(other)) => Redraw { when: near(other), ..other },
            (2, _, Some(other)) => Redraw { when: near(other), ..new },
            _ => new,
        });
    }
    if random.below(4) == 0 {
        case.seed = new_seed(random);
    }
    case
}
