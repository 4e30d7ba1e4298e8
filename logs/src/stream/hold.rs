use simwatch_payloads::signals::{Column, Presence};

use super::Cells;

/// A periodic signal is stale after this many periods of silence.
const STALE_PERIODS: i64 = 10;
/// The period is judged from this many gaps at the most and at the least.
const GAPS_KEPT: usize = 8;
const GAPS_NEEDED: usize = 3;

/// How long a value stands with no new sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    Forever,
    /// Ten periods if the signal is periodic, and otherwise forever.
    ByPeriod,
    Ticks(i64),
}

/// Carries one signal's last value over the rows that do not sample it.
pub(super) struct Hold {
    patience: Patience,
    /// The value that stood at the end of the last batch, as a column of one row or none.
    carried: Cells,
    sampled_at: Option<i64>,
    gaps: [i64; GAPS_KEPT],
    gaps_seen: usize,
}

impl Hold {
    pub(super) fn new(cells: &Cells, patience: Patience) -> Self {
        let carried = cells.emptied();
        Self { patience, carried, sampled_at: None, gaps: [0; GAPS_KEPT], gaps_seen: 0 }
    }

    /// Finishes a column that has its own rows to itself.
    pub(super) fn fill(&mut self, cells: Cells, times: &[i64]) -> Column<'static> {
        if !cells.is_dense() {
            return self.spread(Some(&cells), 0..times.len(), 0, times);
        }
        self.carried = cells.gather(times.len() - 1..times.len());
        cells.into_column()
    }

    /// Spreads `cells`, from row `first` on, over the rows `targets` of a batch.
    /// `now` has the time at which each row of the batch judges staleness.
    pub(super) fn spread(
        &mut self,
        cells: Option<&Cells>,
        targets: impl Iterator<Item = usize>,
        first: usize,
        now: &[i64],
    ) -> Column<'static> {
        let mut column = self.carried.emptied();
        let carried = std::mem::replace(&mut self.carried, column.emptied());
        let mut standing = (carried.len() > 0).then(|| carried.value(0));
        let mut own_rows = targets.zip(first..).peekable();
        for (row, time) in now.iter().enumerate() {
            if let (Some((_, own)), Some(cells)) = (own_rows.next_if(|at| at.0 == row), cells) {
                match cells.presence(own) {
                    Presence::Sample => {
                        self.record_sample(*time);
                        column.push(*standing.insert(cells.value(own)));
                        continue;
                    }
                    Presence::Missing => standing = None,
                    Presence::Held => {}
                }
            }
            standing = standing.filter(|_| !self.is_stale(*time));
            match standing {
                Some(value) => {
                    column.push(value);
                    column.mark_last(Presence::Held);
                }
                None => column.push_hole(Presence::Missing),
            }
        }
        standing.map(|value| self.carried.push(value));
        column.into_column()
    }

    fn record_sample(&mut self, time: i64) {
        if let Some(before) = self.sampled_at.replace(time).filter(|before| *before < time) {
            self.gaps[self.gaps_seen % GAPS_KEPT] = time.saturating_sub(before);
            self.gaps_seen += 1;
        }
    }

    #[inline]
    fn is_stale(&self, time: i64) -> bool {
        let silence = time.saturating_sub(self.sampled_at.unwrap_or(time));
        match self.patience {
            Patience::Forever => false,
            Patience::Ticks(limit) => silence > limit,
            Patience::ByPeriod => {
                let longest_period = (silence - 1) / STALE_PERIODS;
                let gaps = &self.gaps[..self.gaps_seen.min(GAPS_KEPT)];
                // The first test spares most rows the sort.
                gaps.iter().any(|gap| *gap <= longest_period)
                    && period(gaps).is_some_and(|period| period <= longest_period)
            }
        }
    }
}

/// The median gap, if three gaps in four are within half of it. Events are not that regular.
fn period(gaps: &[i64]) -> Option<i64> {
    let mut sorted = [0; GAPS_KEPT];
    let sorted = &mut sorted[..gaps.len()];
    sorted.copy_from_slice(gaps);
    sorted.sort_unstable();
    let median = *sorted.get(gaps.len() / 2)?;
    let regular = gaps.iter().filter(|gap| (**gap - median).abs() <= median / 2).count();
    (gaps.len() >= GAPS_NEEDED && regular * 4 >= gaps.len() * 3).then_some(median)
}
