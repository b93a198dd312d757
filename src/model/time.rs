use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// Microseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub u64);

impl Time {
    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64)
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self(u64::try_from(seconds).unwrap_or(0).saturating_mul(1_000_000))
    }

    pub fn seconds(self) -> i64 {
        (self.0 / 1_000_000) as i64
    }

    /// Zero if the clock has been set back.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    pub fn minus(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(span.as_micros() as u64))
    }

    /// Such as "20 min ago".
    pub fn ago(self, now: Time) -> String {
        match now.since(self).as_secs() {
            0..5 => "just now".to_owned(),
            seconds @ 5..90 => format!("{seconds} s ago"),
            seconds @ 90..7200 => format!("{} min ago", seconds / 60),
            seconds @ 7200..172_800 => format!("{} h ago", seconds / 3600),
            seconds => format!("{} days ago", seconds / 86_400),
        }
    }
}
