//! Why a certificate was refused, in a form that lets the caller advise on its own settings.

use std::error::Error;
use std::io;
use std::sync::Arc;

use rustls::{CertificateError, OtherError};

/// Why a handshake refused the server's certificate. Trying again cannot help.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Rejection {
    #[error("invalid peer certificate: no trusted authority issued it")]
    Untrusted,
    /// The certificate is trusted, and holds only these names.
    #[error("invalid peer certificate: it is not valid for name {expected:?}; it holds {held:?}")]
    WrongName { expected: String, held: Vec<String> },
    /// The certificate has expired, or is not meant for a server, or the like.
    #[error("invalid peer certificate: {0}")]
    Unusable(CertificateError),
}

impl Rejection {
    /// Looks among an error's causes. Nothing means that the handshake failed for another reason.
    pub fn find_in(error: &(dyn Error + 'static)) -> Option<Self> {
        if let Some(rustls::Error::InvalidCertificate(problem)) = error.downcast_ref() {
            return Some(Self::from_problem(problem));
        }
        // An I/O error does not give the error that it wraps as its source.
        if let Some(wrapped) = error.downcast_ref().and_then(io::Error::get_ref) {
            return Self::find_in(wrapped);
        }
        Self::find_in(error.source()?)
    }

    fn from_problem(problem: &CertificateError) -> Self {
        if let CertificateError::Other(OtherError(cause)) = problem
            && let Some(rejection) = cause.downcast_ref::<Self>()
        {
            return rejection.clone();
        }
        match problem {
            CertificateError::UnknownIssuer | CertificateError::BadSignature => Self::Untrusted,
            other => Self::Unusable(other.clone()),
        }
    }
}

impl From<Rejection> for rustls::Error {
    fn from(rejection: Rejection) -> Self {
        CertificateError::Other(OtherError(Arc::new(rejection))).into()
    }
}
