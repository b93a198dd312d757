//! What each program does. One that is not listed here is an [`Op::Run`](crate::model::Op::Run).

mod effect;
mod files;
mod find;
mod patch;
mod print;
mod rewrite;
mod wrappers;

pub use effect::{Effect, touch, touch_all};
pub use patch::patch_paths;
pub use print::printf;
pub use wrappers::{for_each, split_words, with_arguments};

use super::git;
use super::options::{Args, Spec};
use super::shell::{Shell, Status};
use super::text::{Text, basename, is_among, is_known};

/// Programs that change no file, or none that a lease covers: directories alone are not tracked.
const READERS: &str = "ack ag apropos b2sum b3sum base32 bat bc bindkey cal cksum clear cloc cmp col \
    colordiff column comm compgen cut date dc delta df diff diff3 diffstat difft dig dirs du egrep exa expand expr \
    eza factor fgrep file fmt fold free fzf getconf getent groups hd head help hexdump history host hostname id info \
    jobs join jq kill less locale locate logname look lsb_release lscpu lsof man md5 md5sum more netstat nl nm nproc \
    nslookup numfmt objdump od paste pbcopy pbpaste pgrep pidof ping pr print printenv ps pstree readelf rev rmdir \
    scc sha1sum sha224sum sha256sum sha384sum sha512sum shasum shellcheck size ss stat strings sum sw_vers sync tac \
    tail times tokei top tput tr tree tsort tty type uname unexpand uptime users uuidgen vm_stat w wc whatis whence \
    where whereis who whoami xxd xzcat yes zcat zgrep zipinfo";

enum Program {
    /// Its arguments say what it does to files.
    Acts(Spec, fn(&mut Shell, &Args)),
    /// What it prints may be known.
    Prints(fn(&mut Shell, &[Text]) -> Option<Text>),
    /// It sees to its own output and status.
    Runs(fn(&mut Shell, &str, &[Text]) -> Status),
}

fn lookup(name: &str) -> Option<Program> {
    use Program::{Acts, Prints, Runs};
    Some(match name {
        "git" | "git-lease" => Runs(git::run),
        "gh" => Runs(git::gh),

        "echo" => Prints(print::echo),
        "printf" => Prints(print::printf),
        "cat" => Prints(print::cat),
        "pwd" => Prints(print::pwd),
        "dirname" => Prints(print::dirname),
        "basename" => Prints(print::basename),
        "realpath" => Prints(print::realpath),
        "readlink" => Prints(print::readlink),
        "which" => Prints(print::which),
        "ls" => Prints(print::ls),
        "seq" => Prints(print::seq),
        "grep" | "rg" => Prints(print::grep),
        "mktemp" => Prints(print::mktemp),
        "mkdir" => Prints(files::mkdir),
        "true" | "false" | "test" | "[" => Prints(|_, _| None),

        "sh" | "bash" | "zsh" | "dash" | "ash" | "ksh" => Runs(wrappers::shell),
        "env" | "sudo" | "doas" => Runs(wrappers::env),
        "arch" => Runs(wrappers::arch),
        "xargs" => Runs(wrappers::xargs),
        "find" | "gfind" => Runs(find::find),
        "fd" | "fdfind" => Acts("x|exec X|exec-batch e= t= d= E=", find::fd),
        "perl" | "ruby" => Runs(rewrite::interpreter),
        // Others change files meanwhile, which is what polling loops wait for.
        "sleep" | "wait" => Acts("", |shell, _| shell.machine.disturbed = true),

        "rm" | "grm" | "unlink" => Acts("r|R|recursive d|dir", files::rm),
        "trash" | "trash-put" | "rimraf" => {
            Acts("", |shell, args| effect::touch_all(shell, &args.operands, Effect::Delete))
        }
        "mv" | "gmv" => Acts(files::COPY, files::mv),
        "cp" => Acts(files::COPY, files::cp),
        "gcp" => Acts(files::COPY, files::gnu_cp),
        "ln" => Acts(files::COPY, files::ln),
        "install" => Acts(files::INSTALL, files::install),
        "rsync" => Acts(files::RSYNC, files::rsync),
        "tee" | "sponge" => Acts("a|append", files::tee),
        "touch" => Acts("d|date= r|reference= t= A=", files::create),
        "truncate" | "shred" => Acts("s|size= r|reference= n|iterations=", files::tee),
        "chmod" | "chown" | "chgrp" => Acts("reference= R|recursive c f v h H L P", files::chmod),
        "dd" => Acts("", files::dd),
        "tar" | "gtar" | "bsdtar" => Runs(rewrite::tar),
        "unzip" => Acts("d= P= l p t v Z c", rewrite::unzip),
        "gzip" | "bzip2" | "xz" | "gunzip" | "bunzip2" | "unxz" => Acts(rewrite::COMPRESS, rewrite::compress),
        "sed" | "gsed" => Acts("I|i|in-place? e|expression= f|file= l|line-length= follow-symlinks", rewrite::sed),
        "awk" | "gawk" | "mawk" | "nawk" => Acts("+i|include= f|file= v|assign= F|field-separator=", rewrite::awk),
        "yq" => Acts("i|inplace o|output-format= p|input-format= I|indent=", rewrite::yq),
        "sd" => Acts("p|preview f|flags= n|max-replacements=", rewrite::sd),
        "dos2unix" | "unix2dos" => Acts("i|info?", rewrite::convert),
        "sort" | "shuf" | "iconv" => Acts("o|output= k= t= S= T= h", rewrite::output),
        "base64" => Acts("o|output=", rewrite::base64),
        "uniq" => Acts("f= s= w=", |shell, args| effect::touch_all(shell, args.after(1), Effect::REPLACE)),
        "curl" => Acts(rewrite::CURL, rewrite::curl),
        "wget" => Acts("O|output-document= P|directory-prefix= spider", rewrite::wget),
        "patch" => Acts(patch::PATCH, patch::patch),
        "apply_patch" | "applypatch" => Acts("", patch::apply_patch),
        _ if wrappers::is_wrapper(name) => Runs(wrappers::wrapper),
        _ if rewrite::is_formatter(name) => Runs(rewrite::formatter),
        _ if is_among(name, READERS) => Prints(|_, _| None),
        _ => return None,
    })
}

/// Run the program that `words` name, in the step that has begun.
pub fn run(shell: &mut Shell, words: &[Text]) -> Status {
    let Some((path, words)) = words.split_first() else { return Status::Success };
    let name = basename(path);
    // A project's own `./test` or `scripts/install` is not the program of that name.
    let dir = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    let is_installed =
        dir.is_empty() || dir.ends_with(".bin/") || (dir.ends_with("bin/") && !dir.starts_with(['.', 'b']));
    let printed = match is_installed.then(|| lookup(name)).flatten() {
        None if matches!(words, [only] if matches!(only.as_str(), "--version" | "--help")) && dir.is_empty() => None,
        None => return shell.run_unknown(is_known(name)),
        Some(Program::Runs(run)) => return run(shell, name, words),
        Some(Program::Prints(print)) => print(shell, words),
        Some(Program::Acts(spec, act)) => {
            let args = Args::parse(spec, words);
            if !args.help {
                act(shell, &args);
            }
            None
        }
    };
    says(shell, &printed.unwrap_or_else(Text::unknown))
}

/// End a program that prints `text`. If all of that is known, so is its success.
pub fn says(shell: &mut Shell, text: &Text) -> Status {
    shell.print(text);
    if is_known(text) { Status::Success } else { Status::Either }
}

/// The end of a program whose output is not known.
pub fn unheard(shell: &mut Shell) -> Status {
    says(shell, &Text::unknown())
}
