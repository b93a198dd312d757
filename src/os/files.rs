//! Files: what they are, whether they changed, and how to replace and lock them.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, CWD, FileType, statat};

use crate::model::{Stamp, Time, digest};

/// File times come from a clock that ticks only this often, at worst, and so may lag the one that programs read.
pub const CLOCK_TICK: Duration = Duration::from_millis(20);

/// What `lstat` says, with times in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub kind: FileType,
    pub permissions: u32,
    pub size: u64,
    pub inode: u64,
    pub owner: u32,
    pub modified: i64,
    pub changed: i64,
}

impl Stat {
    pub fn of(path: &Path) -> io::Result<Self> {
        Self::at(CWD, path)
    }

    pub fn at(dir: impl AsFd, path: &Path) -> io::Result<Self> {
        Ok(statat(dir, path, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    pub fn stamp(&self) -> Stamp {
        let fields = [self.size, self.inode, self.modified as u64, self.changed as u64];
        Stamp(digest(fields.map(u64::to_le_bytes).as_flattened()))
    }

    pub fn changed_at(&self) -> Time {
        Time(self.changed.max(0) as u64 / 1000)
    }

    pub fn is_executable(&self) -> bool {
        self.permissions & 0o100 != 0
    }

    pub fn is_dir(&self) -> bool {
        self.kind == FileType::Directory
    }

    pub fn is_symlink(&self) -> bool {
        self.kind == FileType::Symlink
    }
}

impl From<rustix::fs::Stat> for Stat {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
    fn from(stat: rustix::fs::Stat) -> Self {
        let nanos = |seconds: i64, nanos: i64| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
        Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            permissions: stat.st_mode as u32 & 0o777,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            owner: stat.st_uid,
            modified: nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }
}

pub fn stamp(path: &Path) -> Stamp {
    Stat::of(path).map(|stat| stat.stamp()).unwrap_or_default()
}

/// One stamp for several files.
pub fn joint_stamp(paths: impl IntoIterator<Item = PathBuf>) -> Stamp {
    Stamp(digest(&paths.into_iter().flat_map(|path| stamp(&path).0.to_le_bytes()).collect::<Vec<u8>>()))
}

/// Whether anything is at `path`, a dangling symlink too.
pub fn exists(path: &Path) -> bool {
    Stat::of(path).is_ok()
}

/// Whether `dir` has its entry `name` under another letter case too.
pub fn ignores_case(dir: &Path, name: &str) -> bool {
    let swap = |c: char| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
    let inode = |name: &str| Stat::of(&dir.join(name)).map(|stat| stat.inode);
    inode(&name.chars().map(swap).collect::<String>()).is_ok_and(|other| inode(name).is_ok_and(|own| own == other))
}

pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Fails unless this process may write in `path` or, if that is missing, in the nearest directory above it.
pub fn require_writable(path: &Path) -> io::Result<()> {
    let nearest = path.ancestors().find(|path| exists(path)).unwrap_or(path);
    Ok(rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK)?)
}

/// When `path` last changed or, if it is gone, the directory that held it.
pub fn changed_at(path: &Path) -> Time {
    path.ancestors().find_map(|path| Stat::of(path).ok()).map(|stat| stat.changed_at()).unwrap_or_default()
}

/// An absolute path with `.`, `..` and symlinks resolved. Unlike [`fs::canonicalize`], it need not exist.
pub fn canonical(path: &Path) -> PathBuf {
    fn resolve(mut done: PathBuf, rest: &Path, links_left: &mut u8) -> PathBuf {
        for component in rest.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = done.pop(),
                other => {
                    done.push(other);
                    if let Some(target) = fs::read_link(&done).ok().filter(|_| *links_left > 0) {
                        *links_left -= 1;
                        done.pop();
                        done = resolve(done, &target, links_left);
                    }
                }
            }
        }
        done
    }
    // The system's answer comes first because it also corrects letter case, where the file system ignores that.
    fs::canonicalize(path).unwrap_or_else(|_| {
        let resolved = resolve(PathBuf::new(), path, &mut 40);
        let existing = resolved.ancestors().find_map(|dir| Some((fs::canonicalize(dir).ok()?, dir)));
        let respelled = existing.and_then(|(real, dir)| Some((real, resolved.strip_prefix(dir).ok()?)));
        respelled.map_or_else(|| resolved.clone(), |(real, rest)| real.components().chain(rest.components()).collect())
    })
}

