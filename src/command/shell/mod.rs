//! A shell that runs nothing: it follows a command on values that may be unknown, and records what would happen.

mod arithmetic;
mod budget;
mod builtins;
mod condition;
mod directory;
mod expand;
mod field;
mod flow;
mod glob;
mod parameter;
mod simple;
mod state;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use state::{Head, Input, Status};

use self::budget::Budget;
use self::state::{Flow, Functions, State, Variable};
use super::machine::{Machine, Site, Spot};
use super::text::{BELOW, HOLE, Text};
use super::{Dialect, Ends, Limit, Reading, Step, syntax};
use crate::model::{Act, Name, Op};

/// How many characters of a step's words are kept.
const STEP_TEXT: usize = 160;

/// A way out of the commands that are running.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Break(usize),
    Continue(usize),
    Return(Status),
    Exit(Status),
}

pub struct Shell<'a> {
    pub machine: Machine<'a>,
    pub dialect: Dialect,
    pub budget: Budget,
    /// The state of the simple command that is running.
    pub state: State,
    /// The config that earlier steps wrote, by the common git directory or, if global, none.
    pub config: Vec<(Option<PathBuf>, String, Text)>,
    /// The branches that earlier steps made.
    pub branches: BTreeSet<Name>,
    functions: Functions,
    /// For each running function, the variables that `local` hid.
    frames: Vec<Vec<(String, Option<Variable>)>>,
    /// Jumps on their way to the loop, function or shell that they leave.
    jumps: Vec<(Jump, State)>,
    /// Inside a condition, where `set -e` does not apply.
    testing: bool,
    /// How the last command substitution ended.
    substituted: Status,
    steps: Vec<Step>,
    /// A limit that some text was found to be past.
    past: Option<Limit>,
}

impl<'a> Shell<'a> {
    pub fn new(machine: Machine<'a>, dialect: Dialect) -> Self {
        Self {
            state: State::new(machine.start_dir()),
            machine,
            dialect,
            budget: Budget::new(),
            config: Vec::new(),
            branches: Default::default(),
            functions: Functions::default(),
            frames: Vec::new(),
            jumps: Vec::new(),
            testing: false,
            substituted: Status::Success,
            steps: Vec::new(),
            past: None,
        }
    }

    pub fn read(mut self, script: &str) -> Result<Reading, Limit> {
        let flow = self.script(script);
        // Clients note the directory only after a command that succeeded.
        let last = flow.success.as_ref().or(flow.failure.as_ref());
        let ends = match last.map(|state| (&state.cwd, &state.previous_dir)) {
            Some((None, _)) => Ends::Computed,
            Some((Some(dir), None)) if *dir == self.machine.start_dir() => Ends::Unmoved,
            Some((Some(dir), _)) => Ends::In(self.machine.canonical(dir).path),
            None => Ends::Unmoved,
        };
        self.finish(flow, 0);
        self.past.map_or(Ok(Reading { added: self.machine.added_worktrees(), steps: self.steps, ends }), Err)
    }

    /// Run a script in this shell.
    fn script(&mut self, script: &str) -> Flow {
        // Even an empty script costs a parser.
        if self.past.is_some() || !self.budget.bytes(script.len() + 1024) {
            return self.give_up();
        }
        let run = |shell: &mut Self| shell.run(&syntax::parse(script, shell.dialect), shell.state.clone());
        if self.budget.is_deep() { self.repeating(run) } else { run(self) }
    }

    /// Go on from wherever `flow` can end.
    fn settle(&mut self, flow: Flow) -> Status {
        let status = flow.status();
        if let Some(state) = flow.merged() {
            self.state = state;
        }
        status
    }

    /// End a shell, with the jumps since `mark`.
    fn finish(&mut self, flow: Flow, mark: usize) -> Status {
        let flow = self.jumps.drain(mark..).fold(flow, |flow, (jump, state)| match jump {
            Jump::Exit(status) | Jump::Return(status) => flow.or(Flow::new(status, &state)),
            Jump::Break(_) | Jump::Continue(_) => flow.or(Flow::new(Status::Either, &state)),
        });
        let status = self.settle(flow);
        if let Some(trap) = self.state.exit_trap.take() {
            let flow = self.script(&trap);
            self.settle(flow);
            self.jumps.truncate(mark);
        }
        if status == Status::Never { Status::Either } else { status }
    }

    fn fork(&mut self, body: impl FnOnce(&mut Self) -> Flow) -> Status {
        let (outer, functions, dialect) = (self.state.clone(), self.functions.clone(), self.dialect);
        let (mark, frames) = (self.jumps.len(), std::mem::take(&mut self.frames));
        self.state.exit_trap = None;
        let flow = body(self);
        let status = self.finish(flow, mark);
        self.state = State { output: self.state.output.take(), heads: self.state.heads.clone(), ..outer };
        (self.functions, self.dialect, self.frames) = (functions, dialect, frames);
        status
    }

