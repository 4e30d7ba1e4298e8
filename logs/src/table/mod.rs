//! Logs with one row per instant: delimited text, JSON Lines and Parquet.

mod clock;
mod dates;
mod delimited;
mod json_lines;
mod layout;
mod parquet;
mod split;
mod time_names;

pub use clock::time_column;
pub(crate) use delimited::open as open_delimited;
pub(crate) use json_lines::open as open_json_lines;

pub(crate) use self::parquet::open as open_parquet;
