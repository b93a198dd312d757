//! Git's verbs: their options, the options with which they only read, and what they do otherwise.

use super::context::Git;
use super::{branch, checkout, config, history, index, query, remote, stash, worktree};
use crate::command::options::{Args, Spec};
use crate::command::text::is_among;
use crate::model::Op;

pub struct Verb {
    names: &'static str,
    pub options: Spec,
    pub only_reads: &'static str,
    /// It changes nothing, so it is run only for what it prints or saves.
    pub is_query: bool,
    pub run: fn(&mut Git, &Args),
}

const fn verb(names: &'static str, options: Spec, only_reads: &'static str, run: fn(&mut Git, &Args)) -> Verb {
    Verb { names, options, only_reads, is_query: false, run }
}

const fn query(names: &'static str, options: Spec, run: fn(&mut Git, &Args)) -> Verb {
    Verb { names, options, only_reads: "", is_query: true, run }
}

pub fn find(name: &str) -> Option<&'static Verb> {
    VERBS.iter().find(|verb| is_among(name, verb.names))
}

/// Verbs that change nothing that a lease covers: reads, housekeeping, and plumbing that only adds objects.
const HARMLESS: &str = "status blame annotate pickaxe grep shortlog describe rev-list cat-file ls-tree ls-remote \
    show-ref show-branch show-index for-each-ref merge-base merge-tree name-rev format-rev cherry diff-pairs difftool \
    check-attr check-ignore check-mailmap check-ref-format count-objects fsck fsck-objects help version var url-parse \
    verify-commit verify-tag verify-pack patch-id stripspace column request-pull last-modified repo \
    get-tar-commit-id fast-export fmt-merge-msg credential gc maintenance pack-refs repack prune prune-packed \
    commit-graph multi-pack-index backfill rerere hash-object write-tree commit-tree mktree mktag pack-objects \
    pack-redundant index-pack unpack-objects";

