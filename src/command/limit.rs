use std::fmt;

/// The longest command that is read.
pub const MAX_BYTES: usize = 16 << 20;

/// A limit on the text of a command. Past one, the command is not read at all. `docs/guarantees.md` has the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Length,
    Nesting,
    /// The amount of shell code, as opposed to data.
    Code,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length => write!(f, "the command is longer than the limit of {} MiB", MAX_BYTES >> 20),
            Self::Nesting => write!(f, "the command is nested too deeply. Flatten it, or run it from a script file"),
            Self::Code => write!(f, "the command has too much shell code. Split it, or run it from a script file"),
        }
    }
}

impl std::error::Error for Limit {}
