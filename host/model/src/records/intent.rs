//! The journal: mutations that may be under way, and work that waits for a driver to flush it.

use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::address::Address;
use crate::ids::Token;
use crate::value::Value;

/// A mutating call that may have begun, and whose result is not recorded.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Intent {
    pub token: Token,
    pub mutation: Mutation,
    /// The record that success would leave, or that a delete removes. A create's has no id yet.
    pub record: Record,
    /// No object had the identity just before the call, so one that has it later is ours.
    pub identity_was_free: bool,
    /// If the driver answered that the call is pending, it gave this to poll with.
    pub operation: Option<String>,
    /// The Unix time in milliseconds by which the call will have ended, and the server is taken to
    /// have finished with it.
    pub deadline_ms: u64,
    /// The Unix time in milliseconds just before the token was first sent. It is kept only for a
    /// create whose type has a token lifetime.
    pub first_sent_ms: Option<u64>,
    /// The driver's own config at that time, which may have gone into the request. It is kept only
    /// if it holds no secret.
    pub driver_config: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mutation {
    Create,
    Update,
    Delete,
    /// The driver replaces the object itself, in one call.
    Replace,
}

/// Work that waits for a driver's `finalize`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    pub driver: Address,
    pub notes: Vec<String>,
}

impl Intent {
    pub fn new(token: Token, mutation: Mutation, record: Record) -> Self {
        Self {
            token,
            mutation,
            record,
            identity_was_free: false,
            operation: None,
            deadline_ms: 0,
            first_sent_ms: None,
            driver_config: None,
        }
    }
}

impl Mutation {
    /// Returns the word for it in messages, such as `create`.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Replace => "replace",
        }
    }

    /// Returns whether success leaves an object that was not there before.
    pub fn makes_an_object(self) -> bool {
        matches!(self, Self::Create | Self::Replace)
    }
}
