//! `falsify`.
