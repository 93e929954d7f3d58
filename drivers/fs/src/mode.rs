//! Permission bits, spelled in octal.

use caisson_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(extend("pattern" = "^(0o?)?[0-7]{3,4}$"))]
pub(crate) struct Mode(pub(crate) u32);

impl Mode {
    pub(crate) fn for_file() -> Self {
        Self(0o644)
    }

    pub(crate) fn for_directory() -> Self {
        Self(0o755)
    }

    /// Returns whether the mode keeps anybody from reading.
    pub(crate) fn is_private(self) -> bool {
        self.0 & 0o044 != 0o044
    }

    pub(crate) fn check_for_file(self) -> Result<()> {
        if self.0 & 0o6000 != 0 {
            return Err(
                Error::invalid("a driver cannot make a file set-user-ID or set-group-ID")
                    .at("mode"),
            );
        }
        self.check_owner_has(0o400)
    }

    pub(crate) fn check_for_directory(self) -> Result<()> {
        self.check_owner_has(0o500)
    }

    /// Without these bits, the next plan could not look at the object.
    fn check_owner_has(self, needed: u32) -> Result<()> {
        let Self(bits) = self;
        if bits & needed == needed {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "mode {bits:04o} would lock its owner out; try {:04o}",
            bits | needed
        ))
        .at("mode"))
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.strip_prefix("0o").unwrap_or(&text);
        match u32::from_str_radix(digits, 8) {
            Ok(bits @ ..=0o7777) if digits.len() >= 3 && !digits.starts_with('+') => Ok(Self(bits)),
            _ => Err(format!("`{text}` is not an octal mode such as 0644")),
        }
    }
}

impl From<Mode> for String {
    fn from(mode: Mode) -> Self {
        format!("{:04o}", mode.0)
    }
}
