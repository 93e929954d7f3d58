//! The keys of a stack's objects.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::backend::StackKey;
use crate::seal;

/// A name that is longer than this, once escaped, is cut and given a digest. Some servers keep each
/// part of a key as a file name, and S3 allows 1,024 bytes in all.
const LONGEST_NAME: usize = 120;
const DIGEST_DIGITS: usize = 32;
const STACK_FOLDER_START: &str = "stack-";

/// The folder that holds all of one stack's objects, with its final slash.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct StackFolder(String);

impl StackFolder {
    /// `prefix` is empty, or ends with a slash.
    pub(super) fn new(prefix: &str, stack: &StackKey) -> Self {
        let parent = environment_folder(prefix, stack);
        let name = escape(&stack.name);
        Self(format!("{parent}{STACK_FOLDER_START}{name}/"))
    }

    /// Takes a folder from a listing of `parent`, unless Caisson would not have made it.
    pub(super) fn from_listing(parent: &str, folder: String) -> Option<Self> {
        let name = folder.strip_prefix(parent)?;
        if !name.starts_with(STACK_FOLDER_START) {
            return None;
        }
        Some(Self(folder))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn head(&self) -> String {
        format!("{}head", self.0)
    }

    pub(super) fn probe(&self) -> String {
        format!("{}probe", self.0)
    }

    pub(super) fn log(&self) -> String {
        format!("{}log/", self.0)
    }

    pub(super) fn segment(&self, name: &str) -> String {
        format!("{}{name}", self.log())
    }
}

/// Returns the folder that holds the folders of all stacks in this one's environment.
pub(super) fn environment_folder(prefix: &str, stack: &StackKey) -> String {
    match stack.environment.as_str() {
        "" => format!("{prefix}no-env/"),
        name => format!("{prefix}env-{}/", escape(name)),
    }
}

/// The name starts with its writer's epoch, which tells others when they may delete it.
pub(super) fn new_segment_name(epoch: u64) -> String {
    format!("{epoch:010}-{}", hex::encode(seal::random::<12>()))
}

/// Returns `None` for anything that [`new_segment_name`] would not give.
pub(super) fn epoch_of_segment(name: &str) -> Option<u64> {
    let (epoch, random) = name.split_once('-')?;
    if random.len() != 24 || hex::decode(random).is_err() {
        return None;
    }
    epoch.parse().ok()
}

/// Spells a name with characters that mean nothing in a URL, in XML or in an IAM policy.
fn escape(name: &str) -> String {
    let mut escaped = String::new();
    for byte in name.bytes() {
        if byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_' {
            escaped.push(char::from(byte));
        } else {
            write!(escaped, ".{byte:02X}").expect("a string takes any text");
        }
    }
    if escaped.len() > LONGEST_NAME {
        // No name that is spelled in full has two dots in a row.
        escaped.truncate(LONGEST_NAME - DIGEST_DIGITS - 2);
        escaped.push_str("..");
        escaped.push_str(&hex::encode(Sha256::digest(name))[..DIGEST_DIGITS]);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn head(name: &str, environment: Option<&str>) -> String {
        StackFolder::new("team/", &StackKey::new(name, environment)).head()
    }

    #[test]
    fn no_name_leaves_its_folder_or_shares_it() {
        assert_eq!(head("shop", None), "team/no-env/stack-shop/head");
        assert_eq!(
            head("../a b*", Some("eu/é")),
            "team/env-eu.2F.C3.A9/stack-.2E.2E.2Fa.20b.2A/head"
        );
        assert_ne!(head("a/", None), head("a.2F", None));

        let [first, second] = ["1", "2"].map(|end| head(&("é".repeat(500) + end), None));
        assert_ne!(first, second);
        assert!(first.len() < 150, "{first}");
    }

    #[test]
    fn only_our_own_segments_have_an_epoch() {
        assert_eq!(epoch_of_segment(&new_segment_name(7)), Some(7));
        for name in ["", "7-notes.txt", "../head", "x-000000000000000000000000"] {
            assert_eq!(epoch_of_segment(name), None, "{name}");
        }
    }
}
