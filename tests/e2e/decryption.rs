//! SOPS files that are opened with age keys.
