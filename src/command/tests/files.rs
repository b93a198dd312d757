use std::path::Path;

use super::*;
use crate::command::{edit, patch_paths};

pub const PROGRAMS: &[(&str, &str)] = &[
    ("echo x > @B/app.txt", "b Replace[app.txt]"),
    ("ls &>> log 2>/dev/null", ". Write[log]"),
    ("{ ls; } >| ~/out", "/home/me/out Replace[all]"),
    ("> link/app.txt", "b Replace[app.txt]"),
    ("echo | tee -a @B/app.txt notes.md", "b Write[app.txt]; . Write[notes.md]"),
    ("rm -rf @B", "b Delete[all]"),
    ("rm @B", ""),
    ("cd /tmp && rm -rf @M/wt", "m Delete[wt]"),
    ("rm -rf link", ". Delete[link]"),
    ("rm -rf link/", "b Delete[all]"),
    ("rm -f *.txt *.o", ". Delete[app.txt]"),
    ("rm @B/lib/$(date)", "b Delete[?]"),
    ("rm -rf ../$(date)", "? Delete[?]"),
    ("mv @B/notes.md .", "b Delete[notes.md]; . Replace[notes.md]"),
    ("cp app.txt @B/", "b Replace[app.txt]"),
    ("cp -t @B/lib app.txt notes.md", "b Replace[lib/app.txt lib/notes.md]"),
    ("cp -r @B/lib/. lib", ". Replace[lib/util.txt]"),
    ("install -m 644 app.txt @B/x", "b Replace[x]"),
    ("ln -s @B other && echo > other/f", ". Write[other]; b Replace[f]"),
    ("rsync -a --delete /tmp/ @B/lib/", "b Replace[lib/file]; b Delete[lib/util.txt]"),
    ("rsync -an --delete /tmp/ @B/; rsync -a @B host:there", ""),
    ("sed -i.bak -e s/a/b/ @B/app.txt", "b Write[app.txt]"),
    ("sed -i '' s/a/b/ app.txt", ". Write[app.txt]"),
    ("perl -pi -e s/a/b/ @B/app.txt", "b Write[app.txt]"),
    ("npx prettier --write @B/app.txt", ". Run; b Write[app.txt]"),
    ("npx jest", ". Run"),
    ("chmod -x @B/app.txt; chmod 755 app.txt", "b Write[app.txt]; . Write[app.txt]"),
    ("touch app.txt new; truncate -s 0 @B/app.txt", ". Write[new]; b Replace[app.txt]"),
    ("dd if=/dev/zero of=@B/app.txt", "b Replace[app.txt]"),
    ("tar xzf x.tgz -C @B; tar tf x.tgz", "b Replace[?]"),
    ("curl -sSLo @B/x URL; sort -o app.txt app.txt", "b Replace[x]; . Replace[app.txt]"),
    ("patch -p1 -d @B < fix.diff; patch --dry-run < fix.diff", "b Write[?]"),
    ("find @B -name '*.txt' -delete", "b Delete[*.txt]"),
    ("find lib \\( -name '*.o' -o -name '*.a' \\) -delete", ". Delete[lib/*.o lib/*.a]"),
    ("find @M -name '*.o' -delete", "m Delete[*.o]; a Delete[*.o]; b Delete[*.o]"),
    ("find @M -name '*.o' -not -path '*/wt/*' -delete", "m Replace[?]"),
    ("find @B -name '*.txt' -print0 | xargs -0 sed -i s/a/b/", "b Write[*.txt]"),
    ("find @B -type f -exec rm {} +", "b Delete[*]"),
    ("find @M/wt -mindepth 1 -maxdepth 1 -exec rm -rf {} +", "a Delete[all]; b Delete[all]"),
    ("grep -rl x @B | xargs sed -i s/x/y/", "b Write[?]"),
    ("cd @B && git ls-files -z | xargs -0 rm", "b Replace[?]"),
    ("d=$(mktemp -d); cd $d && git commit", "/tmp/tmp.XXXXXXXXX0 Commit[]"),
    ("cd @B && apply_patch <<'E'\n*** Begin Patch\n*** Delete File: app.txt\n*** End Patch\nE", "b Delete[app.txt]"),
];

