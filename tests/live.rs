//! `serve` and its clients.
