//! Finds the user's age keys in the places where `sops` looks. Keys from all of them count.

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use caisson_model::text::decode;
use zeroize::Zeroizing;

use crate::age::Identity;

/// This holds keys.
pub const KEY_VARIABLE: &str = "SOPS_AGE_KEY";
/// This holds the path of a file of keys.
pub const KEY_FILE_VARIABLE: &str = "SOPS_AGE_KEY_FILE";
const KEY_COMMAND_VARIABLE: &str = "SOPS_AGE_KEY_CMD";
const KEY_FILE_BYTES: usize = 1 << 20;

/// Returns the files in which keys are looked for, whether or not they exist.
pub fn key_files() -> Vec<PathBuf> {
    let named = path_in(KEY_FILE_VARIABLE);
    named.into_iter().chain(usual_key_file()).collect()
}

pub(crate) fn usual_key_file() -> Option<PathBuf> {
    // SOPS heeds this variable even on macOS, where other programs do not.
    let chosen = if cfg!(windows) {
        None
    } else {
        path_in("XDG_CONFIG_HOME")
    };
    Some(chosen.or_else(dirs::config_dir)?.join("sops/age/keys.txt"))
}

/// An empty variable counts as unset, since CI gives one to a job that may not have the secret.
fn path_in(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

#[derive(Default)]
pub(crate) struct Keys {
    pub identities: Vec<Identity>,
    /// What was found and could not be used. It matters only if no other key opens a file.
    pub problems: Vec<String>,
}

impl Keys {
    pub(crate) fn from_environment() -> Self {
        let mut keys = Self::default();
        if let Some(value) = env::var_os(KEY_VARIABLE) {
            let bytes = Zeroizing::new(value.into_encoded_bytes());
            keys.add_text(&String::from_utf8_lossy(&bytes), KEY_VARIABLE);
        }
        if let Some(path) = path_in(KEY_FILE_VARIABLE) {
            // The variable is named and its value is not, as a key is often put there by mistake.
            keys.add_file(&path, &format!("the file that {KEY_FILE_VARIABLE} names"));
        }
        if let Some(path) = usual_key_file().filter(|path| path.exists()) {
            keys.add_file(&path, &path.display().to_string());
        }
        if path_in(KEY_COMMAND_VARIABLE).is_some() {
            keys.problems.push(format!(
                "Caisson does not run {KEY_COMMAND_VARIABLE}, so put its output in {KEY_VARIABLE}"
            ));
        }
        keys
    }

    fn add_file(&mut self, path: &Path, origin: &str) {
        match read_key_file(path) {
            Ok(text) => self.add_text(&text, origin),
            Err(error) => self.problems.push(format!("cannot read {origin}: {error}")),
        }
    }

    /// Takes the keys in a text such as `age-keygen` writes. No problem quotes the text.
    pub(crate) fn add_text(&mut self, text: &str, origin: &str) {
        let mut first_problem = None;
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let before_comment = line.split('#').next().unwrap_or_default();
            for word in before_comment.split_whitespace() {
                if let Some(identity) = Identity::parse(word) {
                    self.identities.push(identity);
                } else if first_problem.is_none() {
                    let fault = describe_unusable(line.trim_start());
                    first_problem = Some(format!("line {number} of {origin} {fault}"));
                }
            }
        }
        self.problems.extend(first_problem);
    }
}

fn describe_unusable(line: &str) -> &'static str {
    const KINDS: [(&str, &str); 6] = [
        ("AGE-PLUGIN-", "is for a plugin, which Caisson does not run"),
        (
            "AGE-SECRET-KEY-PQ-",
            "is a post-quantum key, which Caisson cannot use",
        ),
        ("AGE-SECRET-KEY-", "is mistyped or cut short"),
        (
            "-----BEGIN AGE",
            "is locked with a passphrase, which `age --decrypt` takes off",
        ),
        ("-----BEGIN", "is not an age key, and may be one for SSH"),
        ("age1", "is a public key, and not a private one"),
    ];
    for (start, fault) in KINDS {
        if line.starts_with(start) {
            return fault;
        }
    }
    "is not an age key, which starts with AGE-SECRET-KEY-1"
}

/// The file may be a pipe from a password manager.
fn read_key_file(path: &Path) -> io::Result<Zeroizing<String>> {
    // A buffer that grew would leave copies of the keys behind.
    let mut bytes = Vec::with_capacity(KEY_FILE_BYTES + 1);
    let file = File::open(path)?;
    file.take(KEY_FILE_BYTES as u64).read_to_end(&mut bytes)?;
    decode(bytes).map(Zeroizing::new).map_err(io::Error::other)
}
