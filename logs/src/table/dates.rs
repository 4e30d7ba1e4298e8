//! Dates and times of day. With no zone they are read as UTC, so that no hour is ever skipped.

use jiff::{Timestamp, civil, fmt::strtime::BrokenDownTime, tz::Offset};
use simwatch_diagnostics::Diagnostic;

use crate::{Result, note::quoted};

const DATE_PATTERNS: [&str; 18] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d.%m.%y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d %B %Y",
    "%b %d %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%a %b %d %Y",
];
const TIME_PATTERNS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

/// How a column spells its instants.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum DateFormat {
    /// A date in this pattern, then perhaps a time of day and a zone.
    Date(&'static str),
    /// Hours, minutes and seconds alone.
    TimeOfDay,
    /// The user's pattern, for the whole text.
    Given(String),
}

impl DateFormat {
    /// The format that most of `texts` have, if there is one. Two that disagree are an error.
    pub(super) fn detect(texts: &[&str]) -> Result<Option<Self>> {
        let fits_early = |format: &Self| texts.iter().take(3).any(|t| format.nanos(t).is_some());
        let candidates = DATE_PATTERNS.map(Self::Date).into_iter().chain([Self::TimeOfDay]);
        let fits = |format: Self| (texts.iter().filter_map(|t| format.nanos(t)).count(), format);
        let mut scored: Vec<_> = candidates.filter(fits_early).map(fits).collect();
        let most = scored.iter().map(|score| score.0).max().unwrap_or(0);
        scored.retain(|score| score.0 == most && most * 2 >= texts.len());
        if let [(_, first @ Self::Date(one)), (_, second @ Self::Date(other))] = &scored[..] {
            // Even where both give the same day, as for 01/01, later rows may differ.
            let text = texts.iter().find(|text| first.nanos(text) != second.nanos(text));
            if one.replace('B', "b") != other.replace('B', "b") {
                let text = quoted(text.unwrap_or(&texts[0]));
                return Err(Diagnostic::new(format!(
                    "the date {text} is ambiguous: the day or the month may come first"
                ))
                .hint(format!(
                    "say which, with `--date-format {one}` or `--date-format {other}`"
                )));
            }
        }
        Ok(scored.into_iter().next().map(|score| score.1))
    }

    /// A pattern for the date alone leaves the time of day to be recognised as usual.
    pub(super) fn given(pattern: &str) -> Self {
        let known = DATE_PATTERNS.into_iter().find(|known| *known == pattern);
        known.map_or_else(|| Self::Given(pattern.to_owned()), Self::Date)
    }

    /// Nanoseconds since 1970, or since midnight for a text with no date.
    pub(super) fn nanos(&self, text: &str) -> Option<i64> {
        let (date, (time, offset)) = match self {
            Self::Date(pattern) => {
                let (date, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
                let time = match text.get(length..)? {
                    "" => (civil::Time::midnight(), Offset::UTC),
                    rest => time_of_day(rest.strip_prefix(['T', ' ', '_', ','])?.trim_start())?,
                };
                (Some(date.to_date().ok()?), time)
            }
            // With one colon, it could as well be minutes and seconds.
            Self::TimeOfDay if text.matches(':').count() < 2 => return None,
            Self::TimeOfDay => (None, time_of_day(text)?),
            Self::Given(pattern) => {
                let parts = BrokenDownTime::parse(pattern, text).ok()?;
                let date = if parts.day().is_some() { Some(parts.to_date().ok()?) } else { None };
                let [hour, minute, second] =
                    [parts.hour(), parts.minute(), parts.second()].map(Option::unwrap_or_default);
                let nanos = parts.subsec_nanosecond().unwrap_or(0);
                let time = civil::Time::new(hour, minute, second, nanos).ok()?;
                (date, (parts.to_time().unwrap_or(time), parts.offset().unwrap_or(Offset::UTC)))
            }
        };
        let date = date.unwrap_or(civil::date(1970, 1, 1));
        let instant: Timestamp = offset.to_timestamp(date.to_datetime(time)).ok()?;
        instant.as_nanosecond().try_into().ok()
    }
}

fn time_of_day(text: &str) -> Option<(civil::Time, Offset)> {
    if text.contains(',') {
        return time_of_day(&text.replace(',', "."));
    }
    TIME_PATTERNS.iter().find_map(|pattern| {
        let (time, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
        let offset = match text.get(length..)?.trim_start() {
            "" | "Z" | "UTC" | "GMT" => Offset::UTC,
            zone => ["%:z", "%z", "%:::z"]
                .iter()
                .find_map(|pattern| BrokenDownTime::parse(pattern, zone).ok()?.offset())?,
        };
        Some((time.to_time().ok()?, offset))
    })
}
