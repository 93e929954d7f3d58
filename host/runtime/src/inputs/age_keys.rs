//! Who may use the user's age keys. A policy that lets a stack have its files decrypted also keeps
//! the keys themselves from it. With no policy, they are files and variables like any other.

use std::fs;
use std::path::PathBuf;

use caisson_sops::Decrypter;

use crate::runtime::Runtime;

impl Runtime {
    /// Returns what decrypts SOPS files with the user's age keys.
    ///
    /// Under a policy, it decrypts only with `allowDecryption`. That holds for `-f` too, since the
    /// file that it names is often the stack author's.
    pub fn decrypter(&self) -> Decrypter {
        if let Some(policy) = self.policy()
            && !policy.allows_decryption()
        {
            return Decrypter::forbidden(
                format!("the policy {} does not allow it", policy.file().display()),
                "add `allowDecryption: true` to let the stack decrypt every file that it may read"
                    .to_owned(),
            );
        }
        Decrypter::from_environment()
    }
}

pub(super) fn are_private(runtime: &Runtime) -> bool {
    runtime
        .policy()
        .is_some_and(|policy| policy.allows_decryption())
}

/// Keeps every driver's grants clear of the key files, and returns where those files really are.
pub(super) fn protect_key_files(runtime: &Runtime) -> Vec<PathBuf> {
    let mut real_paths = Vec::new();
    if !are_private(runtime) {
        return real_paths;
    }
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
