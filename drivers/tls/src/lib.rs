//! The `tls` driver: private keys, certificate requests and certificates, which live in state.

mod certificate;
mod errors;
mod in_state;
mod keys;
mod pem;
mod private_key;
mod request;
#[cfg(test)]
mod tests;
mod time;
mod x509;

use caisson_sdk::{Driver, Empty, Result, Type};

use crate::certificate::config::Certificate;
use crate::keys::rsa_search::RsaSearch;
use crate::private_key::PrivateKey;
use crate::request::CertificateRequest;

caisson_sdk::export_driver!(Tls);

struct Tls {
    rsa_search: RsaSearch,
}

impl Driver for Tls {
    type Config = Empty;

    const NAME: &str = "tls";
    const SUMMARY: &str = "Private keys and X.509 certificates that are kept in state.";

    fn types() -> Vec<Type<Self>> {
        vec![
            Type::of::<PrivateKey>(),
            Type::of::<Certificate>(),
            Type::of::<CertificateRequest>(),
        ]
    }

    fn configure(_: Empty) -> Result<Self> {
        Ok(Self {
            rsa_search: RsaSearch::new(),
        })
    }

    fn target(&mut self) -> Result<String> {
        Ok("state".into())
    }
}
