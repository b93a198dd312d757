//! Taking snapshots, finding damage in them, and reporting it.

mod blame;
mod findings;
mod harm;
mod inspect;
mod report;
mod undo;
mod worker;
