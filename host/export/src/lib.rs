//! Takes the secrets out of a stack and its state, so that the simulator can show them to anyone.
//!
//! [`redact`] works in four steps:
//!
//! 1. `survey`: the host evaluates the real stack, which shows its secret values and fields.
//!    `decrypted_files` has first put each SOPS file in a form that needs no key.
//! 2. `files`: each secret in the files, variables and flags gets a stand-in. `trace` follows a
//!    secret's expressions back to the values that go into it. `charts` and `kustomizations` do
//!    that for the Secrets that are rendered from files.
//! 3. `state`: the same stand-ins go into the state.
//! 4. `settle`: a stand-in would make its resource look changed. So the host evaluates the redacted
//!    stack too, and each recorded field that was up to date is brought up to date again.
//!
//! In doubt, it withholds too much. It does no I/O, and leaves running the engine to its [`Host`].

mod binary_files;
mod brackets;
mod charts;
mod data_files;
mod decrypted_files;
mod files;
mod inputs;
mod kustomizations;
mod leaves;
mod redact;
mod redactor;
mod renames;
mod rendered;
mod settle;
mod stack_files;
mod stand_ins;
mod state;
mod survey;
#[cfg(test)]
mod tests;
mod trace;

pub use inputs::StackInputs;
pub use redact::{Host, Redacted, redact};
pub use survey::{CatalogType, Survey};
