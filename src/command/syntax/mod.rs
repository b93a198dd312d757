//! The small tree that the reader walks.

mod lower;
mod shield;
mod word;

use std::rc::Rc;

pub use lower::parse;
pub use word::is_identifier;

use super::Limit;

pub enum Node {
    /// `export` and its like keep their `name=value` operands in `declared`.
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
        declared: Vec<Assignment>,
        redirects: Vec<Redirect>,
    },
    List(Vec<Node>),
    /// A command, then each one that runs if the last succeeded (`&&`, true) or failed (`||`).
    AndOr(Box<Node>, Vec<(bool, Node)>),
    Pipeline(Vec<Node>),
    Not(Box<Node>),
    Subshell(Box<Node>),
    Background(Box<Node>),
    Redirected(Box<Node>, Vec<Redirect>),
    If {
        arms: Vec<(Node, Node)>,
        otherwise: Box<Node>,
    },
    For {
        name: String,
        words: Vec<Word>,
        body: Box<Node>,
    },
    /// `step` is the last clause of an arithmetic `for`.
    While {
        condition: Box<Node>,
        body: Box<Node>,
        step: Option<Word>,
    },
    Case {
        subject: Word,
        arms: Vec<Arm>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
    /// One test of `[[ … ]]`.
    Test {
        operator: &'static str,
        operands: Vec<Word>,
    },
    Arithmetic(Word),
    /// Text that did not parse.
    Unknown,
    Past(Limit),
}

pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: Node,
    /// It ends in `;&`, so the next body runs too.
    pub falls_through: bool,
    /// It ends in `;;&`, so later patterns are tried too.
    pub keeps_matching: bool,
}

pub struct Assignment {
    pub name: String,
    pub append: bool,
    pub value: Value,
}

pub enum Value {
    Scalar(Word),
    Array(Vec<Word>),
    /// Elements set by key. The words are expanded for their effects only.
    Keyed(Vec<Word>),
}

pub enum Redirect {
    Write {
        stdout: bool,
        target: Word,
        replaces: bool,
    },
    /// `>&word`, which names a descriptor or a file.
    Duplicate {
        stdout: bool,
        target: Word,
    },
    Read {
        stdin: bool,
        source: Word,
    },
    /// A here-document or here-string.
    Feed(Word),
}

pub type Word = Vec<Part>;

#[derive(Clone, Debug)]
pub enum Part {
    /// Unquoted text, in which braces and wildcards are active.
    Bare(String),
    Quoted(String),
    Expansion {
        quoted: bool,
        kind: Rc<Expansion>,
    },
}

#[derive(Debug)]
pub enum Expansion {
    Parameter {
        name: String,
        index: Option<Word>,
        operator: Operator,
    },
    /// `$(…)`. Its text is parsed when it runs, since shuck hides syntax errors in there.
    Command(String),
    /// `<(…)` or `>(…)`.
    Process(String),
    Arithmetic(Word),
    Unknown,
    TooDeep,
}

#[derive(Debug)]
pub enum Operator {
    Value,
    Length,
    Indirect,
    /// `-`, `=`, `+` or `?`. With `colon`, an empty value counts as unset.
    Default {
        sign: char,
        colon: bool,
        word: Word,
    },
    Trim {
        suffix: bool,
        longest: bool,
        pattern: Word,
    },
    Replace {
        all: bool,
        pattern: Word,
        with: Word,
    },
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    /// zsh's `:h` and `:t`.
    Head,
    Tail,
    /// zsh's `${=name}`.
    Split,
    /// The word is expanded for its effects only.
    Unknown(Word),
}

impl Part {
    fn expansion(quoted: bool, kind: Expansion) -> Self {
        Self::Expansion { quoted, kind: Rc::new(kind) }
    }

    fn parameter(quoted: bool, name: &str) -> Self {
        Self::expansion(quoted, Expansion::Parameter { name: name.into(), index: None, operator: Operator::Value })
    }
}
