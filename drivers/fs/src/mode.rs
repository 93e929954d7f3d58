//! Permission bits, spelled in octal.

use caisson_sdk::{Draft, Error, Result};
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

    /// Whether it keeps anybody from reading.
    pub(crate) fn is_private(self) -> bool {
        self.0 & 0o044 != 0o044
    }

    /// Refuses a mode that would keep the next plan from looking at the object.
    pub(crate) fn check(config: &Draft, needed: u32) -> Result<()> {
        match config.known::<Self>("mode")? {
            Some(Self(bits)) if bits & needed != needed => {
                let fixed = bits | needed;
                Err(Error::invalid(format!("mode {bits:04o} would lock its owner out; try {fixed:04o}")).at("mode"))
            }
            _ => Ok(()),
        }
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
