//! The `aws` driver's Cloud Control types, against the stand-in in `tests/aws/standin`.

mod account;
mod advice;
mod conformance;
mod default_tags;
mod failures;
mod finding;
mod lives;
mod recovery;
mod stacks;
mod types;
mod updates;
