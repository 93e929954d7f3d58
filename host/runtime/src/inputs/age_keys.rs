//! Who may use the user's age keys. A stack can have its files decrypted, and never sees a key.

use std::fs;
use std::path::PathBuf;

use caisson_sops::{Decrypter, KEY_FILE_VARIABLE, KEY_VARIABLE};

use crate::runtime::Runtime;

impl Runtime {
    /// Returns what decrypts SOPS files with the user's age keys.
    ///
    /// Under a policy, it decrypts only if `variables` lists `SOPS_AGE_KEY` or `SOPS_AGE_KEY_FILE`.
    /// That holds for `-f` too, since the file that it names is often the stack author's.
    pub fn decrypter(&self) -> Decrypter {
        if let Some(policy) = self.policy()
            && policy.check_variable(KEY_VARIABLE).is_err()
            && policy.check_variable(KEY_FILE_VARIABLE).is_err()
        {
            return Decrypter::forbidden(
                format!("the policy {} does not allow it", policy.file().display()),
                format!(
                    "list {KEY_VARIABLE} under its `variables` to let the stack decrypt every file \
                     that it may read"
                ),
            );
        }
        Decrypter::from_environment()
    }
}

/// Keeps every driver's grants clear of the key files, and returns where those files really are.
pub(super) fn protect_key_files(runtime: &Runtime) -> Vec<PathBuf> {
    let mut real_paths = Vec::new();
    for path in caisson_sops::key_files() {
        if let Ok(real) = fs::canonicalize(path)
            && real.is_file()
        {
            runtime.sandbox().protect_private(&real);
            real_paths.push(real);
        }
    }
    real_paths
}
