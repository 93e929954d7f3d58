//! Why a request has no login.

pub(crate) enum LoginFailure {
    /// This may quote a program or a token server, so it is for the user alone.
    Refused(String),
    /// The server that hands out keys did not answer, and a later try may succeed.
    Unavailable(String),
}
