//! Lists, pipelines, branches and loops.

use std::rc::Rc;

use super::state::{Flow, Input, State, Status, either};
use super::{Jump, Shell};
use crate::command::Dialect;
use crate::command::syntax::{Arm, Node, Word};
use crate::command::text::{Text, is_known};

/// Rounds of a `while` loop that are followed one by one, before whatever it changes is taken as unknown.
const EXACT_ROUNDS: usize = 256;
const MAX_FUNCTIONS: usize = 256;

/// The states in which a round of a loop goes on to the next, and leaves the loop.
struct Round {
    again: Option<State>,
    out: Option<State>,
}

impl Shell<'_> {
    pub(super) fn run(&mut self, node: &Node, state: State) -> Flow {
        self.state = state;
        self.nested(|shell| shell.node(node)).unwrap_or_else(|| self.give_up())
    }

    fn run_from(&mut self, node: &Node, state: Option<State>) -> Flow {
        state.map_or_else(Flow::default, |state| self.run(node, state))
    }

    fn test_from(&mut self, node: &Node, state: Option<State>) -> Flow {
        let outer = std::mem::replace(&mut self.testing, true);
        let flow = self.run_from(node, state);
        self.testing = outer;
        flow
    }

    fn subshell(&mut self, node: &Node) -> Status {
        self.fork(|shell| shell.run(node, shell.state.clone()))
    }

    fn node(&mut self, node: &Node) -> Flow {
        let state = Some(self.state.clone());
        let status = match node {
            Node::Simple { assignments, words, declared, redirects } => {
                drop(state);
                let flow = self.simple(assignments, words, declared, redirects);
                return self.checked(flow);
            }
            Node::List(nodes) => return self.sequence(nodes),
            Node::AndOr(first, rest) => return self.and_or(first, rest),
            Node::Not(inner) => return self.test_from(inner, state).negated(),
            Node::Redirected(inner, redirects) => {
                return self.redirected(&[], redirects, |shell| shell.run(inner, shell.state.clone()));
            }
            Node::If { arms, otherwise } => {
                let (taken, left) = arms.iter().fold((Flow::default(), state), |(taken, left), (condition, body)| {
                    let tested = self.test_from(condition, left);
                    (taken.or(self.run_from(body, tested.success)), tested.failure)
                });
                return taken.or(self.run_from(otherwise, left));
            }
            Node::For { name, words, body } => {
                let items = self.fields_of(words);
                return self.repeating(|shell| shell.for_loop(name, items, body));
            }
            Node::While { condition, body, step } => {
                return self.repeating(|shell| shell.while_loop(condition, body, step.as_ref()));
            }
            Node::Case { subject, arms } => return self.case(subject, arms),
            Node::Unknown => return self.give_up(),
            Node::Past(limit) => {
                self.past = Some(*limit);
                Status::Never
            }
            Node::Pipeline(stages) => self.pipeline(stages),
            Node::Subshell(inner) => self.subshell(inner),
            Node::Background(inner) => {
                self.subshell(inner);
                Status::Success
            }
            Node::Function { name, body } => {
                if self.functions.len() < MAX_FUNCTIONS {
                    Rc::make_mut(&mut self.functions).insert(name.clone(), body.clone());
                }
                Status::Success
            }
            Node::Test { operator, operands } => self.extended_test(operator, operands).into(),
            Node::Arithmetic(expression) => self.arithmetic(expression).map(|value| value != 0).into(),
        };
        self.checked(Flow::new(status, &self.state))
    }

    /// Apply `set -e`.
    fn checked(&mut self, mut flow: Flow) -> Flow {
        if let Some(state) = flow.failure.take_if(|state| state.exit_on_error && !self.testing) {
            self.jumps.push((Jump::Exit(Status::Failure), state));
        }
        flow
    }

    fn sequence(&mut self, nodes: &[Node]) -> Flow {
        let start = Flow::new(Status::Success, &self.state);
        nodes.iter().fold(start, |flow, node| self.run_from(node, flow.merged()))
    }

    fn and_or(&mut self, first: &Node, rest: &[(bool, Node)]) -> Flow {
        let mut flow = self.test_from(first, Some(self.state.clone()));
        for (index, (on_success, node)) in rest.iter().enumerate() {
            let state = if *on_success { flow.success.take() } else { flow.failure.take() };
            flow =
                flow.or(if index + 1 < rest.len() { self.test_from(node, state) } else { self.run_from(node, state) });
        }
        flow
    }

    fn pipeline(&mut self, stages: &[Node]) -> Status {
        let Some((last, earlier)) = stages.split_last() else { return Status::Success };
        let input = self.state.input.clone();
        let mut all_succeed = true;
        for stage in earlier {
            let (printed, status) = self.capture(|shell| shell.run(stage, shell.state.clone()));
            self.state.input = Input::new(printed);
            all_succeed &= status == Status::Success;
        }
        let status = match self.dialect {
            Dialect::Bash => self.subshell(last),
            Dialect::Zsh => {
                let flow = self.run(last, self.state.clone());
                self.settle(flow)
            }
        };
        self.state.input = input;
        // `pipefail` may be set.
        if status == Status::Success && !all_succeed { Status::Either } else { status }
    }

    fn case(&mut self, subject: &Word, arms: &[Arm]) -> Flow {
        let subject = self.text(subject);
        let (mut done, mut unmatched, mut falling) = (Flow::default(), Some(self.state.clone()), None);
        for arm in arms {
            let mut entered = falling.take();
            for pattern in &arm.patterns {
                let Some(state) = unmatched.take() else { break };
                self.state = state;
                let tested = Flow::new(self.matches(pattern, &subject).into(), &self.state);
                (entered, unmatched) = (either(entered, tested.success), tested.failure);
            }
            let flow = self.run_from(&arm.body, entered);
            if arm.falls_through {
                falling = flow.merged();
            } else if arm.keeps_matching {
                unmatched = either(unmatched, flow.merged());
            } else {
                done = done.or(flow);
            }
        }
        done.or(Flow { success: either(unmatched, falling), failure: None })
    }

    /// Run a loop's body once, and catch its `break` and `continue`.
    fn round(&mut self, body: &Node, state: Option<State>) -> Round {
        let mark = self.jumps.len();
        let mut round = Round { again: self.run_from(body, state).merged(), out: None };
        for (jump, state) in self.jumps.split_off(mark) {
            match jump {
                Jump::Break(..=1) => round.out = either(round.out, Some(state)),
                Jump::Continue(..=1) => round.again = either(round.again, Some(state)),
                Jump::Break(levels) => self.jumps.push((Jump::Break(levels - 1), state)),
                Jump::Continue(levels) => self.jumps.push((Jump::Continue(levels - 1), state)),
                Jump::Return(_) | Jump::Exit(_) => self.jumps.push((jump, state)),
            }
        }
        round
    }

    /// Leave a loop that the budget does not let finish. What it has changed so far, it may change again.
    fn abandon(&mut self, entry: State, current: State) -> Option<State> {
        self.state = entry.merge(current);
        self.give_up().merged()
    }

    fn for_loop(&mut self, name: &str, items: Vec<Text>, body: &Node) -> Flow {
        let entry = self.state.clone();
        let (mut next, mut out) = (Some(entry.clone()), None);
        for item in items {
            let Some(mut state) = next.take() else { break };
            if !self.budget.can_repeat() {
                next = self.abandon(entry, state);
                break;
            }
            // An unknown item may be any number of items, so the body runs until nothing more becomes unknown.
            next = loop {
                state.set(name, item.clone());
                let round = self.round(body, Some(state.clone()));
                out = either(out, round.out);
                if is_known(&item) {
                    break round.again;
                }
                let widened = round.again.map_or_else(|| state.clone(), |again| again.merge(state.clone()));
                if widened == state || !self.budget.can_repeat() {
                    break Some(widened);
                }
                state = widened;
            };
        }
        either(next, out).map_or_else(Flow::default, |state| Flow::new(Status::Either, &state))
    }

    fn while_loop(&mut self, condition: &Node, body: &Node, step: Option<&Word>) -> Flow {
        let entry = self.state.clone();
        let (mut state, mut out) = (entry.clone(), None);
        for count in 0.. {
            if !self.budget.can_repeat() {
                out = either(out, self.abandon(entry, state));
                break;
            }
            let was_disturbed = self.machine.disturbed;
            let tested = self.test_from(condition, Some(state.clone()));
            let undecided = tested.failure.is_some();
            let round = self.round(body, tested.success);
            // A loop that reads known lines is followed to their end, even if it may break off.
            let reads = round.again.as_ref().is_some_and(|again| again.input.offset > state.input.offset);
            let widens = !reads && (undecided || round.out.is_some() || count >= EXACT_ROUNDS);
            out = either(either(out, tested.failure), round.out);
            let Some(again) = round.again else { break };
            self.state = again;
            if let Some(step) = step {
                self.arithmetic(step);
            }
            let again = if widens { self.state.clone().merge(state.clone()) } else { self.state.clone() };
            if again == state && was_disturbed == self.machine.disturbed {
                // If nothing here ends the loop, it waits for something that cannot be seen.
                out = out.or(Some(again));
                break;
            }
            state = again;
        }
        out.map_or_else(Flow::default, |state| Flow::new(Status::Either, &state))
    }

    pub(super) fn call(&mut self, body: &Node, arguments: &[Text]) -> Flow {
        let outer = std::mem::replace(&mut self.state.arguments, arguments.into());
        let mark = self.jumps.len();
        self.frames.push(Vec::new());
        let mut flow = self.repeating(|shell| shell.run(body, shell.state.clone()));
        for (jump, state) in self.jumps.split_off(mark) {
            match jump {
                Jump::Return(status) => flow = flow.or(Flow::new(status, &state)),
                _ => self.jumps.push((jump, state)),
            }
        }
        let hidden = self.frames.pop().unwrap_or_default();
        for state in flow.states() {
            state.arguments = outer.clone();
            for (name, variable) in hidden.iter().rev() {
                state.put(name, variable.clone());
            }
        }
        flow
    }
}
