//! simwatch as its users meet it: through the library and the command.

mod bad_input;
mod brake;
mod choosing;
mod determinism;
mod docs;
mod explore;
mod falsify;
mod foreign;
mod live;
mod lola;
mod passengers;
mod plots;
mod real_files;
mod recordings;
mod rules;
mod run;
mod scripts;
mod shrink;
mod signals;
mod specifications;
mod subjects;
mod suites;
mod support;
mod trials;
mod vehicle;
