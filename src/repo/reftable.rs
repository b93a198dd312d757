//! Refs in the reftable format, which gix cannot read, through git.

use std::cell::OnceCell;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::refs::log::Line;

use super::{Git, locate};
use crate::model::{Head, Name, Oid, Stamp, Tips, Worktree};
use crate::os::files::exists;

#[derive(Clone)]
struct Listed {
    name: Name,
    commit: Oid,
    link: Option<Name>,
}

/// The shared refs that a transaction expects to ask about, read by one git when it first does.
pub struct Held {
    names: Vec<Name>,
    /// The tables as they were before anything was read.
    pub stamp: Stamp,
    listed: OnceCell<Vec<Listed>>,
}

impl Held {
    pub fn new(names: Vec<Name>, stamp: Stamp) -> Self {
        Self { names, stamp, listed: OnceCell::new() }
    }
}

/// Those of `names` that exist, as `at` sees them.
fn find(held: Option<&Held>, at: &Worktree, names: Vec<Name>) -> Result<Vec<Listed>> {
    let is_held = |name: &Name| {
        held.is_some_and(|held| held.names.contains(name)) && (name.starts_with(b"refs/") || !at.is_linked())
    };
    let unheld: Vec<Name> = names.iter().filter(|name| !is_held(name)).cloned().collect();
    let mut found = if unheld.is_empty() { Vec::new() } else { list(at, unheld, usize::MAX)? };
    if let Some(held) = held.filter(|_| names.iter().any(is_held)) {
        let listed = match held.listed.get() {
            Some(listed) => listed,
            None => {
                let listed = list(&locate::bare(at.common_dir()), held.names.clone(), usize::MAX)?;
                held.listed.get_or_init(|| listed)
            }
        };
        found.extend(listed.iter().filter(|listed| is_held(&listed.name) && names.contains(&listed.name)).cloned());
    }
    // A pattern also matches the refs below it.
    found.retain(|found| names.contains(&found.name));
    Ok(found)
}

fn list(at: &Worktree, patterns: impl IntoIterator<Item = Name>, most: usize) -> Result<Vec<Listed>> {
    let output = Git::on_refs(at)
        .args(["for-each-ref", "--include-root-refs", "--format=%(refname) %(objectname) %(symref)"])
        .args([format!("--count={}", most.min(i32::MAX as usize)), "--".to_owned()])
        .args(patterns)
        .run()?;
    let parse = |line: &[u8]| {
        let mut fields = line.split_str(" ");
        let (name, commit) = (Name::new(fields.next()?), Oid::from_hex(fields.next()?)?);
        Some(Listed { name, commit, link: fields.next().filter(|link| !link.is_empty()).map(Name::new) })
    };
    Ok(output.lines().filter_map(parse).collect())
}

/// A `known` HEAD is not read again.
pub fn tips(held: Option<&Held>, at: &Worktree, branches: &[Name], known: Option<&Head>) -> Result<Tips> {
    let mut tips = Tips { head: known.cloned(), ..Tips::default() };
    let needs_head = known.is_none() && exists(&at.git_dir);
    let names = branches
        .iter()
        .chain(known.and_then(Head::branch))
        .map(Name::branch_ref)
        .chain(needs_head.then(|| "HEAD".into()));
    for Listed { name, commit, link } in find(held, at, names.collect())? {
        if let Some(branch) = name.ref_branch() {
            tips.branches.insert(branch, commit);
        } else {
            let branch = link.and_then(|link| link.ref_branch());
            tips.branches.extend(branch.clone().map(|branch| (branch, commit)));
            tips.head = Some(branch.map_or(Head::Detached(commit), Head::Branch));
        }
    }
    // A HEAD whose branch does not exist is not listed.
    if needs_head && tips.head.is_none() {
        tips.head = Name::new(Git::on_refs(at).args(["symbolic-ref", "HEAD"]).run()?).ref_branch().map(Head::Branch);
    }
    Ok(tips)
}

pub fn lookup(held: Option<&Held>, at: &Worktree, name: &Name) -> Option<(Name, Oid)> {
    let found = find(held, at, vec![name.clone()]).ok()?.pop()?;
    Some((found.link.unwrap_or(found.name), found.commit))
}

pub fn refs_below(at: &Worktree, prefix: &str, most: usize) -> Result<Vec<(Name, Oid)>> {
    let direct = list(at, [prefix.into()], most)?.into_iter().filter(|found| found.link.is_none());
    Ok(direct.map(|found| (found.name, found.commit)).collect())
}

pub fn revision(at: &Worktree, spec: &str) -> Option<Oid> {
    let git = Git::on_refs(at).args(["rev-parse", "-q", "--verify", "--end-of-options", &format!("{spec}^{{commit}}")]);
    Oid::from_hex(&git.env("GIT_NO_LAZY_FETCH", "1").run().ok()?)
}

/// The last `most` entries, oldest first.
pub fn reflog(at: &Worktree, name: &Name, most: usize) -> Vec<Line> {
    let git = Git::on_refs(at).args([
        "log",
        "-g",
        "--no-show-signature",
        "--encoding=none",
        "--date=raw",
        "--format=%H%x00%gn%x00%ge%x00%gD%x00%gs",
    ]);
    let output = git.arg(format!("-n{}", most.min(i32::MAX as usize))).arg(name).arg("--").run().unwrap_or_default();
    let mut previous = None;
    let parse = |line: &[u8]| {
        let [commit, name, email, selector, message] = line.split_str("\0").collect::<Vec<_>>()[..] else {
            return None;
        };
        let new_oid = Oid::from_hex(commit)?.0;
        let time = gix::date::parse_header(selector.rsplit_once_str("@{")?.1.strip_suffix(b"}")?.to_str().ok()?)?;
        let signature = gix::actor::Signature { name: name.into(), email: email.into(), time };
        let previous_oid = previous.replace(new_oid).unwrap_or(new_oid.kind().null());
        Some(Line { previous_oid, new_oid, signature, message: message.into() })
    };
    output.lines().rev().filter_map(parse).collect()
}

/// Give a branch that does not exist a reflog, by moving it through `lines`. It is left at the last.
pub fn replay(at: &Worktree, name: &Name, lines: &[Line]) -> Result<()> {
    for Line { new_oid, signature, message, .. } in lines {
        let message = if message.is_empty() { "restored".into() } else { Name::from(message.as_bstr()) };
        Git::on_refs(at)
            .env("GIT_COMMITTER_NAME", Name::from(signature.name.as_bstr()))
            .env("GIT_COMMITTER_EMAIL", Name::from(signature.email.as_bstr()))
            .env("GIT_COMMITTER_DATE", format!("@{}", signature.time))
            .args(["update-ref", "--create-reflog", "-m"])
            .args([&message, name, &Name::new(new_oid.to_string())])
            .run()?;
    }
    Ok(())
}
