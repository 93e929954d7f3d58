//! Who held the lease, when, and how it went. None of it is sealed.
//!
//! These types implement serde's traits for embedders. A store never writes them that way, but
//! converts them to the structs of `caisson_formats`, so they are free to change.

use std::time::Duration;
use std::{fmt, fs};

use jiff::Timestamp;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

/// The process that took a lease.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Holder {
    pub user: String,
    pub host: String,
    pub pid: u32,
    pub command: String,
    pub since: Timestamp,
    /// When the lease ends unless it is renewed. Only the holder in an [`Error::Held`] has this,
    /// and only in a store whose leases expire.
    ///
    /// [`Error::Held`]: crate::Error::Held
    #[serde(skip)]
    pub expires_in: Option<Duration>,
    /// Names the running kernel and its pid namespace, within which `pid` means something.
    pub(crate) pid_space: Option<String>,
}

/// One holding of the lease.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    pub holder: Holder,
    /// The state's serial when the run began.
    pub serial: u64,
    /// This is `None` while the run goes on, and stays so if it was killed or cut off.
    pub ending: Option<Ending>,
    /// Until then, calls of an earlier run that lost its connection may be under way.
    pub(crate) unsettled_until_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ending {
    pub at: Timestamp,
    pub serial: u64,
    pub outcome: Outcome,
    pub summary: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    Failed,
    Interrupted,
    /// The run gave the lease back without doing its work, as when its plan was declined.
    Abandoned,
}

impl Holder {
    pub(crate) fn this_process(command: &str) -> Self {
        Self {
            user: whoami::username()
                .unwrap_or_else(|_| format!("uid {}", rustix::process::getuid().as_raw())),
            host: host_name(),
            pid: std::process::id(),
            command: command.to_owned(),
            since: Timestamp::now(),
            expires_in: None,
            pid_space: pid_space(),
        }
    }

    /// Only a process on this very machine can be known to be gone.
    pub(crate) fn is_known_dead(&self) -> bool {
        if self.pid_space.is_none() || self.pid_space != pid_space() {
            return false;
        }
        match i32::try_from(self.pid).ok().and_then(Pid::from_raw) {
            Some(pid) => test_kill_process(pid) == Err(Errno::SRCH),
            None => false,
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (user, host, command) = (
            self.user.escape_debug(),
            self.host.escape_debug(),
            self.command.escape_debug(),
        );
        write!(
            f,
            "{user}@{host} (pid {}, running `{command}` since {:.0})",
            self.pid, self.since
        )
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Abandoned => "abandoned",
        })
    }
}

pub(crate) fn host_name() -> String {
    whoami::hostname().unwrap_or_else(|_| "unknown".into())
}

fn pid_space() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!(
        "{} {}",
        boot.trim(),
        fs::read_link("/proc/self/ns/pid").ok()?.display()
    ))
}
