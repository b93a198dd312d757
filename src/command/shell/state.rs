//! What one way through a command knows. Where two ways meet, what differs becomes unknown.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use crate::command::machine::Spot;
use crate::command::syntax::Node;
use crate::command::text::Text;
use crate::model::Target;

/// Each branch copies the variables that it changes, so their number is limited.
const MAX_VARIABLES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// One value for a scalar, none if it is unset.
    pub values: Rc<[Text]>,
    pub exported: bool,
}

/// The HEAD of a worktree in which an earlier step switched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    pub current: Target,
    /// `None` if it is the branch that the world reports as current.
    pub previous: Option<Target>,
}

/// What is left to read on standard input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub text: Rc<Text>,
    pub offset: usize,
}

impl Input {
    pub fn new(text: Text) -> Self {
        Self { text: Rc::new(text), offset: 0 }
    }

    pub fn rest(&self) -> &str {
        &self.text[self.offset..]
    }
}

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// The logical directory, as `$PWD` has it. `None` if it is computed.
    pub cwd: Option<Spot>,
    pub previous_dir: Option<Spot>,
    /// What `pushd` saved. `None` if that is computed.
    pub dir_stack: Option<Rc<Vec<Option<Spot>>>>,
    pub variables: Rc<BTreeMap<Rc<str>, Variable>>,
    /// The world's environment shows through, as it does unless `env -i` ran.
    pub inherits: bool,
    /// Code that could not be read may have set further variables.
    pub open_ended: bool,
    pub arguments: Rc<[Text]>,
    pub exit_on_error: bool,
    pub exit_trap: Option<Rc<str>>,
    pub input: Input,
    /// What has been printed, while a substitution or a pipe collects it.
    pub output: Option<Rc<Text>>,
    /// By top level.
    pub heads: Rc<BTreeMap<PathBuf, Head>>,
}

/// Functions are kept outside [`State`]: one that may have been defined is taken as defined.
pub type Functions = Rc<BTreeMap<String, Rc<Node>>>;

impl State {
    pub fn new(cwd: Spot) -> Self {
        Self {
            cwd: Some(cwd),
            previous_dir: None,
            dir_stack: Some(Rc::default()),
            variables: Rc::default(),
            inherits: true,
            open_ended: false,
            arguments: Rc::default(),
            exit_on_error: false,
            exit_trap: None,
            input: Input::new(Text::unknown()),
            output: None,
            heads: Rc::default(),
        }
    }

    /// Replace a variable, or with `None` forget that the command ever touched it.
    pub fn put(&mut self, name: &str, variable: Option<Variable>) {
        let variables = Rc::make_mut(&mut self.variables);
        match variable {
            Some(variable) if variables.len() < MAX_VARIABLES || variables.contains_key(name) => {
                variables.insert(name.into(), variable);
            }
            Some(_) => self.open_ended = true,
            None => drop(variables.remove(name)),
        }
    }

    pub fn set_all(&mut self, name: &str, values: impl Into<Rc<[Text]>>) {
        let exported = self.variables.get(name).is_some_and(|variable| variable.exported);
        self.put(name, Some(Variable { values: values.into(), exported }));
    }

    pub fn set(&mut self, name: &str, value: Text) {
        self.set_all(name, [value]);
    }

    pub fn export(&mut self, name: &str, value: Text) {
        self.put(name, Some(Variable { values: [value].into(), exported: true }));
    }

    pub fn merge(mut self, other: Self) -> Self {
        fn agree<T: PartialEq>(ours: &mut T, theirs: T, unknown: impl FnOnce() -> T) {
            if *ours != theirs {
                *ours = unknown();
            }
        }
        self.cwd = merge_dirs(self.cwd, other.cwd);
        self.previous_dir = merge_dirs(self.previous_dir, other.previous_dir);
        agree(&mut self.dir_stack, other.dir_stack, || None);
        agree(&mut self.arguments, other.arguments, || [Text::unknown()].into());
        agree(&mut self.input, other.input, || Input::new(Text::unknown()));
        agree(&mut self.output, other.output, || Some(Rc::new(Text::unknown())));
        self.open_ended |= other.open_ended;
        self.exit_on_error &= other.exit_on_error;
        self.exit_trap = self.exit_trap.or(other.exit_trap);
        merge_maps(&mut self.variables, &other.variables, |ours, theirs| Variable {
            values: [Text::unknown()].into(),
            exported: ours.into_iter().chain(theirs).any(|variable| variable.exported),
        });
        merge_maps(&mut self.heads, &other.heads, |ours, theirs| Head {
            current: match (ours, theirs) {
                (Some(ours), Some(theirs)) if ours.current == theirs.current => ours.current.clone(),
                _ => Target::Computed,
            },
            previous: Some(Target::Computed),
        });
        self
    }
}

fn merge_dirs(ours: Option<Spot>, theirs: Option<Spot>) -> Option<Spot> {
    let (ours, theirs) = (ours?, theirs?);
    (ours.path == theirs.path).then_some(Spot { derived: ours.derived && theirs.derived, ..ours })
}

fn merge_maps<K: Ord + Clone, V: Eq + Clone>(
    ours: &mut Rc<BTreeMap<K, V>>,
    theirs: &Rc<BTreeMap<K, V>>,
    differing: impl Fn(Option<&V>, Option<&V>) -> V,
) {
    if ours == theirs {
        return;
    }
    let merged = ours.keys().chain(theirs.keys()).map(|key| match (ours.get(key), theirs.get(key)) {
        (Some(ours), Some(theirs)) if ours == theirs => (key.clone(), ours.clone()),
        (ours, theirs) => (key.clone(), differing(ours, theirs)),
    });
    *ours = Rc::new(merged.collect());
}

/// Merge two ways, either of which may be impossible.
pub fn either(one: Option<State>, other: Option<State>) -> Option<State> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.merge(other)),
        (one, other) => one.or(other),
    }
}

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success,
    Failure,
    Either,
    /// It does not: `exit`, `break` and their like go on elsewhere.
    Never,
}

impl From<Option<bool>> for Status {
    fn from(success: Option<bool>) -> Self {
        match success {
            Some(true) => Self::Success,
            Some(false) => Self::Failure,
            None => Self::Either,
        }
    }
}

/// The state after a command, for each way that it can end.
#[derive(Default)]
pub struct Flow {
    pub success: Option<State>,
    pub failure: Option<State>,
}

impl Flow {
    pub fn new(status: Status, state: &State) -> Self {
        let when = |wanted| (status == wanted || status == Status::Either).then(|| state.clone());
        Self { success: when(Status::Success), failure: when(Status::Failure) }
    }

    pub fn status(&self) -> Status {
        match (&self.success, &self.failure) {
            (Some(_), Some(_)) => Status::Either,
            (Some(_), None) => Status::Success,
            (None, Some(_)) => Status::Failure,
            (None, None) => Status::Never,
        }
    }

    pub fn negated(self) -> Self {
        Self { success: self.failure, failure: self.success }
    }

    pub fn or(self, other: Self) -> Self {
        Self { success: either(self.success, other.success), failure: either(self.failure, other.failure) }
    }

    pub fn merged(self) -> Option<State> {
        either(self.success, self.failure)
    }

    pub fn states(&mut self) -> impl Iterator<Item = &mut State> {
        self.success.iter_mut().chain(&mut self.failure)
    }
}
