//! Verifies a server's certificate, for the state store and for drivers' TCP connections.
//!
//! Database servers often have certificates that the rules of the web refuse, because they were
//! made by hand with `openssl`. [`Verifier`] applies those rules, with three additions that each
//! need something from the user:
//!
//! - A self-signed certificate is trusted if the user gave that very certificate as a root.
//! - The user can say which name the certificate must hold, in place of the host's. If the
//!   certificate has no alternative names, its common name then counts, as it does for a
//!   self-signed one that was given.
//! - An X.509 version 1 certificate is trusted if one of the given roots signed it directly.
//!
//! Nothing turns the check of the issuer, the dates or the name off.

mod certificate;
mod pem;
mod rejection;
mod verifier;

pub use pem::certificates;
pub use rejection::Rejection;
pub use verifier::Verifier;
