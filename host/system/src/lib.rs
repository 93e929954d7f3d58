//! The user's machine as a login meets it: settings files, login programs and metadata addresses.
//!
//! The sandbox and the AWS logins share these, so that a driver's credential and the state store's
//! are under the same guards.

pub mod address;
pub mod files;
pub mod metadata;
pub mod program;
pub mod text;
