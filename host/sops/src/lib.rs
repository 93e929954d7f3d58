//! Decrypts SOPS files with age keys.
