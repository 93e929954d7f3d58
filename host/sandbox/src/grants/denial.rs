//! What the user and the driver are told about an attempt that was refused.

use caisson_model::setup::TCP_CAVEAT;

/// An attempt that was refused, and what the user can do about it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Denial {
    /// This completes "the driver may not …".
    attempt: String,
    reason: Option<String>,
    /// This is the line under `allow` that would permit the attempt.
    line: Option<String>,
    /// The reason is for the user alone.
    private: bool,
}

impl Denial {
    pub(crate) fn of(attempt: impl Into<String>) -> Self {
        Self {
            attempt: attempt.into(),
            reason: None,
            line: None,
            private: false,
        }
    }

    pub(crate) fn because(self, reason: impl ToString) -> Self {
        Self {
            reason: Some(reason.to_string()),
            ..self
        }
    }

    pub(crate) fn allowed_by(self, key: &str, entry: impl serde::Serialize) -> Self {
        Self {
            line: Some(format!("{key}: {}", serde_json::json!([entry]))),
            ..self
        }
    }

    pub(crate) fn privately(self) -> Self {
        Self {
            private: true,
            ..self
        }
    }

    pub(crate) fn on_redirect(self) -> Self {
        Self {
            attempt: format!("follow a redirect and {}", self.attempt),
            ..self
        }
    }

    pub(crate) fn rewritten(self, rewrite: impl Fn(String) -> String) -> Self {
        Self {
            attempt: rewrite(self.attempt),
            reason: self.reason.map(&rewrite),
            line: self.line.map(&rewrite),
            ..self
        }
    }

    /// Returns what the driver itself is told, which leaves out a private reason.
    pub(crate) fn message_for(&self, driver: &str) -> String {
        if self.private {
            Self::of(&self.attempt).message(driver)
        } else {
            self.message(driver)
        }
    }

    pub(crate) fn message(&self, driver: &str) -> String {
        format!("driver `{driver}` {}", self.complaint(driver))
    }

    /// Returns the message without its subject, for the log, which names the driver itself.
    pub(crate) fn complaint(&self, driver: &str) -> String {
        let mut message = format!("may not {}", self.attempt);
        if let Some(reason) = &self.reason {
            message += &format!(": {reason}");
        }
        if let Some(line) = &self.line {
            let key = driver.split('[').next().unwrap_or(driver);
            message += &format!("; to allow it, add `{line}` under `drivers.{key}.allow`");
            if line.starts_with("tcp:") {
                message += &format!(" ({TCP_CAVEAT})");
            }
        }
        message
    }
}
