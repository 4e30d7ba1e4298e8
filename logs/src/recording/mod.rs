//! Recordings of simulations: standard MCAP files with a JSON message for each send.

mod codec;
mod replay;
mod write;

use std::collections::BTreeMap;

pub use self::{
    replay::Recording,
    write::{Recorder, RecordingHeader},
};

const VERSION: &str = "1";
/// The metadata records at the start and, if the run was not killed, at the end.
const HEADER: &str = "simwatch";
const TRAILER: &str = "simwatch.end";
/// The key of a channel's metadata that holds its packed key.
const INSTANCE: &str = "simwatch.instance";
const INITIAL: &str = "simwatch.initial";

fn metadata<const N: usize>(entries: [(&str, String); N]) -> BTreeMap<String, String> {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

pub(crate) fn is_own(metadata_name: &str) -> bool {
    [HEADER, TRAILER].contains(&metadata_name)
}
