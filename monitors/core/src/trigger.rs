use serde::{Deserialize, Serialize};
use simwatch_payloads::Time;

/// What came of one trigger of a stream specification.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TriggerReport {
    /// Its column in the extended log: `trigger_0`, `trigger_1` and so on.
    pub name: String,
    /// Its text as written, or else its condition.
    pub text: String,
    /// The inputs that it depends on, however indirectly.
    pub signals: Vec<String>,
    /// How often its condition was decided.
    pub checks: u64,
    /// How often it held.
    pub firings: u64,
    /// The first [`KEPT`](Self::KEPT) regions, or all if all findings are kept.
    pub regions: Vec<Region>,
    /// Every region, kept or not.
    pub region_count: u64,
}

impl TriggerReport {
    /// How many regions are stored by default.
    pub const KEPT: usize = 10_000;
}

/// Firings of a trigger, with no check between them at which it was quiet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// The time of the first.
    pub start: Time,
    /// The time of the last.
    pub end: Time,
    /// How many there are.
    pub firings: u64,
}
