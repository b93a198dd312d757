//! A machine in memory: the main checkout `/m`, with the worktrees `a` and `b` in `/m/wt`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::command::machine::normalize;
use crate::command::{FileKind, World};
use crate::model::{Name, Worktree};

const TOPS: [&str; 3] = ["/m", "/m/wt/a", "/m/wt/b"];
const TRACKED: [&str; 4] = ["app.txt", "notes.md", "lib/util.txt", ".git"];
const BRANCHES: [&str; 4] = ["main", "a", "b", "spare"];
const LINK: (&str, &str) = ("/m/wt/a/link", "/m/wt/b");

pub struct Fake {
    files: Vec<PathBuf>,
    config: Vec<(String, String)>,
}

impl Fake {
    /// `config` is a list of `key=value`.
    pub fn new(config: &[&str]) -> Self {
        let tracked = TOPS.iter().flat_map(|top| TRACKED.map(|file| Path::new(top).join(file)));
        let files = tracked.chain([LINK.0, "/tmp/file", "/home/me/file"].map(PathBuf::from)).collect();
        let settings = config.iter().filter_map(|setting| setting.split_once('='));
        Self { files, config: settings.map(|(key, value)| (key.into(), value.into())).collect() }
    }
}

fn worktree(top: &str) -> Worktree {
    let git_dir = top.strip_prefix("/m/wt/").map_or("/m/.git".into(), |id| format!("/m/.git/worktrees/{id}"));
    Worktree { top: top.into(), git_dir: git_dir.into() }
}

impl World for Fake {
    fn var(&self, name: &str) -> Option<OsString> {
        (name == "HOME").then(|| "/home/me".into())
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        path.components().fold(PathBuf::new(), |done, next| match normalize(&done.join(next)) {
            path if path == Path::new(LINK.0) => LINK.1.into(),
            path => path,
        })
    }

    fn kind(&self, path: &Path) -> Option<FileKind> {
        match self.files.iter().find(|file| file.starts_with(path))? {
            _ if path == Path::new(LINK.0) => Some(FileKind::Symlink),
            file if file == path => Some(FileKind::File),
            _ => Some(FileKind::Directory),
        }
    }

    fn list(&self, dir: &Path) -> Vec<OsString> {
        let names = self.files.iter().filter_map(|file| Some(file.strip_prefix(dir).ok()?.iter().next()?.into()));
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn worktree(&self, path: &Path) -> Option<Worktree> {
        TOPS.into_iter().rfind(|top| path.starts_with(top)).map(worktree)
    }

    fn worktree_of_git_dir(&self, path: &Path) -> Option<Worktree> {
        TOPS.map(worktree).into_iter().find(|it| it.git_dir == path || it.top.join(".git") == path)
    }

    fn worktrees(&self, _: &Worktree) -> Vec<Worktree> {
        TOPS.map(worktree).into()
    }

    fn config(&self, _: &Worktree, key: &str) -> Vec<String> {
        self.config.iter().filter(|(known, _)| known == key).map(|(_, value)| value.clone()).collect()
    }

    fn remotes(&self, _: &Worktree) -> Vec<String> {
        vec!["fork".into(), "origin".into()]
    }

    fn branch(&self, at: &Worktree) -> Option<Name> {
        Some(at.top.strip_prefix("/m/wt").map_or("main".into(), Name::from_path))
    }

    fn previous_branch(&self, _: &Worktree) -> Option<Name> {
        Some("spare".into())
    }

    fn branches(&self, _: &Worktree) -> Vec<Name> {
        BRANCHES.map(Name::from).into()
    }

    fn resolve_ref(&self, at: &Worktree, name: &Name) -> Option<Name> {
        match &**name {
            b"refs/heads/symbolic" => Some("refs/heads/b".into()),
            b"refs/tags/v1" | b"refs/remotes/origin/theirs" | b"refs/remotes/fork/forked" => Some(name.clone()),
            _ => self.branches(at).contains(&name.ref_branch()?).then(|| name.clone()),
        }
    }

    fn is_revision(&self, _: &Worktree, spec: &str) -> bool {
        let base = spec.split(['~', '^']).next().unwrap_or_default();
        BRANCHES.contains(&base) || ["HEAD", "v1", "origin/theirs"].contains(&base)
    }
}
