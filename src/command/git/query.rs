//! Verbs that leave the repository alone: what they print, and the files that they save it to.

use super::context::Git;
use crate::command::machine::Spot;
use crate::command::options::{Args, Spec};
use crate::command::programs::{Effect, touch, touch_all};
use crate::command::text::Text;
use crate::model::Target;

pub const REV_PARSE: Spec = "show-toplevel git-common-dir absolute-git-dir|git-dir abbrev-ref? path-format= q|quiet";

pub fn rev_parse(git: &mut Git, args: &Args) {
    let asked = ["show-toplevel", "git-common-dir", "git-dir", "abbrev-ref"].map(|option| args.has(option));
    let printed = match (asked, args.operands.as_slice()) {
        _ if args.unlisted => None,
        ([true, false, false, false], []) if git.repository.is_some() => git.root.as_ref().map(Spot::text),
        ([false, true, false, false], []) => {
            git.repository.as_ref().map(|at| Text::from_path(at.common_dir(), git.head.bare))
        }
        ([false, false, true, false], []) => git.head.worktree().map(|at| Text::from_path(&at.git_dir, git.head.bare)),
        ([false, false, false, true], [head]) if head.as_str() == "HEAD" => match git.current() {
            Target::Branch(branch) => Some(branch.to_string().into()),
            Target::Detached => Some("HEAD".into()),
            Target::Computed => None,
        },
        _ => None,
    };
    git.printed = printed.map(Text::line);
}

/// Say that git prints paths relative to its directory, which are taken from the directory of whoever reads them.
fn print_paths(git: &mut Git, args: &Args) {
    let mut paths = Text::somewhere_below(&".".into());
    paths.chars.push(if args.has("z") { '\0' } else { '\n' });
    git.printed = Some(paths);
}

pub fn ls_files(git: &mut Git, args: &Args) {
    if !args.any("stage t v") {
        print_paths(git, args);
    }
}

pub fn diff(git: &mut Git, args: &Args) {
    write_output(git, args);
    if args.has("name-only") {
        print_paths(git, args);
    }
}

pub fn write_output(git: &mut Git, args: &Args) {
    for path in args.values("output") {
        touch(git.shell, path, Effect::REPLACE);
    }
}

pub fn format_patch(git: &mut Git, args: &Args) {
    touch(git.shell, &Text::somewhere_below(args.value("output-directory").unwrap_or(&".".into())), Effect::CHANGE);
}

pub fn bundle(git: &mut Git, args: &Args) {
    if let Some(path) = args.operands.get(1).filter(|path| args.operand(0) == Some("create") && path.as_str() != "-") {
        touch(git.shell, path, Effect::REPLACE);
    }
}

pub fn interpret_trailers(git: &mut Git, args: &Args) {
    if args.has("in-place") {
        touch_all(git.shell, &args.operands, Effect::CHANGE);
    }
}
