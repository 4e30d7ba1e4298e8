//! What passengers feel.

use std::collections::VecDeque;

use serde::Deserialize;
use simwatch_monitors::{Handlers, Monitor, Requirement, Summary};
use simwatch_payloads::{Time, vehicle::*};

use crate::obligation::{mode_in_control, must_recover};

const SECOND: Time = Time::secs(1);

/// The acceleration changes little over any second in which the cruise control drives, outside
/// emergencies.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Jerk {
    /// In m/s³. The default is 2.5.
    pub limit: f64,
    /// The accelerations since the one that stood a second ago.
    #[serde(skip)]
    recent: VecDeque<(Time, f64)>,
    #[serde(skip)]
    largest: Option<f64>,
}

impl Default for Jerk {
    fn default() -> Self {
        Self { limit: 2.5, recent: VecDeque::new(), largest: None }
    }
}

impl Monitor for Jerk {
    fn requirement(&self) -> Requirement {
        Requirement::new("jerk", "Cruise control changes the acceleration gently")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        must_recover(
            on,
            Time::ZERO,
            |me, cx| {
                if !matches!(mode_in_control(cx), Some(CruiseMode::Speed | CruiseMode::Follow)) {
                    me.recent.clear();
                    return None;
                }
                let (Motion { acceleration, .. }, second_ago) = (cx.latest(()), cx.now() - SECOND);
                me.recent.push_back((cx.now(), acceleration));
                while me.recent.get(1).is_some_and(|next| next.0 <= second_ago) {
                    me.recent.pop_front();
                }
                let jerk =
                    (acceleration - me.recent.front().filter(|then| then.0 <= second_ago)?.1).abs();
                me.largest = Some(me.largest.unwrap_or(0.0).max(jerk));
                Some(jerk <= me.limit)
            },
            |me, cx| {
                let (from, to) = (me.recent[0].1, cx.latest::<Motion>(()).acceleration);
                format!("the acceleration went from {from:.1} to {to:.1} m/s² in a second")
            },
        );
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("largest", self.largest);
    }
}

/// The gearbox does not go back and forth between two gears.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GearHunting {
    /// How many shifts in a row between the same two gears are allowed. The default is 3.
    pub shifts: usize,
    /// Within how long. The default is 10 s.
    pub window: Time,
    #[serde(skip)]
    gear: Option<u8>,
    /// The two gears of the last shift, and when the latest shifts between them were.
    #[serde(skip)]
    spell: ([u8; 2], VecDeque<Time>),
}

impl Default for GearHunting {
    fn default() -> Self {
        Self { shifts: 3, window: Time::secs(10), gear: None, spell: Default::default() }
    }
}

impl Monitor for GearHunting {
    fn requirement(&self) -> Requirement {
        Requirement::new("gear-hunting", "The gearbox does not hunt between two gears")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.explain_with::<Motion>();
        on.change(|me, &Gear { number }, cx| {
            let Some(last) = me.gear.replace(number) else { return };
            let ((gears, times), [low, high]) =
                (&mut me.spell, [last.min(number), last.max(number)]);
            let is_same_pair = std::mem::replace(gears, [low, high]) == [low, high];
            times.retain(|time| is_same_pair && cx.now() - *time <= me.window);
            times.push_back(cx.now());
            let (count, span) = (times.len(), cx.now() - times[0]);
            cx.check(
                count <= me.shifts,
                format_args!("{count} shifts between gears {low} and {high} in {span:.1}"),
            );
            if count > me.shifts {
                times.clear();
            }
        });
    }
}
