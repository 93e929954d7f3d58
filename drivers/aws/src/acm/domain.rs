//! A name on a certificate, which is brought to one spelling as it is read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const LONGEST_LABEL: usize = 63;
const LONGEST_NAME: usize = 253;

// A domain name in lower case, with no final dot. It may begin with `*.`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(super) struct Domain(String);

impl Domain {
    /// Takes a name from ACM as it comes, since a certificate that was uploaded may have any.
    pub(super) fn of_reply(text: &str) -> Self {
        Self(text.to_ascii_lowercase())
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the name without its `*.`. ACM validates both with one DNS record.
    pub(super) fn base(&self) -> &str {
        self.0.strip_prefix("*.").unwrap_or(&self.0)
    }
}

impl TryFrom<String> for Domain {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let domain = Self::of_reply(text.strip_suffix('.').unwrap_or(&text));
        let base = domain.base();
        if !base.is_ascii() {
            Err("write a name that is not ASCII in Punycode, as in `xn--…`".into())
        } else if domain.0.len() > LONGEST_NAME {
            Err(format!("a name has at most {LONGEST_NAME} characters"))
        } else if base.contains('.') && base.split('.').all(is_label) {
            Ok(domain)
        } else {
            Err(
                "give a full name such as `www.example.com` or `*.example.com`, in letters, \
                 digits and `-`"
                    .into(),
            )
        }
    }
}

fn is_label(text: &str) -> bool {
    (1..=LONGEST_LABEL).contains(&text.len())
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
