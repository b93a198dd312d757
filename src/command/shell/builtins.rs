//! The builtins that change the shell itself. Those that only print are in `programs`.

use std::rc::Rc;

use super::state::{Flow, Input, Status, Variable};
use super::{Jump, Shell};
use crate::command::options::Args;
use crate::command::programs;
use crate::command::syntax::{Assignment, is_identifier};
use crate::command::text::{Text, is_among, is_known};

const HARMLESS: &str =
    ": true alias unalias shopt setopt unsetopt emulate autoload zmodload hash rehash umask ulimit disown";

impl Shell<'_> {
    /// `None` if `name` is no such builtin.
    pub(super) fn builtin(&mut self, name: &str, words: &[Text]) -> Option<Flow> {
        let number = |default| words.first().map_or(default, |word| word.parse::<usize>().ok());
        let code = number(None).map(|code| code == 0).into();
        let status = match name {
            "cd" | "chdir" => return Some(self.cd(words)),
            "pushd" => return Some(self.pushd(words)),
            "popd" => return Some(self.popd(words)),
            "eval" => return Some(self.eval(&Text::join(words, " "))),
            "builtin" | "noglob" | "nocorrect" | "command" => return Some(self.command(words)),
            "exec" => match Args::parse("+a= c l", words).operands.as_slice() {
                [] => Status::Success,
                words => {
                    let status = programs::run(self, words);
                    self.jump(Jump::Exit(status))
                }
            },
            "source" | "." => {
                self.state.open_ended = true;
                self.run_unknown(true)
            }
            "exit" => self.jump(Jump::Exit(code)),
            "return" => self.jump(Jump::Return(code)),
            "break" => self.jump(Jump::Break(number(None).unwrap_or(1))),
            "continue" => self.jump(Jump::Continue(number(None).unwrap_or(1))),
            "false" => Status::Failure,
            "test" => self.test(words).into(),
            "[" => words.split_last().and_then(|(_, words)| self.test(words)).into(),
            "let" => words.iter().fold(None, |_, word| self.calculate(word)).map(|value| value != 0).into(),
            "read" => self.read_line(words),
            "printf" if words.len() > 2 && words[0].as_str() == "-v" => {
                let value = programs::printf(self, &words[2..]);
                self.state.set(&words[1], value.unwrap_or_else(Text::unknown));
                Status::Success
            }
            "getopts" => {
                if let Some(name) = words.get(1) {
                    self.state.set(name, Text::unknown());
                }
                Status::Either
            }
            _ => {
                self.infallible_builtin(name, words, number(Some(1)))?;
                Status::Success
            }
        };
        Some(Flow::new(status, &self.state))
    }

    fn infallible_builtin(&mut self, name: &str, words: &[Text], count: Option<usize>) -> Option<()> {
        match name {
            "export" | "local" | "declare" | "typeset" | "readonly" => self.declare(name, words, &[]),
            "set" => self.set(words),
            "shift" => {
                let arguments = &self.state.arguments;
                let is_counted = |count: &usize| arguments.iter().take(*count).all(|word| *word != Text::unknown());
                self.state.arguments = match count.filter(is_counted) {
                    Some(count) => arguments.get(count..).unwrap_or(arguments).into(),
                    None => [Text::unknown()].into(),
                };
            }
            "unset" => {
                let args = Args::parse("+f v", words);
                for name in &args.operands {
                    match name.split_once('[') {
                        _ if args.has("f") => drop(Rc::make_mut(&mut self.functions).remove(name.as_str())),
                        Some((array, _)) => self.state.set(array, Text::unknown()),
                        None => self.unset(name),
                    }
                }
            }
            "mapfile" | "readarray" => {
                let args = Args::parse("+t d= n= O= s= u= C= c=", words);
                let input = self.take_input();
                let is_plain = args.has("t") && !args.any("d n O s u") && self.budget.words(input.lines().count());
                let lines =
                    if is_plain { input.lines().map(|line| input.with(line)).collect() } else { vec![Text::unknown()] };
                self.state.set_all(args.operand(0).unwrap_or("MAPFILE"), lines);
            }
            "trap" => {
                if let [script, signals @ ..] = Args::parse("+", words).operands.as_slice()
                    && signals.iter().any(|signal| matches!(signal.as_str(), "EXIT" | "0"))
                {
                    self.state.exit_trap = (script.as_str() != "-").then(|| script.as_str().into());
                }
            }
            _ => is_among(name, HARMLESS).then_some(())?,
        }
        Some(())
    }

    pub fn unset(&mut self, name: &str) {
        self.state.put(name, Some(Variable { values: Rc::default(), exported: false }));
    }

    fn jump(&mut self, jump: Jump) -> Status {
        self.jumps.push((jump, self.state.clone()));
        Status::Never
    }

    fn eval(&mut self, script: &Text) -> Flow {
        self.state.open_ended |= !is_known(script);
        self.script(script)
    }

    fn command(&mut self, words: &[Text]) -> Flow {
        let args = Args::parse("+p v V", words);
        if args.any("v V") {
            let words = [vec!["which".into()], args.operands].concat();
            return Flow::new(programs::run(self, &words), &self.state);
        }
        let affordable = self.budget.words(words.len());
        let flow = affordable.then(|| self.nested(|shell| shell.builtin_or_program(&args.operands))).flatten();
        flow.unwrap_or_else(|| self.give_up())
    }

    fn set(&mut self, words: &[Text]) {
        let mut words = words.iter();
        while let Some(word) = words.as_slice().first().filter(|word| word.starts_with(['-', '+'])) {
            words.next();
            if word.as_str() == "--" {
                self.state.arguments = words.as_slice().into();
                return;
            }
            let long = word.ends_with('o').then(|| words.next()).flatten();
            if word.contains('e') || long.is_some_and(|name| name.as_str() == "errexit") {
                self.state.exit_on_error = word.starts_with('-');
            }
        }
        if words.len() > 0 {
            self.state.arguments = words.as_slice().into();
        }
    }

    pub(super) fn declare(&mut self, builtin: &str, words: &[Text], assignments: &[Assignment]) {
        let args = Args::parse("x g f F p n A i l u", words);
        if args.any("f F p") {
            return self.print(&Text::unknown());
        }
        let mut declared: Vec<_> = assignments.iter().map(|it| (it.name.as_str(), Some(self.assigned(it)))).collect();
        declared.extend(args.operands.iter().map(|word| match word.split_once('=') {
            Some((name, value)) => (name, Some(vec![value.into()])),
            None => (word.as_str(), None),
        }));
        let is_local = !matches!(builtin, "export" | "readonly") && !args.has("g");
        for (name, mut values) in declared {
            if !is_identifier(name) {
                self.state.open_ended = true;
                continue;
            }
            if let Some(frame) = self.frames.last_mut().filter(|_| is_local) {
                frame.push((name.into(), self.state.variables.get(name).cloned()));
                values.get_or_insert_default();
            }
            if let Some(values) = values {
                self.state.set_all(name, if args.any("n A i l u") { vec![Text::unknown()] } else { values });
            }
            if builtin == "export" || args.has("x") {
                self.mark_exported(name);
            }
        }
    }

    fn read_line(&mut self, words: &[Text]) -> Status {
        let args = Args::parse("+r a= A d= n= N= p= t= u= i=", words);
        let delimiter = args.value("d").map_or('\n', |text| text.chars().next().unwrap_or('\0'));
        let input = self.state.input.clone();
        let (line, status) = match input.rest().split_once(delimiter) {
            Some((line, _)) if !args.any("a A n N u") && self.budget.bytes(line.len()) => (line, Status::Success),
            None if is_known(input.rest()) && !args.any("a A n N u") => (input.rest(), Status::Failure),
            _ => {
                self.state.input = Input::new(Text::unknown());
                for name in args.operands.iter().chain(args.value("a")) {
                    self.state.set(name, Text::unknown());
                }
                return Status::Either;
            }
        };
        self.state.input.offset = input.text.len().min(input.offset + line.len() + delimiter.len_utf8());
        let separators = self.separators();
        let is_blank = |c: char| c.is_whitespace() && separators.contains(c);
        let mut rest = line.trim_matches(is_blank);
        let default = [Text::from("REPLY")];
        let names = if args.operands.is_empty() { &default[..] } else { &args.operands };
        for (index, name) in names.iter().enumerate() {
            let split = rest.split_once(|c| separators.contains(c)).filter(|_| index + 1 < names.len());
            // An unknown stretch may hold separators of its own.
            let (value, after) = split.unwrap_or((rest, if is_known(rest) { "" } else { rest }));
            let is_escaped = !args.has("r") && value.contains('\\');
            self.state.set(name, if is_escaped { Text::unknown() } else { input.text.with(value) });
            rest = after.trim_start_matches(is_blank);
        }
        status
    }
}
