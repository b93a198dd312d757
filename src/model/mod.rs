//! Plain types that every other module shares. Nothing here touches the disk.

mod act;
mod name;
mod paths;
mod worktree;

pub use act::{Act, Discard, Integration, Op, Place, RefChange, StashEntry, StashOp, Target};
pub use name::{Name, shell_word, shown};
pub use paths::Paths;
pub use worktree::Worktree;
