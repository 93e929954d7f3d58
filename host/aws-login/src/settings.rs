//! What a stack says about a login. It outranks the variables and the profile.

use std::collections::BTreeMap;

use crate::cache::KeyCache;
use crate::keys::Keys;

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// A profile that is named here also outranks the keys and the web identity in variables.
    pub profile: Option<String>,
    pub region: Option<String>,
    /// This applies if no region is set anywhere.
    pub fallback_region: Option<String>,
    /// The server for every service. The user's own tokens and keys never log in through it.
    pub endpoint: Option<String>,
    /// The servers for single services, by a name such as `s3`. They outrank `endpoint`.
    pub endpoints: BTreeMap<String, String>,
    pub fips: Option<bool>,
    pub dual_stack: Option<bool>,
    pub keys: Option<Keys>,
    /// This role is assumed last, with whatever keys the rest gives.
    pub role: Option<Role>,
    /// A profile's `credential_process` may run.
    pub allow_exec: bool,
    /// Logins that are given clones of one cache ask each source of keys only once.
    pub cache: KeyCache,
}

/// A role to assume.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Role {
    pub arn: String,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
    pub duration_seconds: Option<u16>,
}
