//! From the rows that readers decode to batches in time order.

mod batches;
mod cells;
mod feed;
mod hold;
mod rows;
mod spelling;

pub use batches::Batches;
pub(crate) use cells::Cells;
pub(crate) use feed::{Feed, Sink, all_notes};
pub(crate) use rows::{Chunk, Rows, UNPLACED};

/// Which signal of which stream of which source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) feed: usize,
    pub(crate) stream: usize,
    pub(crate) field: usize,
}