    /// Run `body` in a process of its own, whose directory and variables end with it.
    pub fn process(&mut self, body: impl FnOnce(&mut Self) -> Status) -> Status {
        self.fork(|shell| {
            let flow = shell.nested(|shell| Flow::new(body(shell), &shell.state));
            flow.unwrap_or_else(|| shell.give_up())
        })
    }

    /// Run `body` one level deeper, if the budget allows.
    fn nested(&mut self, body: impl FnOnce(&mut Self) -> Flow) -> Option<Flow> {
        self.budget.enter().then(|| {
            let flow = body(self);
            self.budget.leave();
            flow
        })
    }

    /// Run something whose cost the length of the text does not bound.
    pub fn repeating<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.budget.begin_repeating();
        let result = body(self);
        self.budget.end_repeating();
        result
    }

    /// Run a script as `sh -c` does. `arguments` start with `$0`.
    pub fn new_shell(&mut self, script: &str, dialect: Dialect, arguments: &[Text], exit_on_error: bool) -> Status {
        self.fork(|shell| {
            let mut variables = (*shell.state.variables).clone();
            variables.retain(|name, _| shell.is_exported(name));
            shell.state.variables = Rc::new(variables);
            shell.state.set("0", arguments.first().cloned().unwrap_or_else(Text::unknown));
            shell.state.arguments = arguments.get(1..).unwrap_or_default().into();
            shell.state.exit_on_error = exit_on_error;
            shell.dialect = dialect;
            let testing = std::mem::take(&mut shell.testing);
            let flow = shell.script(script);
            shell.testing = testing;
            flow
        })
    }

    /// Run `body` in a subshell, and take what it prints.
    fn capture(&mut self, body: impl FnOnce(&mut Self) -> Flow) -> (Text, Status) {
        let outer = self.state.output.replace(Rc::default());
        let status = self.fork(body);
        let printed = std::mem::replace(&mut self.state.output, outer);
        (printed.map_or_else(Text::unknown, Rc::unwrap_or_clone), status)
    }

    /// Whether a substitution or a pipe would see what is printed.
    pub fn is_heard(&self) -> bool {
        self.state.output.is_some()
    }

    pub fn print(&mut self, text: &Text) {
        let Some(output) = &mut self.state.output else { return };
        match self.budget.bytes(output.len() + text.len()) {
            true if output.ends_with(HOLE) && *text == Text::unknown() => {}
            true => Rc::make_mut(output).push(text),
            false => *output = Rc::new(Text::unknown()),
        }
    }

    /// Take all of standard input.
    pub fn take_input(&mut self) -> Text {
        let input = std::mem::replace(&mut self.state.input, Input::new(Text::unknown()));
        if self.budget.bytes(input.rest().len()) { input.text.with(input.rest()) } else { Text::unknown() }
    }

    /// The names in a directory. `None` if the budget is spent.
    pub fn list(&mut self, dir: &Path) -> Option<Vec<Text>> {
        let names = self.budget.entries(1).then(|| self.machine.world.list(dir))?;
        self.budget
            .entries(names.len())
            .then(|| names.iter().map(|name| Text::from_path(name.as_ref(), false)).collect())
    }

    /// Where `path` leads, unresolved.
    pub fn spot(&self, path: &Text) -> Option<Spot> {
        Spot::of(path, self.state.cwd.as_ref())
    }

    /// Where `path` leads, canonical.
    pub fn resolve(&self, path: &Text) -> Option<Spot> {
        self.spot(path).map(|spot| self.machine.canonical(&spot))
    }

    pub fn here(&self) -> Site {
        self.state.cwd.as_ref().map_or(Site::COMPUTED, |cwd| self.machine.site(&self.machine.canonical(cwd)))
    }

    fn begin_step<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) {
        let mut chars = words.into_iter().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
        let shown = chars.by_ref().take(STEP_TEXT).map(|c| if matches!(c, HOLE | BELOW) { '…' } else { c });
        let mut text: String = shown.collect();
        text.extend(chars.next().map(|_| '…'));
        self.steps.push(Step { text, acts: Vec::new() });
    }

    /// The acts of the step that is running.
    pub fn acts(&mut self) -> &mut Vec<Act> {
        if self.steps.is_empty() {
            self.begin_step([]);
        }
        &mut self.steps.last_mut().expect("a step was just begun").acts
    }

    pub fn act(&mut self, site: Site, op: Op) {
        self.acts().push(site.act(op));
    }

    /// Record a program whose effects cannot be read.
    pub fn run_unknown(&mut self, named: bool) -> Status {
        self.act(self.here(), Op::Run { named });
        self.machine.disturbed = true;
        self.print(&Text::unknown());
        Status::Either
    }

    /// Record shell code that cannot be followed.
    fn give_up(&mut self) -> Flow {
        const TEXT: &str = "(not understood)";
        let act = self.here().act(Op::Run { named: true });
        if !self.steps.last().is_some_and(|step| step.text == TEXT && step.acts == [act]) {
            self.begin_step([TEXT]);
            self.run_unknown(true);
        }
        self.print(&Text::unknown());
        self.state.open_ended = true;
        Flow::new(Status::Either, &self.state)
    }
}
