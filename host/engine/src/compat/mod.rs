//! The closed types and the commands of release 0.1, as a layer over those that replace them.

pub(crate) mod commands;
pub(crate) mod protocol;
