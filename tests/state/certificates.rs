//! What a self-signed certificate that is given as a root does not let through. The service tests
//! have what it does.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::{fs, thread};

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, ExtendedKeyUsagePurpose, IsCa, KeyPair,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::site::Site;

/// An error in PostgreSQL's protocol, which a client can read only after a handshake.
const GREETING: &[u8] = b"E\0\0\0\x1dSFATAL\0C53300\0Mtrusted!\0\0";

fn self_signed(key: &KeyPair, adjust: impl FnOnce(&mut CertificateParams)) -> Certificate {
    let mut parameters = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    adjust(&mut parameters);
    parameters.self_signed(key).unwrap()
}

/// Serves one connection, and returns its port. The key need not be the certificate's.
#[expect(deprecated, reason = "the host uses ring too")]
fn serve(certificate: &Certificate, key: &KeyPair) -> u16 {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let key = provider
        .key_provider
        .load_private_key(PrivateKeyDer::try_from(key.serialize_der()).unwrap())
        .unwrap();
    let identity = SingleCertAndKey::from(CertifiedKey::new(vec![certificate.der().clone()], key));
    let builder = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = Arc::new(
        builder
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(identity)),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || -> std::io::Result<usize> {
        let (mut plain, _) = listener.accept()?;
        plain.read_exact(&mut [0; 8])?;
        plain.write_all(b"S")?;
        let mut secured = StreamOwned::new(ServerConnection::new(config).unwrap(), plain);
        secured.write_all(GREETING)?;
        secured.read_to_end(&mut Vec::new())
    });
    port
}

#[track_caller]
fn assert_connecting_says(root: &Certificate, port: u16, expected: &str) {
    let mut site = Site::by_default();
    fs::write(site.root.join("root.crt"), root.pem()).unwrap();
    site.location = Some(format!(
        "postgres://ci@127.0.0.1:{port}/state?sslrootcert=root.crt"
    ));
    let error = site.store().read_state().unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn only_the_holder_of_that_very_certificate_is_trusted() {
    let (key, other_key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let (root, lookalike) = (self_signed(&key, |_| {}), self_signed(&other_key, |_| {}));
    assert_connecting_says(&root, serve(&root, &key), "trusted!");
    assert_connecting_says(
        &root,
        serve(&lookalike, &other_key),
        "invalid peer certificate",
    );
    assert_connecting_says(&root, serve(&root, &other_key), "invalid peer certificate");
}

#[test]
fn its_dates_purpose_and_name_are_still_checked() {
    let key = KeyPair::generate().unwrap();
    for (root, complaint) in [
        (
            self_signed(&key, |it| it.not_after = rcgen::date_time_ymd(2001, 1, 1)),
            "expired",
        ),
        (
            self_signed(&key, |it| it.not_before = rcgen::date_time_ymd(3001, 1, 1)),
            "not valid yet",
        ),
        (
            self_signed(&key, |it| {
                it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth]
            }),
            "Purpose",
        ),
        (
            self_signed(&key, |it| it.subject_alt_names.clear()),
            "not valid for name",
        ),
    ] {
        assert_connecting_says(&root, serve(&root, &key), complaint);
    }
}
