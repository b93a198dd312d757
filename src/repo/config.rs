//! Git's config, and the guard's settings in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use gix::config::file::{Metadata, includes, init};
use gix::config::{File, Source};

use crate::model::{Name, Paths, Settings, ignore_patterns, shown};
use crate::os::files;

pub struct Config(File);

impl Config {
    /// The system's, the user's and the repository's files, with what they include.
    pub fn load(common_dir: &Path) -> Result<Self> {
        let local = common_dir.join("config");
        Self::read(Some((common_dir, local.clone())))
            .with_context(|| format!("cannot read {}, or a file beside it", shown(&local)))
    }

    /// The system's and the user's files.
    pub fn global() -> Result<Self> {
        Self::read(None).context("cannot read git's global config")
    }

    fn read(local: Option<(&Path, PathBuf)>) -> Result<Self> {
        let shared = [Source::System, Source::Git, Source::User]
            .into_iter()
            .filter_map(|source| Some((source, source.storage_location(&mut |name| std::env::var_os(name))?)));
        let git_dir = local.as_ref().map(|(git_dir, _)| *git_dir);
        let mut files = shared
            .chain(local.map(|(_, path)| (Source::Local, path)))
            .map(|(source, path)| Metadata::from(source).at(path));
        let home = std::env::home_dir();
        let interpolate = gix::config::path::interpolate::Context { home_dir: home.as_deref(), ..Default::default() };
        let includes =
            includes::Options::follow(interpolate, includes::conditional::Context { git_dir, branch_name: None });
        let options = init::Options { includes, lossy: true, ignore_io_errors: true };
        Ok(Self(File::from_paths_metadata_buf(&mut files, &mut Vec::new(), false, options)?.unwrap_or_default()))
    }

    /// One file, without what it includes.
    pub fn of_file(path: &Path) -> Option<Self> {
        File::from_path_no_includes(path.to_owned(), Source::Local).ok().map(Self)
    }

    pub fn values(&self, key: &str) -> Vec<String> {
        self.0.strings(key).unwrap_or_default().iter().map(|value| value.to_str_lossy().into_owned()).collect()
    }

    pub fn value(&self, key: &str) -> Option<String> {
        self.values(key).pop()
    }

    /// The values that are paths, which need not be UTF-8.
    pub fn raw_values(&self, key: &str) -> Vec<Name> {
        self.0.strings(key).unwrap_or_default().into_iter().map(Name::new).collect()
    }

    /// The value that the repository itself sets.
    pub fn local(&self, key: &str) -> Option<String> {
        self.0.string_filter(key, |meta| meta.source == Source::Local).map(|value| value.to_string())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.0.boolean(key).ok().flatten()
    }

    pub fn subsections(&self, section: &str) -> Vec<String> {
        let sections = self.0.sections_by_name(section).into_iter().flatten();
        sections.filter_map(|found| Some(found.header().subsection_name()?.to_string())).collect()
    }

    /// Every file that has a say.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = self.0.sections().filter_map(|section| section.meta().path.clone()).collect();
        files.sort();
        files.dedup();
        files
    }

    /// The repository's own keys in `section` whose subsection and name pass `wanted`.
    pub fn local_keys(
        &self,
        section: &str,
        wanted: impl Fn(Option<&[u8]>, &str) -> bool,
    ) -> BTreeMap<String, Vec<Name>> {
        let mut keys: BTreeMap<String, Vec<Name>> = BTreeMap::new();
        let own = self.0.sections_by_name(section).into_iter().flatten();
        for found in own.filter(|found| found.meta().source == Source::Local && found.meta().level == 0) {
            let subsection = found.header().subsection_name();
            let names: std::collections::BTreeSet<String> =
                found.value_names().map(|name| name.to_lowercase()).collect();
            for name in names.iter().filter(|name| wanted(subsection.map(|name| name.as_bytes()), name)) {
                let key =
                    subsection.map_or_else(|| format!("{section}.{name}"), |sub| format!("{section}.{sub}.{name}"));
                keys.entry(key).or_default().extend(found.values(name).into_iter().map(Name::new));
            }
        }
        keys
    }

    /// The keys that break or mislabel the work of every worktree when a leaked `GIT_DIR` gets them set.
    pub fn shared_keys(&self) -> BTreeMap<String, Vec<Name>> {
        let mut keys = self.local_keys("core", |_, name| matches!(name, "bare" | "worktree" | "hookspath"));
        keys.extend(self.local_keys("user", |_, _| true));
        keys
    }

    /// The settings. One that cannot be read keeps its default, and [`Self::bad_settings`] names it.
    pub fn settings(&self) -> Settings {
        let defaults = Settings::default();
        let exclude =
            self.raw_values("lease.exclude").into_iter().flat_map(|pattern| ignore_patterns(&pattern)).collect();
        Settings {
            enabled: self.flag("lease.enabled"),
            strict: self.flag("lease.strict").unwrap_or(defaults.strict),
            idle_after: self.duration("lease.idleAfter").unwrap_or(defaults.idle_after),
            mutating_tools: self.values("lease.mutatingTool"),
            exclude: Paths { include: exclude, ..Paths::default() },
            max_age: self.duration("lease.maxAge").unwrap_or(defaults.max_age),
            max_size: self.size("lease.maxSize").unwrap_or(defaults.max_size),
            max_file_size: self.size("lease.maxFileSize").unwrap_or(defaults.max_file_size),
        }
    }

    /// A message for each setting that is there but cannot be read.
    pub fn bad_settings(&self) -> Vec<String> {
        let flags = ["lease.enabled", "lease.strict"].map(|key| (key, self.flag(key).is_some(), "true or false"));
        let durations = ["lease.idleAfter", "lease.maxAge"]
            .map(|key| (key, self.duration(key).is_some(), "such as 90s, 10m or 14d"));
        let sizes = ["lease.maxSize", "lease.maxFileSize"]
            .map(|key| (key, self.size(key).is_some(), "such as 500k, 32m or 1g"));
        let unread = [flags, durations, sizes].into_iter().flatten().filter(|(_, is_read, _)| !is_read);
        unread
            .filter_map(|(key, _, form)| {
                Some(format!(
                    "{key} is {:?}, so its default applies. Give a value: {form}",
                    Name::new(self.value(key)?)
                ))
            })
            .collect()
    }

    fn size(&self, key: &str) -> Option<u64> {
        self.0.integer(key).ok().flatten()?.try_into().ok()
    }

    fn duration(&self, key: &str) -> Option<Duration> {
        let text = self.value(key)?.to_lowercase();
        text.parse().map(Duration::from_secs).ok().or_else(|| humantime::parse_duration(&text).ok())
    }
}

/// The file that `git config --global` writes.
pub fn global_config() -> Result<PathBuf> {
    let location = |source: Source| source.storage_location(&mut |name| std::env::var_os(name));
    let (home, xdg) = (location(Source::User).context("HOME is not set")?, location(Source::Git));
    Ok(xdg.filter(|xdg| !files::exists(&home) && files::exists(xdg)).unwrap_or(home))
}
