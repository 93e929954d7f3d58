//! Where keys come from, once all the settings have been weighed.

use std::path::PathBuf;

use caisson_system::program::Invocation;

use crate::keys::Keys;
use crate::settings::Role;

/// Equal sources give the keys of the same identity, so they share a place in the cache.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Fixed(Keys),
    Program(Invocation),
    AssumedRole {
        role: Role,
        sts: Sts,
        /// This gives the keys that ask for the role.
        caller: Box<Source>,
    },
    WebIdentity(WebIdentity),
    SingleSignOn(SingleSignOn),
    Container {
        url: String,
    },
    Instance {
        url: String,
    },
}

/// The server that hands out a role's keys.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Sts {
    pub(crate) url: String,
    pub(crate) region: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct WebIdentity {
    pub(crate) role_arn: String,
    pub(crate) session_name: Option<String>,
    /// This is read at each login, since Kubernetes rotates it.
    pub(crate) token_file: PathBuf,
    pub(crate) sts: Sts,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SingleSignOn {
    /// The user logs in again with this profile.
    pub(crate) profile_name: String,
    /// The older form of profile has no `sso_session`, and its token cannot be refreshed.
    pub(crate) session_name: Option<String>,
    pub(crate) start_url: String,
    pub(crate) region: String,
    pub(crate) account_id: String,
    pub(crate) role_name: String,
    pub(crate) portal_url: String,
    pub(crate) oidc_url: String,
}
