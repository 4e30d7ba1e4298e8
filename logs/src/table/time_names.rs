//! What a column's name says about time.

use simwatch_payloads::Time;

/// How surely a name means the time of a row, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likelihood {
    /// `time`, `Timestamp [ms]`.
    Named,
    /// `t`, `ts_us`.
    Abbreviated,
    /// The name says nothing, but the values are dates.
    Dated,
    /// `sim_time`, `cycSecs`: only if the values rise, since `response_time` looks the same.
    Mentioned,
    /// A `t` whose values do not rise, which may be a temperature.
    Doubtful,
}

pub(super) fn likelihood(name: &str) -> Option<Likelihood> {
    const NAMES: [&str; 9] = [
        "time",
        "timestamp",
        "datetime",
        "elapsed",
        "elapsedtime",
        "epoch",
        "stamp",
        "zeit",
        "temps",
    ];
    let mut words = words(name);
    let is_rate = name.contains('/') || words.iter().any(|word| word == "per");
    let unit = words.pop_if(|word| unit_of_word(word).is_some());
    let stem = words.concat();
    // A short unit alone says too little: `v_ms` is metres per second.
    let counts_time = !is_rate && unit.is_some_and(|unit| unit.len() > 2 && unit != "min");
    if NAMES.contains(&stem.as_str()) {
        Some(Likelihood::Named)
    } else if stem == "t" || stem == "ts" {
        Some(Likelihood::Abbreviated)
    } else {
        let is_mentioned = counts_time || words.iter().any(|word| NAMES.contains(&word.as_str()));
        is_mentioned.then_some(Likelihood::Mentioned)
    }
}

/// The unit that a name ends in, as in `time_ms` or `Time (s)`.
pub(super) fn unit(name: &str) -> Option<Time> {
    unit_of_word(words(name).last()?)
}

fn unit_of_word(word: &str) -> Option<Time> {
    Some(match word {
        "s" => Time::secs(1),
        "ms" => Time::millis(1),
        "us" | "µs" | "μs" => Time::micros(1),
        "ns" => Time::nanos(1),
        _ => match word.strip_suffix('s').unwrap_or(word) {
            "h" | "hr" | "hour" => Time::secs(3600),
            "min" | "minute" => Time::secs(60),
            "sec" | "second" => Time::secs(1),
            "msec" | "milli" | "millisec" | "millisecond" => Time::millis(1),
            "usec" | "micro" | "microsec" | "microsecond" => Time::micros(1),
            "nsec" | "nano" | "nanosec" | "nanosecond" => Time::nanos(1),
            _ => return None,
        },
    })
}

/// The words of a name in any style, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in " ".chars().chain(name.chars()).zip(name.chars()) {
        // A capital starts a word, except in a unit such as `mS`.
        if before.is_lowercase() && letter.is_uppercase() {
            let word = spaced.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
            if !matches!((word, letter), ("m" | "u" | "n" | "µ", 'S')) {
                spaced.push(' ');
            }
        }
        spaced.extend(letter.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
