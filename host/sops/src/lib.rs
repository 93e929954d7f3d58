//! Decrypts SOPS files with age keys.
//!
//! SOPS encrypts each value of a file with one *data key*, and stores that key in the file's
//! *records*, encrypted for each recipient. The records also hold a MAC over all the values.
//!
//! | Module | Job |
//! |---|---|
//! | `keys` | Finds the user's age keys |
//! | `file`, `records` | Read a file's documents and its records |
//! | `data_key`, `age`, `shamir` | Recover the data key |
//! | `documents`, `cipher`, `rule`, `scalar` | Decrypt the values, and check the MAC |
//! | `obstacles` | Words what went wrong |
//!
//! Nothing here encrypts, runs a program or uses the network. Keys are wiped from memory when they
//! are dropped.

mod age;
mod cipher;
mod data_key;
mod decrypter;
mod documents;
mod file;
mod keys;
mod obstacles;
mod records;
mod rule;
mod scalar;
mod shamir;
#[cfg(test)]
mod tests;

pub use decrypter::Decrypter;
pub use keys::{KEY_FILE_VARIABLE, KEY_VARIABLE, key_files};
