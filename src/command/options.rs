//! One parser for the options of git and of other programs.

use super::text::Text;

/// A program's options, separated by spaces: `"f|force m|message= S|gpg-sign?"`.
///
/// An option goes by the last of its spellings. With `=` it takes a value, with `?` only an attached one. A leading `+`
/// means that options end at the first operand. Options that are not listed count as flags, so a list needs only those
/// that matter, those that take a value, and those that would else pass for an abbreviation of a listed one.
pub type Spec = &'static str;

#[derive(Clone, Copy)]
struct Declared(&'static str);

impl Declared {
    fn all(spec: Spec) -> impl Iterator<Item = Self> {
        spec.trim_start_matches('+').split_ascii_whitespace().map(Self)
    }

    fn spellings(self) -> impl Iterator<Item = &'static str> {
        self.0.trim_end_matches(['=', '?']).split('|')
    }

    fn name(self) -> &'static str {
        self.spellings().last().unwrap_or_default()
    }

    /// The option that `--<word>` stands for, and whether it is switched on.
    fn long(spec: Spec, word: &str) -> Option<(Self, bool)> {
        let opposite = word.strip_prefix("no-").map_or_else(|| format!("no-{word}"), str::to_owned);
        // Where an abbreviation is ambiguous the program fails, but an older version of it may not.
        let find = |test: &dyn Fn(&str) -> bool| {
            Self::all(spec).find(|option| option.spellings().any(|s| s.len() > 1 && test(s)))
        };
        (find(&|spelling| spelling == word).map(|option| (option, true)))
            .or_else(|| find(&|spelling| spelling == opposite).map(|option| (option, false)))
            .or_else(|| find(&|spelling| spelling.starts_with(word)).map(|option| (option, true)))
            .or_else(|| find(&|spelling| spelling.starts_with(&opposite)).map(|option| (option, false)))
    }
}

struct Given {
    name: &'static str,
    on: bool,
    value: Option<Text>,
}

/// A parsed command line.
#[derive(Default)]
pub struct Args {
    pub spec: Spec,
    given: Vec<Given>,
    pub operands: Vec<Text>,
    /// How many operands came before `--`, if it was there.
    pub dashes: Option<usize>,
    /// It only asks for help or a version.
    pub help: bool,
    /// Some option is not in the spec.
    pub unlisted: bool,
}

impl Args {
    pub fn parse(spec: Spec, words: &[Text]) -> Self {
        let mut args = Self { spec, ..Self::default() };
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if matches!(word.as_str(), "--" | "--end-of-options") {
                args.dashes = (word.as_str() == "--").then_some(args.operands.len());
                break;
            } else if let Some(long) = word.strip_prefix("--") {
                args.long(long, &mut words);
            } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                args.bundle(letters, &mut words);
            } else {
                args.operands.push(word.clone());
                if spec.starts_with('+') {
                    break;
                }
            }
        }
        args.operands.extend(words.cloned());
        args
    }

    fn long(&mut self, word: &str, rest: &mut std::slice::Iter<Text>) {
        let (word, attached) = word.split_once('=').map_or((word, None), |(word, value)| (word, Some(value.into())));
        let Some((option, on)) = Declared::long(self.spec, word) else {
            self.help |= matches!(word, "help" | "version");
            self.unlisted = true;
            return;
        };
        let value = attached.or_else(|| (on && option.0.ends_with('=')).then(|| rest.next().cloned()).flatten());
        self.given.push(Given { name: option.name(), on, value });
    }

    fn bundle(&mut self, letters: &str, rest: &mut std::slice::Iter<Text>) {
        // No real bundle is this long, and each letter costs a pass over the spec.
        for (at, letter) in letters.char_indices().take(32) {
            let (spelled, attached) = letters[at..].split_at(letter.len_utf8());
            let Some(option) = Declared::all(self.spec).find(|option| option.spellings().any(|s| s == spelled)) else {
                self.help |= letters == "h";
                self.unlisted = true;
                continue;
            };
            let takes_rest = option.0.ends_with(['=', '?']);
            let value = match attached {
                "" if option.0.ends_with('=') => rest.next().cloned(),
                _ => (takes_rest && !attached.is_empty()).then(|| attached.into()),
            };
            self.given.push(Given { name: option.name(), on: true, value });
            if takes_rest {
                break;
            }
        }
    }

    fn named(&self, name: &'static str) -> impl DoubleEndedIterator<Item = &Given> {
        self.given.iter().filter(move |given| given.name == name)
    }

    /// Whether the option was last switched on or off.
    pub fn switch(&self, name: &'static str) -> Option<bool> {
        self.named(name).next_back().map(|given| given.on)
    }

    pub fn has(&self, name: &'static str) -> bool {
        self.switch(name) == Some(true)
    }

    /// Whether any of the options in a list is on.
    pub fn any(&self, names: &'static str) -> bool {
        names.split_ascii_whitespace().any(|name| self.has(name))
    }

    pub fn count(&self, name: &'static str) -> usize {
        self.named(name).rev().take_while(|given| given.on).count()
    }

    pub fn value(&self, name: &'static str) -> Option<&Text> {
        self.named(name).next_back()?.value.as_ref()
    }

    pub fn values(&self, name: &'static str) -> impl Iterator<Item = &Text> {
        self.named(name).filter_map(|given| given.value.as_ref())
    }

    pub fn operand(&self, index: usize) -> Option<&str> {
        self.operands.get(index).map(Text::as_str)
    }

    /// The operands from `index` on.
    pub fn after(&self, index: usize) -> &[Text] {
        self.operands.get(index..).unwrap_or_default()
    }
}
