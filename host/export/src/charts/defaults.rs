//! Where the secrets are in a chart's own `values.yaml`.

use caisson_syntax::ScalarEdits;

use crate::leaves::{Leaf, Leaves};
use crate::redactor::Redactor;

const PASSWORD_ENDINGS: [&str; 8] = [
    "password",
    "passwd",
    "passphrase",
    "token",
    "apikey",
    "secretkey",
    "privatekey",
    "clientsecret",
];

/// Returns whether charts use such a key for a secret. This is all that there is to go by for a
/// chart that is switched off, or whose values are not known yet.
pub(crate) fn is_named_like_a_password(leaf: &Leaf) -> bool {
    let key = leaf.path.last().map_or("", String::as_str);
    let key = key.replace(['_', '-'], "").to_lowercase();
    let is_switch = key.starts_with("automount") || is_boolean(leaf);
    !is_switch && PASSWORD_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

fn is_boolean(leaf: &Leaf) -> bool {
    matches!(leaf.scalar.bare_text(), Some("true" | "false"))
}

impl Redactor<'_> {
    /// The stack's own rules would withhold every default that shares a key with one of its
    /// secrets. A chart has hundreds of defaults, and few of them could bear a stand-in.
    pub(crate) fn redact_defaults(&mut self, text: &str) -> Option<String> {
        let leaves = Leaves::of(text)?;
        let index = leaves.index();
        let mut edits = ScalarEdits::default();
        for leaf in &leaves.values {
            let is_entry = self.rendered.is_telling_entry(leaf.text());
            if is_entry || is_named_like_a_password(leaf) || index.is_in_secret_object(leaf) {
                leaf.replace(self.withhold_scalar(leaf), &mut edits);
            }
        }
        Some(edits.apply(text))
    }
}
