//! Watches running programs, which send their events and signals over a socket.
//!
//! A thread for each connection parses its lines and asks its own client's questions. All else is
//! behind one lock, under which nothing waits for a client.

mod address;
mod checkers;
mod client_files;
mod connection;
mod field;
mod hub;
mod lines;
mod merge;
mod message;
mod outbox;
mod parcel;
mod reader;
mod roster;
mod server;
mod signals;
mod state;
mod troubles;

pub use address::Address;
pub use client_files::{CLIENTS, ClientFile};
pub use server::{Clock, Notice, Server, Settings};