#[rustfmt::skip]
const VERBS: &[Verb] = &[
    query(HARMLESS, "", |_, _| {}),
    query("rev-parse", query::REV_PARSE, query::rev_parse),
    query("ls-files", "z x|exclude= X|exclude-from= full-name s|stage t v", query::ls_files),
    query("diff", "name-only z output=", query::diff),
    query("log show whatchanged range-diff diff-tree diff-index diff-files", "output=", query::write_output),
    verb("archive", "o|output= format= prefix= remote=", "", query::write_output),
    verb("format-patch", "o|output-directory= stdout", "stdout", query::format_patch),
    verb("bundle", "version=", "", query::bundle),
    verb("interpret-trailers", "in-place trailer=", "", query::interpret_trailers),

    verb("add stage", "n|dry-run A|all u|update p|patch i|interactive e|edit refresh renormalize chmod= \
         resolved no-ignore-removal U|unified= inter-hunk-context= pathspec-from-file=",
        "dry-run refresh", index::add),
    verb("rm", "n|dry-run cached pathspec-from-file=", "dry-run", index::rm),
    verb("mv", "n|dry-run f|force", "dry-run", index::mv),
    verb("clean", "n|dry-run f|force i|interactive d x X e|exclude=", "dry-run", index::clean),
    verb("commit", "a|all amend i|include o|only p|patch interactive dry-run short porcelain long m|message= F|file= \
        C|reuse-message= c|reedit-message= t|template= author= date= fixup= squash= cleanup= trailer= S|gpg-sign? \
        u|untracked-files? pathspec-from-file= allow-empty z|null U|unified= inter-hunk-context=",
         "dry-run short porcelain long null", index::commit),
    verb("apply", "check stat numstat summary apply cached index 3|3way p= C= directory= exclude= include= whitespace=",
        "", index::apply),
    verb("update-index", "refresh really-refresh add remove force-remove cacheinfo= chmod= stdin index-info g|again \
         index-version=", "", index::update_index),
    verb("read-tree", "n|dry-run u reset prefix= index-output=", "dry-run index-output", index::read_tree),
    verb("checkout-index", "a|all f|force stdin prefix= temp stage=", "temp", index::checkout_index),
    verb("merge-file", "p|stdout L= object-id diff-algorithm= marker-size=", "stdout object-id", index::merge_file),
    verb("mergetool", "tool-help", "tool-help", |git, _| index::write_somewhere(git)),
    verb("sparse-checkout", "n|dry-run", "dry-run", index::sparse_checkout),

    verb("checkout", "b|create= B|force-create= orphan= d|detach f|force p|patch t|track? m|merge ours theirs \
        conflict= pathspec-from-file= U|unified= inter-hunk-context=", "", checkout::checkout),
    verb("switch", "c|create= C|force-create= orphan= d|detach f|force discard-changes t|track? conflict=", "",
        checkout::switch),
    verb("restore", "s|source= S|staged W|worktree p|patch conflict= pathspec-from-file= U|unified= \
         inter-hunk-context=", "", checkout::restore),
    verb("reset", "soft mixed hard merge keep p|patch pathspec-from-file= U|unified= inter-hunk-context=", "",
         checkout::reset),
    verb("bisect", "+", "", checkout::bisect),
    verb("stash", "u|include-untracked a|all p|patch S|staged m|message= index pathspec-from-file= U|unified= \
         inter-hunk-context= label-ours= label-theirs= label-base=", "", stash::stash),

    verb("merge", "continue abort quit squash commit ff ff-only m|message= F|file= s|strategy= X|strategy-option= \
        S|gpg-sign? cleanup= into-name=", "", history::merge),
    verb("cherry-pick", history::PICK, "", history::merge),
    verb("revert", history::PICK, "", history::revert),
    verb("am", "r|resolved|continue skip abort quit retry show-current-patch? directory= exclude= include= p= C= S?",
        "show-current-patch", history::revert),
    verb("rebase", "continue skip abort quit edit-todo show-current-patch onto= root update-refs x|exec= s|strategy= \
        X|strategy-option= C= S|gpg-sign? r|rebase-merges? whitespace= empty= trailer=", "show-current-patch",
         history::rebase),
    verb("replay", "onto= advance= revert= ref= contained ref-action=", "", history::replay),
    verb("history", "dry-run update-refs= empty=", "dry-run", history::history),
    verb("filter-branch", "setup= env-filter= tree-filter= index-filter= parent-filter= msg-filter= commit-filter= \
        tag-name-filter= subdirectory-filter= original= state-branch= d=", "", history::filter_branch),
    verb("fast-import quiltimport send-pack receive-pack hook for-each-repo", "", "", |git, _| git.unknown()),

    verb("branch", "d|delete D m|move M c|copy C f|force r|remotes a|all l|list show-current contains no-contains \
        merged no-merged points-at= sort= format= u|set-upstream-to= unset-upstream edit-description t|track? \
        v|verbose delete-merged= dry-run forked= with without",
        "list contains no-contains merged no-merged points-at dry-run forked with without", branch::branch),
    verb("update-ref", "d no-deref stdin z m=", "", branch::update_ref),
    verb("symbolic-ref", "d|delete short m=", "", branch::symbolic_ref),
    verb("reflog", "n|dry-run all updateref expire= expire-unreachable=", "dry-run", branch::reflog),
    verb("refs", "dry-run ref-format= message= no-deref", "dry-run", branch::refs),
    verb("tag", "l|list n? v|verify contains no-contains merged no-merged points-at sort= format= m|message= F|file= \
        u=",
        "list n verify contains no-contains merged no-merged points-at", unowned_with_operands),
    verb("replace", "l|list format=", "list", unowned_with_operands),
    verb("notes", "ref= m|message= F|file= C= c= n|dry-run", "dry-run",
        |git, args| unowned_if(git, args, "add append copy edit merge remove prune")),

    verb("fetch", remote::FETCH, "dry-run", remote::fetch),
    verb("pull", remote::FETCH, "dry-run", remote::pull),
    verb("push", "n|dry-run f|force force-with-lease? force-if-includes d|delete branches|all mirror tags prune repo= \
        o|push-option= receive-pack= exec= recurse-submodules=", "dry-run", remote::push),
    verb("remote", "t|track= m|master=", "", config::remote),
    verb("config", "+get get-all get-regexp get-urlmatch get-color get-colorbool l|list e|edit unset unset-all add \
        replace-all rename-section remove-section global system local worktree f|file= blob= t|type= default= \
        comment= value= all",
        "get get-all get-regexp get-urlmatch get-color get-colorbool list", config::config),

    verb("worktree", "b= B= d|detach orphan reason= expire= n|dry-run", "dry-run", worktree::worktree),
    verb("init", "b|initial-branch= template= separate-git-dir= object-format= ref-format= shared?", "",
        worktree::init),
    verb("clone", "b|branch= o|origin= c|config= u|upload-pack= j|jobs= depth= filter= reference= reference-if-able= \
        template= separate-git-dir= shallow-since= shallow-exclude= revision= ref-format= bare mirror \
         server-option= bundle-uri=", "", worktree::clone),
    verb("submodule", "+", "", worktree::submodule),
    verb("lfs", "+", "", index::lfs),
];

fn unowned_with_operands(git: &mut Git, args: &Args) {
    if !args.operands.is_empty() {
        git.emit(Op::Unowned);
    }
}

fn unowned_if(git: &mut Git, args: &Args, subcommands: &str) {
    if args.operand(0).is_some_and(|subcommand| is_among(subcommand, subcommands)) {
        git.emit(Op::Unowned);
    }
}