#[test]
fn programs_that_change_files() {
    check(PROGRAMS);
}

#[test]
fn bsds_options_are_read_beside_gnus() {
    check(&[
        ("arch; arch --help; arch -arm64", ""),
        ("arch -arm64 rm @B/app.txt", "b Delete[app.txt]"),
        ("arch -arch arm64e -c -d X -e TO=@B sh -c 'rm $TO/app.txt'", "b Delete[app.txt]"),
        ("arch -x86_64 make", ". Run"),
        ("xcrun --sdk macosx rm @B/app.txt", "b Delete[app.txt]"),
        ("base64 -i app.txt -o @B/app.txt; base64 -D --output=x", "b Replace[app.txt]; . Replace[x]"),
        ("base64 -di @B/app.txt; base64 -w0 @B/app.txt; base64 -i @B/app.txt -o -", ""),
        ("cp -R lib/ @B", "b Replace[util.txt lib/util.txt]"),
        ("cp -R lib @B", "b Replace[lib/util.txt]"),
        ("gcp -R lib/ @B", "b Replace[lib/util.txt]"),
        ("cp -Rt @B lib/", "b Replace[lib/util.txt]"),
        ("cp -a @B/lib/ new", ". Replace[new]"),
        ("find -s @B -name '*.txt' -delete", "b Delete[*.txt]"),
        ("find -X -dsx -- @B -name '*.txt' -delete", "b Delete[*.txt]"),
        ("find -Ef @B lib -name '*.txt' -delete", "b Delete[*.txt]; . Delete[lib/*.txt]"),
        ("find -O2 -D stat @B -d -name '*.txt' -delete", "b Delete[*.txt]"),
        ("find -d -name '*.o' -delete; find -s @B", ". Delete[*.o]"),
        ("install -B .old -f uchg app.txt @B/x", "b Replace[x]"),
        ("ln -sfh /tmp link", ". Replace[link]"),
        ("sed -I '' s/a/b/ @B/app.txt", "b Write[app.txt]"),
        ("sed -I.old -e s/a/b/ @B/app.txt", "b Write[app.txt]"),
        ("sed -i .old s/a/b/ @B/app.txt", "b Write[app.txt]"),
        ("sed -i -e s/a/b/ .env", ". Write[.env]"),
        ("touch -A 01 @B/app.txt", ""),
        ("echo @B/app.txt | xargs -S 4096 -R 2 -I{} rm {}", "b Delete[app.txt]"),
        ("echo app.txt notes.md | xargs -J % cp % @B/lib", "b Replace[lib/app.txt lib/notes.md]"),
        ("echo @B/app.txt | xargs -J % rm", "b Delete[app.txt]"),
    ]);
}

#[test]
fn edits_follow_symlinks_unless_they_remove() {
    let act = |path, removes| describe(&edit(Path::new(path), removes, true, &start(), &Fake::new(&[])));
    assert_eq!(act("lib/new", false), ". Replace[lib/new]");
    assert_eq!(act("/m/wt/a/app.txt", false), "a Replace[app.txt]");
    assert_eq!(act("link/app.txt", false), "b Replace[app.txt]");
    assert_eq!(act("link", true), ". Delete[link]");
    assert_eq!(act("../../../tmp/x", false), "/tmp/x Replace[all]");
}

#[test]
fn a_patch_names_its_files() {
    let patch = "*** Begin Patch\n*** Add File: new\n+*** Delete File: text\n*** Update File: old\n*** Move to: \
        ../moved\n@@\n *** Add File: context\n*** Delete File: gone\r\n*** End Patch";
    let expected = [("new", false), ("old", true), ("../moved", false), ("gone", true)];
    assert_eq!(patch_paths(patch), expected.map(|(path, removed)| (path.into(), removed)));
}
