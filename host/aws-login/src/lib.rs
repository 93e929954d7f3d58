//! Logs in to AWS as its command line does, and signs requests.
//!
//! [`Login::new`] reads the variables and the profiles, and chooses one source of keys in the order
//! that botocore uses. It uses no network and runs no program. [`Login::keys`] then asks that
//! source, and asks again before the keys expire. A source that fails is an error, and never a
//! reason to try the next one, which would be another identity.
//!
//! The `aws-config` crate speaks to STS, IAM Identity Center, the container agent and the instance
//! metadata service, on our HTTP client. Its own chain and its reader of profiles are not used,
//! because they pick another identity than botocore does for some files and variables.

mod cache;
mod choice;
mod endpoints;
mod environment;
mod error;
mod hosts;
mod ini;
mod keys;
mod login;
mod network;
mod older_token;
mod profiles;
mod providers;
mod replies;
mod settings;
mod source;
mod transport;

pub use cache::KeyCache;
pub use environment::Variables;
pub use error::{Error, ErrorKind};
pub use hosts::is_plain_name;
pub use keys::{Keys, Signable};
pub use login::Login;
pub use replies::says_keys_expired;
pub use settings::{Role, Settings};
