//! The limits that keep reading quick, whatever the command. Past any of them, things are unknown.

/// How deeply commands, functions, substitutions and nested shells may nest. Only recursion gets this far:
/// the parser takes 100 levels, and most count twice here.
const MAX_DEPTH: usize = 220;
/// Commands that one outermost loop or function call may run, and all of them together.
const REPEATS_EACH: usize = 4_000;
const REPEATS_IN_ALL: usize = 20_000;
/// Bytes that may be parsed, expanded or copied.
const BYTES: usize = 64 << 20;
/// What a word costs that was not written out. It may become a path, which the world is then asked about.
const WORD_COST: usize = 1 << 10;
/// Directory entries that wildcards and searches may look at.
const ENTRIES: usize = 20_000;

pub struct Budget {
    depth: usize,
    /// How many loops and function calls are running.
    repeating: usize,
    repeats: usize,
    repeats_in_all: usize,
    bytes: usize,
    entries: usize,
}

fn take(left: &mut usize, amount: usize) -> bool {
    left.checked_sub(amount).map(|rest| *left = rest).is_some()
}

impl Budget {
    pub fn new() -> Self {
        Self { depth: 0, repeating: 0, repeats: 0, repeats_in_all: REPEATS_IN_ALL, bytes: BYTES, entries: ENTRIES }
    }

    /// Start a command. One that does not repeat is free, since the length of the text bounds those.
    pub fn enter(&mut self) -> bool {
        let allowed = self.depth < MAX_DEPTH
            && (self.repeating == 0 || (take(&mut self.repeats, 1) && take(&mut self.repeats_in_all, 1)));
        self.depth += usize::from(allowed);
        allowed
    }

    /// Whether a script at this depth is likely to be running itself.
    pub fn is_deep(&self) -> bool {
        self.depth > 12
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn begin_repeating(&mut self) {
        if self.repeating == 0 {
            self.repeats = REPEATS_EACH;
        }
        self.repeating += 1;
    }

    pub fn end_repeating(&mut self) {
        self.repeating -= 1;
    }

    pub fn can_repeat(&self) -> bool {
        self.repeats > 0 && self.repeats_in_all > 0
    }

    pub fn bytes(&mut self, count: usize) -> bool {
        take(&mut self.bytes, count)
    }

    /// Pay for the words that one written word became. The first is free unless it repeats.
    pub fn words(&mut self, count: usize) -> bool {
        self.bytes(count.saturating_sub(usize::from(self.repeating == 0)) * WORD_COST)
    }

    pub fn entries(&mut self, count: usize) -> bool {
        let allowed = take(&mut self.entries, count);
        self.entries = if allowed { self.entries } else { 0 };
        allowed
    }
}
