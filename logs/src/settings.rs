//! The options of reading, as a person writes them on a command line or in a map.

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::Time;

use crate::ReadOptions;

impl ReadOptions {
    /// The names that [`Self::set`] takes.
    pub const SETTINGS: [&str; 10] = [
        "dbc",
        "time",
        "time-unit",
        "date-format",
        "delimiter",
        "decimal",
        "channel",
        "source-address",
        "offset",
        "sort",
    ];

    /// Sets an option from text. A further `dbc` is added to the others.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Diagnostic> {
        match name {
            "dbc" => self.dbc.push(value.into()),
            "time" => self.time = Some(value.into()),
            "time-unit" => self.time_unit = Some(parse_unit(value)?),
            "date-format" => self.date_format = Some(value.into()),
            "delimiter" => self.delimiter = Some(parse_delimiter(value)?),
            "decimal" => self.decimal_comma = Some(parse_decimal(value)?),
            "channel" => self.can_channel = Some(value.into()),
            "source-address" => self.source_address = Some(parse_address(value)?),
            "offset" => self.offset = Some(value.parse()?),
            "sort" => {
                self.sort = value.parse().map_err(|_| {
                    Diagnostic::new(format!("`{value}` is no truth value"))
                        .hint("write `true` or `false`")
                })?
            }
            _ => {
                return Err(Diagnostic::new(format!("there is no option `{name}`"))
                    .hint(suggest(name, Self::SETTINGS)));
            }
        }
        Ok(())
    }
}

fn parse_unit(text: &str) -> Result<Time, Diagnostic> {
    let count = if text.starts_with(char::is_alphabetic) { "1" } else { "" };
    format!("{count}{text}").parse().map_err(|_| {
        Diagnostic::new(format!("`{text}` is not a time unit"))
            .hint("write h, min, s, ms, us or ns, or a length such as `10ms`")
    })
}

fn parse_delimiter(text: &str) -> Result<u8, Diagnostic> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err(Diagnostic::new(format!("`{text}` cannot be a delimiter"))
            .hint("write one ASCII character, `tab` or `space`")),
    }
}

fn parse_decimal(text: &str) -> Result<bool, Diagnostic> {
    match text {
        "," | "." => Ok(text == ","),
        _ => {
            Err(Diagnostic::new(format!("`{text}` is not a decimal mark")).hint("write `.` or `,`"))
        }
    }
}

fn parse_address(text: &str) -> Result<u8, Diagnostic> {
    let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |hex| (hex, 16));
    u8::from_str_radix(digits, radix).map_err(|_| {
        Diagnostic::new(format!("`{text}` is not a source address"))
            .hint("write 0 to 255, or 0x00 to 0xFF")
    })
}
