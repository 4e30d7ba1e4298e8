use std::fmt;

use crate::form::Form;

/// What it takes to monitor a specification.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// Memory does not grow with the log, and every result comes after a fixed delay.
    Efficient {
        /// How many rows later the slowest stream is known.
        delay: u64,
        /// How many values and partial aggregates are kept, with one instance of each stream.
        values: u64,
        /// Whether some stream has an instance per key, each with its share of the values.
        per_instance: bool,
        /// Whether some real-time window also keeps each sample that it covers.
        keeps_samples: bool,
    },
    /// A stream waits for its own future, so it and its readers are known when the log ends.
    Offline {
        /// The reads that lead there, as in `later reads later[1]`.
        cycle: String,
    },
}

impl Bounds {
    pub(crate) fn of(form: &Form) -> Self {
        if let Some(cycle) = form.future_cycle.clone() {
            return Self::Offline { cycle };
        }
        let histories =
            form.streams.iter().map(|stream| (stream.keep.max(1) * stream.fields.len()) as u64);
        let windows = || form.streams.iter().flat_map(|stream| &stream.windows);
        Self::Efficient {
            delay: form.on_row.delays.last().copied().unwrap_or(0),
            values: histories
                .chain(windows().filter_map(|window| window.extent.capacity()))
                .fold(0, u64::saturating_add),
            per_instance: form.streams.iter().any(|stream| !stream.parameters.is_empty()),
            keeps_samples: windows().any(|window| window.extent.capacity().is_none()),
        }
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: &u64| if *count == 1 { "" } else { "s" };
        match self {
            Self::Efficient { delay, values, per_instance, keeps_samples } => write!(
                f,
                "efficiently monitorable: delay {delay} row{}, memory {values} value{}{}{}",
                plural(delay),
                plural(values),
                if *per_instance { " for each key" } else { "" },
                if *keeps_samples { " and the samples in its windows" } else { "" },
            ),
            Self::Offline { cycle } => write!(
                f,
                "not efficiently monitorable: {cycle}, so delay and memory grow with the log"
            ),
        }
    }
}
