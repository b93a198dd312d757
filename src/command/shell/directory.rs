//! `cd`, `pushd` and `popd`.

use std::rc::Rc;

use super::Shell;
use super::state::{Flow, Status};
use crate::command::machine::{Presence, Spot, normalize};
use crate::command::options::Args;
use crate::command::text::Text;

/// The deepest stack of directories, and the longest path, that is followed.
const MAX_STACK: usize = 64;
const MAX_PATH: usize = 4096;

impl Shell<'_> {
    pub(super) fn cd(&mut self, words: &[Text]) -> Flow {
        let args = Args::parse("+L P q", words);
        let target = match args.operands.as_slice() {
            [] => self.values("HOME").first().and_then(|home| self.spot(home)),
            [back] if back.as_str() == "-" => {
                self.print(&Text::unknown());
                return self.move_to(self.state.previous_dir.clone());
            }
            [path] => self.spot(path),
            _ => None,
        };
        let target = target.filter(|spot| spot.path.as_os_str().len() <= MAX_PATH).map(|spot| match args.has("P") {
            true => self.machine.canonical(&spot),
            false => Spot { path: normalize(&spot.path), ..spot },
        });
        let failure = Flow::new(Status::Failure, &self.state);
        match target.as_ref().map(|spot| self.machine.presence(&self.machine.canonical(spot).path)) {
            Some(Presence::Directory) => self.move_to(target),
            Some(Presence::File | Presence::Missing) => failure,
            // Whatever made the directory may have made it a repository.
            Some(Presence::Unknown) | None => self.move_to(None).or(failure),
        }
    }

    /// Change to a directory that is taken to exist.
    fn move_to(&mut self, dir: Option<Spot>) -> Flow {
        self.state.previous_dir = std::mem::replace(&mut self.state.cwd, dir);
        Flow::new(Status::Success, &self.state)
    }

    pub(super) fn pushd(&mut self, words: &[Text]) -> Flow {
        self.print(&Text::unknown());
        let rotates = |word: &Text| word.starts_with(['+', '-']) && !matches!(word.as_str(), "-q" | "--");
        if words.is_empty() || words.iter().any(rotates) {
            self.state.dir_stack = None;
            return self.move_to(None);
        }
        let left = self.state.cwd.clone();
        let mut flow = self.cd(words);
        if let Some(state) = &mut flow.success {
            state.dir_stack.take_if(|stack| stack.len() >= MAX_STACK);
            if let Some(stack) = &mut state.dir_stack {
                Rc::make_mut(stack).push(left.clone());
            }
        }
        flow
    }

    pub(super) fn popd(&mut self, words: &[Text]) -> Flow {
        self.print(&Text::unknown());
        self.state.dir_stack.take_if(|_| words.iter().any(|word| word.as_str() != "-q"));
        match self.state.dir_stack.as_mut().map(|stack| Rc::make_mut(stack).pop()) {
            Some(None) => Flow::new(Status::Failure, &self.state),
            popped => self.move_to(popped.flatten().flatten()),
        }
    }

    /// The directory in which a program starts after changing to `path`, as with `env -C`.
    /// The outer `None` means that it fails, the inner one that the directory is computed.
    pub fn enter(&self, path: &Text, from: Option<&Spot>) -> Option<Option<Spot>> {
        let dir = Spot::of(path, from).map(|spot| self.machine.canonical(&spot));
        match dir.as_ref().map_or(Presence::Unknown, |dir| self.machine.presence(&dir.path)) {
            Presence::Directory => Some(dir),
            Presence::Unknown => Some(None),
            Presence::File | Presence::Missing => None,
        }
    }
}
