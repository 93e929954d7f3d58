//! What the user and the driver are told about an attempt that was refused.

/// An attempt that was refused, and what the user can do about it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Denial {
    /// This completes "the driver may not …".
    attempt: String,
    reason: Option<String>,
    /// This is the line under `allow` that would permit the attempt.
    line: Option<String>,
    /// This is what to know before adding that line.
    caveat: Option<&'static str>,
    /// The reason is for the user alone.
    private: bool,
}

impl Denial {
    pub(crate) fn of(attempt: impl Into<String>) -> Self {
        Self {
            attempt: attempt.into(),
            reason: None,
            line: None,
            caveat: None,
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

    /// No grant would help an offline driver, so none is suggested.
    pub(crate) fn while_offline(self) -> Self {
        if self.line.is_none() {
            return self;
        }
        Self::of(self.attempt).because("this command gives drivers none of their grants")
    }

    pub(crate) fn with_caveat(self, caveat: &'static str) -> Self {
        Self {
            caveat: Some(caveat),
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
            if let Some(caveat) = self.caveat {
                message += &format!(" ({caveat})");
            }
        }
        message
    }
}
