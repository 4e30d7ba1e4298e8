//! What went wrong between the clients and the monitors.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simwatch_monitors::Report;

/// How many of each kind are told as they happen.
const TOLD: u64 = 10;
const LONGEST_EXAMPLE: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Trouble {
    Dropped,
    Refused,
    Unanswered,
    Late,
    Early,
    Unwatched,
    Vanished,
    Gap,
    TurnedAway,
    Undeclared,
    Disconnected,
    Slow,
    Silent,
    Web,
    ActionFailed,
    ActionUndelivered,
}

impl Trouble {
    /// Its name among the report's metrics, its description, and whether it could hide a warning.
    fn describe(self) -> (&'static str, &'static str, bool) {
        match self {
            Self::Dropped => ("dropped", "events that a client had to drop", true),
            Self::Refused => ("refused", "lines that were refused", true),
            Self::Unanswered => ("unanswered", "questions with no answer", true),
            Self::Late => ("late", "events too late to be checked at their own time", true),
            Self::Early => ("early", "events stamped in the future", true),
            Self::Unwatched => ("unwatched", "things that a client could not watch", true),
            Self::Vanished => ("vanished", "clients that went without saying goodbye", true),
            Self::Gap => ("gaps", "streams with a part missing", true),
            Self::TurnedAway => ("turned_away", "connections that were turned away", true),
            Self::Undeclared => ("undeclared", "events that the script does not declare", false),
            Self::Disconnected => ("disconnections", "connections that broke", false),
            Self::Slow => ("slow", "clients too slow to be waited for", false),
            Self::Silent => ("silent", "connections that said nothing", false),
            Self::Web => ("web_requests", "web requests, which were ignored", false),
            Self::ActionFailed => ("failed_actions", "actions that failed", false),
            Self::ActionUndelivered => ("undelivered_actions", "actions not carried out", false),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Troubles {
    /// How many there have been of each kind, and the first.
    tallies: BTreeMap<Trouble, (u64, String)>,
    #[serde(skip)]
    told: BTreeMap<Trouble, u64>,
    #[serde(skip)]
    pub(crate) news: Vec<String>,
}

impl Troubles {
    pub(crate) fn add(&mut self, kind: Trouble, count: u64, example: impl FnOnce() -> String) {
        let (tally, told) =
            (self.tallies.entry(kind).or_default(), self.told.entry(kind).or_default());
        if *told < TOLD {
            // It may quote a client, and goes to a terminal.
            let shown = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
            let example: String = example().chars().take(LONGEST_EXAMPLE).map(shown).collect();
            if tally.0 == 0 {
                tally.1.clone_from(&example);
            }
            *told += 1;
            let last = if *told == TOLD { " (more like this are only counted)" } else { "" };
            self.news.push(example + last);
        }
        tally.0 = tally.0.saturating_add(count);
    }

    /// Gives each kind a figure and a note, and keeps what may have missed a warning from passing.
    pub(crate) fn add_to(&self, report: &mut Report) {
        let mut doubts = Vec::new();
        for (kind, (count, example)) in &self.tallies {
            let (metric, description, could_hide_a_warning) = kind.describe();
            report.metrics.add(metric, *count);
            report.notes.push(format!("{description}: {count}; first, {example}"));
            doubts.extend(could_hide_a_warning.then(|| format!("{description}: {count}")));
        }
        for monitor in report.monitors.iter_mut().filter(|_| !doubts.is_empty()) {
            monitor.inconclusive.get_or_insert_with(|| doubts.join("; "));
        }
    }
}
