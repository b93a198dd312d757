use std::fmt;
use std::str::FromStr;

use gix::ObjectId;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A 64-bit hash, for telling things apart without keeping them.
pub fn digest(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*blake3::hash(bytes).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

/// The id of a journal entry, snapshot or call: ten hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id(u64);

impl Id {
    pub const DIGITS: usize = 10;

    pub fn random() -> Self {
        use std::hash::{BuildHasher, RandomState};
        Self(RandomState::new().hash_one(()) >> (64 - 4 * Self::DIGITS))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:0width$x}", self.0, width = Self::DIGITS)
    }
}

impl FromStr for Id {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// Names an agent for good, while the session id that its client gives it may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AgentId(pub u64);

impl AgentId {
    /// Stands in where a call or a verdict needs an agent and a person is acting.
    pub const PERSON: Self = Self(0);
}

/// A git object id, which JSON holds in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oid(pub ObjectId);

impl Oid {
    /// `None` for anything but a full id, and for git's all-zero id.
    pub fn from_hex(hex: &[u8]) -> Option<Self> {
        ObjectId::from_hex(hex).ok().filter(|id| !id.is_null()).map(Self)
    }

    pub fn short(&self) -> impl fmt::Display + '_ {
        self.0.to_hex_with_len(10)
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Oid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_bytes(self.0.as_slice())
        }
    }
}

impl<'de> Deserialize<'de> for Oid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = if deserializer.is_human_readable() {
            ObjectId::from_hex(String::deserialize(deserializer)?.as_bytes()).ok()
        } else {
            ObjectId::try_from(<&[u8]>::deserialize(deserializer)?).ok()
        };
        id.map(Self).ok_or_else(|| D::Error::custom("not an object id"))
    }
}

/// A file's identity, size and times in one number: it changes whenever the file does. The default is "no file".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(pub u64);

/// A process, told apart from a later one with the same pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// When it started, in the kernel's own unit.
    pub started: u64,
    /// The boot and pid namespace in which `pid` means this process.
    pub realm: u64,
}