/// Read a file of a few lines without asking for its size, which files in `/proc` do not tell.
pub fn read_small(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(1024);
    File::open(path)?.take(1 << 20).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Options for a file that only its owner may read.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    options
}

/// Make one directory that only its owner may enter. Never its parents: they may have been deleted on purpose.
pub fn make_private_dir(path: &Path) -> io::Result<()> {
    match fs::DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}

/// Flush to the disk. [`File::sync_all`] would also empty the drive's cache on macOS, at twenty times the cost.
pub fn sync(file: &File) -> io::Result<()> {
    Ok(rustix::fs::fsync(file)?)
}

/// How the file is named from which [`replace`] makes another. One that stays is a crash's.
pub const DRAFT: &str = ".git-lease-draft-";

/// Replace a file in one step, unless it has that content already. Returns whether it changed.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<bool> {
    let has_mode = fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & 0o777 == mode);
    if has_mode && fs::read(path).is_ok_and(|old| old == content) {
        return Ok(false);
    }
    let mut file = tempfile::NamedTempFile::with_prefix_in(DRAFT, path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    file.as_file().set_permissions(fs::Permissions::from_mode(mode))?;
    sync(file.as_file())?;
    file.persist(path)?;
    Ok(true)
}

/// Remove a file or a directory with all in it. One that is not there is no error.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed =
        Stat::of(path).and_then(|stat| if stat.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) });
    removed.or_else(|error| if is_missing(&error) { Ok(()) } else { Err(error) })
}

/// The entries of a directory, sorted. One that cannot be read has none.
pub fn list(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A kernel lock, which ends with the value or with the process.
#[derive(Debug)]
pub struct Lock(File);

impl Drop for Lock {
    /// Closing would not do: a child that another thread has forked shares the file until it has started its program.
    fn drop(&mut self) {
        let _ = fs4::FileExt::unlock(&self.0);
    }
}

impl Lock {
    pub fn exclusive(path: &Path, patience: Duration) -> io::Result<Self> {
        Self::acquire(path, patience, fs4::FileExt::try_lock)
    }

    pub fn shared(path: &Path, patience: Duration) -> io::Result<Self> {
        Self::acquire(path, patience, fs4::FileExt::try_lock_shared)
    }

    /// Polls, because `flock` has no timeout and a holder that hangs must not wedge anyone.
    fn acquire(
        path: &Path,
        patience: Duration,
        attempt: fn(&File) -> Result<(), fs4::TryLockError>,
    ) -> io::Result<Self> {
        let (file, start) = (private().open(path)?, Instant::now());
        loop {
            match attempt(&file) {
                Ok(()) => return Ok(Self(file)),
                Err(fs4::TryLockError::Error(error)) => return Err(error),
                Err(fs4::TryLockError::WouldBlock) if start.elapsed() >= patience => {
                    return Err(io::Error::new(io::ErrorKind::TimedOut, "another process holds the lock"));
                }
                Err(fs4::TryLockError::WouldBlock) => {
                    std::thread::sleep(
                        (start.elapsed() / 8).clamp(Duration::from_micros(50), Duration::from_millis(5)),
                    );
                }
            }
        }
    }
}

/// Make one directory that anyone may read, whatever the umask.
pub fn make_public_dir(dir: &Path) -> io::Result<()> {
    if !exists(dir) {
        fs::create_dir(dir)?;
        fs::set_permissions(dir, PermissionsExt::from_mode(0o755))?;
    }
    Ok(())
}
