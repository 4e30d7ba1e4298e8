use std::{fmt, sync::LazyLock};

use regex_lite::Regex;

pub(crate) const NO_BREAK_SPACE: &str = "\u{a0}";

/// The syntax in which a specification is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `input double speed`. Every stream has a value at every row, and may look ahead.
    Classic,
    /// `input speed: Float64`. Streams follow events or clocks, and may have instances.
    RtLola,
}

impl Dialect {
    /// The dialect that most declarations are in, so that one mistake gets the right advice.
    pub(crate) fn of(text: &str) -> Self {
        let words = words(text).map(|(_, word)| word).filter(|word| *word != NO_BREAK_SPACE);
        let words: Vec<&str> = words.chain(["", ""]).collect();
        let vote = |declaration: &[&str]| match declaration {
            ["input" | "output", _, ":" | "(" | "@" | "spawn" | "eval" | "close" | "mirrors"] => 1,
            ["import" | "constant", ..] | ["trigger", "@" | "eval" | "spawn", _] => 1,
            ["input" | "output" | "const", ..] => -1,
            _ => 0,
        };
        if words.windows(3).map(vote).sum::<i64>() > 0 { Self::RtLola } else { Self::Classic }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Classic => "classic Lola",
            Self::RtLola => "RTLola",
        })
    }
}

/// The words, texts and signs of either dialect, without comments, and where each starts.
pub(crate) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"//.*|#(?: .*)|/\*(?s:.*?)(?:\*/|$)|"(?:\\"|[^"])*"?|[\w\u{a1}-\u{10ffff}]+|\S"#,
        )
        .expect("the pattern is valid")
    });
    WORD.find_iter(text)
        .map(|word| (word.start(), word.as_str().trim_start_matches('\u{feff}')))
        .filter(|(_, word)| !["//", "/*", "# "].iter().any(|comment| word.starts_with(comment)))
}
