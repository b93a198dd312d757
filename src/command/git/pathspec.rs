//! Pathspecs to paths below the top level.

use std::path::Path;

use super::config::is_true;
use super::context::Git;
use crate::command::machine::{Spot, normalize};
use crate::command::options::Args;
use crate::command::text::{BELOW, Text, has_wildcard, is_known, to_path};
use crate::model::{Name, Paths, Syntax};

#[derive(Default)]
struct Magic {
    top: bool,
    exclude: bool,
    literal: bool,
    /// It selects by something other than the path as written.
    selective: bool,
}

fn split_magic(spec: &str) -> (Magic, &str) {
    let mut magic = Magic::default();
    let Some(rest) = spec.strip_prefix(':') else { return (magic, spec) };
    if let Some((words, path)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        for word in words.split(',') {
            match word {
                "top" => magic.top = true,
                "exclude" => magic.exclude = true,
                "literal" => magic.literal = true,
                // Its single `*` stops at a slash.
                "glob" => magic.selective |= has_wildcard(path) && !path.contains("**"),
                _ => magic.selective = true,
            }
        }
        return (magic, path);
    }
    let path = rest.trim_start_matches(['/', '!', '^']);
    let signs = &rest[..rest.len() - path.len()];
    (magic.top, magic.exclude) = (signs.contains('/'), signs.contains(['!', '^']));
    (magic, path.strip_prefix(':').unwrap_or(path))
}

/// For `rm` and `clean`. Other verbs take a list of nothing but exclusions to start from the whole worktree.
pub fn or_here(specs: &[Text]) -> Vec<Text> {
    let here = specs.iter().all(|spec| split_magic(spec).0.exclude).then(|| ".".into());
    here.into_iter().chain(specs.iter().cloned()).collect()
}

impl Git<'_, '_> {
    /// The directory that git runs in, and all below it.
    pub fn here(&self) -> Paths {
        self.paths(&[".".into()])
    }

    /// The paths that `specs` select, unless an option leaves the choice to a file or a dialogue.
    pub fn chosen(&self, args: &Args, specs: &[Text]) -> Paths {
        if args.any("pathspec-from-file patch interactive edit stdin") { Paths::computed() } else { self.paths(specs) }
    }

    pub fn paths(&self, specs: &[Text]) -> Paths {
        let mut paths = Paths::default();
        let is_set = |name| self.shell.environment(name).is_some_and(|value| is_true(&value));
        let (ignores_case, is_literal) = (is_set("GIT_ICASE_PATHSPECS"), is_set("GIT_LITERAL_PATHSPECS"));
        let (mut has_glob, mut has_literal) = (false, false);
        let mut only_excludes = !specs.is_empty();
        for spec in specs {
            let (magic, path) = if is_literal {
                (Magic { literal: true, ..Magic::default() }, spec.as_str())
            } else {
                split_magic(spec)
            };
            only_excludes &= magic.exclude;
            has_glob |= path.contains(BELOW) || (has_wildcard(path) && !magic.literal);
            has_literal |= has_wildcard(path) && magic.literal;
            let path = path.replace(BELOW, "*");
            if !is_known(&path)
                || magic.selective
                || ignores_case
                || self.root.is_none()
                || (self.dir.is_none() && !magic.top && !path.starts_with('/'))
            {
                // Without knowing what is left out, nothing is known to be in.
                if magic.exclude {
                    return Paths::computed();
                }
                paths.computed = true;
            } else if magic.exclude {
                paths.exclude.extend(self.below_root(&path, magic.top));
            } else {
                paths.include.extend(self.below_root(&path, magic.top));
            }
        }
        if has_literal && !has_glob {
            paths.syntax = Syntax::Literal;
        }
        if only_excludes { Paths { include: Paths::all().include, ..paths } } else { paths }
    }

    /// `None` if the path lies outside the worktree, which git refuses.
    fn below_root(&self, path: &str, from_top: bool) -> Option<Name> {
        let root = &self.root.as_ref()?.path;
        let base = self.dir.as_ref().map(|dir| &dir.path).filter(|dir| !from_top && dir.starts_with(root));
        let spelled = normalize(&base.unwrap_or(root).join(to_path(path)));
        let relative = |path: &Path| path.strip_prefix(root).ok().map(Name::from_path);
        relative(&spelled).or_else(|| relative(&self.shell.machine.entry(&Spot { path: spelled, derived: false }).path))
    }
}
