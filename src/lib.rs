//! A Git guard for repositories shared by several coding agents.
//!
//! The library exists for the binary, its tests, benchmarks and fuzzers. It is not a stable interface.

pub mod cli;
pub mod clients;
pub mod command;
pub mod guard;
pub mod model;
pub mod os;
pub mod policy;
pub mod rehearsal;
pub mod repo;
pub mod snapshot;
pub mod store;
