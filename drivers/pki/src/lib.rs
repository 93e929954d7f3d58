//! Keys and certificates, for the `tls` driver and the `helm` component.
//!
//! Nothing here reads a clock or the host's randomness, since `helm` has neither.

mod fermat;
pub mod key;
pub mod pem;
pub mod primes;
pub mod signed;

use std::fmt;

/// What a library said when it failed. It never quotes a key.
#[derive(Debug)]
pub struct Error(String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn new(error: impl fmt::Display) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl From<der::Error> for Error {
    fn from(error: der::Error) -> Self {
        Self::new(error)
    }
}
