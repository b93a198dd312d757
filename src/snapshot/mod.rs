//! Snapshots: capturing a worktree, keeping that in a private store, comparing two, and putting one back.

mod apply;
mod capture;
mod checkout;
mod credit;
mod history;
mod item;
mod loss;
mod manifest;
mod plan;
mod retention;
mod store;
mod view;

pub use apply::{Restoration, relink};
pub use capture::{Capture, Request, capture};
pub use credit::credit;
pub use history::keep_history;
pub use item::Item;
pub use loss::{Fate, Loss, losses};
pub use manifest::{Damage, File, Reason, Skip, Snapshot};
pub use plan::{Only, Plan, Selection, Step};
pub use retention::Sweep;
pub use store::Store;
pub use view::{Value, View};
