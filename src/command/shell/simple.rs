//! Simple commands: their assignments and redirections, and what their first word stands for.

use super::Shell;
use super::state::{Flow, Input, Status};
use crate::command::programs::{self, Effect};
use crate::command::syntax::{Assignment, Expansion, Part, Redirect, Value, Word};
use crate::command::text::Text;

impl Shell<'_> {
    pub(super) fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        declared: &[Assignment],
        redirects: &[Redirect],
    ) -> Flow {
        self.substituted = Status::Success;
        let mut words = self.fields_of(words);
        let mut hidden = Vec::new();
        for assignment in assignments {
            hidden.push((&assignment.name, self.state.variables.get(assignment.name.as_str()).cloned()));
            self.assign(assignment);
            if !words.is_empty() {
                self.mark_exported(&assignment.name);
            }
        }
        if words.is_empty() {
            let status = self.substituted;
            return self.redirected(&[], redirects, |shell| Flow::new(status, &shell.state));
        }
        if !declared.is_empty() {
            self.declare(&words[0], &words[1..], declared);
            words.extend(declared.iter().map(|assignment| format!("{}=…", assignment.name).into()));
        }
        let mut flow = self.redirected(&words, redirects, |shell| match shell.functions.get(words[0].as_str()) {
            _ if !declared.is_empty() => Flow::new(Status::Success, &shell.state),
            Some(body) => shell.call(&body.clone(), &words[1..]),
            None => shell.builtin_or_program(&words),
        });
        for state in flow.states() {
            for (name, variable) in hidden.iter().rev() {
                state.put(name, variable.clone());
            }
        }
        flow
    }

    pub(super) fn builtin_or_program(&mut self, words: &[Text]) -> Flow {
        let Some((name, args)) = words.split_first() else { return Flow::new(Status::Success, &self.state) };
        self.builtin(name, args).unwrap_or_else(|| Flow::new(programs::run(self, words), &self.state))
    }

    /// Run a program that another one starts, as a step of its own.
    pub fn spawn(&mut self, words: &[Text]) -> Status {
        self.begin_step(words.iter().map(Text::as_str));
        self.process(|shell| programs::run(shell, words))
    }

    /// The values that an assignment leaves in its variable.
    pub(super) fn assigned(&mut self, assignment: &Assignment) -> Vec<Text> {
        let old = if assignment.append { self.values(&assignment.name) } else { Vec::new() };
        match &assignment.value {
            Value::Scalar(word) if assignment.append => {
                vec![Text::join(&[old.into_iter().next().unwrap_or_default(), self.text(word)], "")]
            }
            Value::Scalar(word) => vec![self.text(word)],
            Value::Array(words) => [old, self.fields_of(words)].concat(),
            Value::Keyed(words) => {
                self.fields_of(words);
                vec![Text::unknown()]
            }
        }
    }

    fn assign(&mut self, assignment: &Assignment) {
        let values = self.assigned(assignment);
        self.state.set_all(&assignment.name, values);
    }

    /// Begin the step of `words`, and run `body` with its input and output redirected.
    pub(super) fn redirected(
        &mut self,
        words: &[Text],
        redirects: &[Redirect],
        body: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let (mut input, mut diverted, mut files) = (None, false, Vec::new());
        for redirect in redirects {
            match redirect {
                Redirect::Write { stdout, target, replaces } => {
                    diverted |= stdout;
                    files.extend(self.fields(target).into_iter().map(|path| (path, *replaces)));
                }
                Redirect::Duplicate { stdout, target } => {
                    let target = self.text(target);
                    diverted |= *stdout && target.as_str() != "1";
                    if target.contains(|c: char| c.is_ascii() && !c.is_ascii_digit() && c != '-') {
                        files.push((target, true));
                    }
                }
                Redirect::Read { stdin, source } => input = Some(self.contents(source)).filter(|_| *stdin).or(input),
                Redirect::Feed(word) => input = Some(self.text(word)),
            }
        }
        if !words.is_empty() || !files.is_empty() {
            let shown = files.iter().flat_map(|(path, replaces)| [if *replaces { ">" } else { ">>" }, path]);
            self.begin_step(words.iter().map(Text::as_str).chain(shown));
        }
        for (path, replaces) in &files {
            programs::touch(self, path, Effect::Write { replaces: *replaces });
        }

        let input = input.map(|text| std::mem::replace(&mut self.state.input, Input::new(text)));
        let output = diverted.then(|| self.state.output.take());
        let mark = self.jumps.len();
        let mut flow = body(self);
        for state in flow.states().chain(self.jumps[mark..].iter_mut().map(|(_, state)| state)) {
            if let Some(input) = &input {
                state.input = input.clone();
            }
            if let Some(output) = &output {
                state.output = output.clone();
            }
        }
        flow
    }

    /// What reading from `source` gives.
    fn contents(&mut self, source: &Word) -> Text {
        if let [Part::Expansion { kind, .. }] = source.as_slice()
            && let Expansion::Process(script) = &**kind
        {
            return self.capture(|shell| shell.script(script)).0;
        }
        if self.text(source).as_str() == "/dev/null" { Text::default() } else { Text::unknown() }
    }
}
