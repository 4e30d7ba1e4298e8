//! The readers, through their public interface.

mod can;
mod damage;
mod export;
mod ground_truth;
mod merge;
mod official_writers;
mod support;
mod tables;
mod ulog;
mod user_reports;
