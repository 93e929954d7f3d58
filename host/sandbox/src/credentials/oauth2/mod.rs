//! Logs in with OAuth 2.0's client credentials grant (RFC 6749, section 4.4).

pub(super) mod entry;
mod token_server;
mod tokens;

pub(super) use token_server::TokenRequest;
pub(super) use tokens::{Token, Tokens};
