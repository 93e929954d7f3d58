//! Keys and certificates, judged by the TLS library that the host uses.

use std::sync::Arc;
use std::time::Duration;

use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::sign::CertifiedKey;

use super::{NOW_MS, failure, printed};

const DAY: u64 = 24 * 60 * 60;

/// The template sets `$ca` and `$leaf`. Returns whether a client that trusts the CA accepts the
/// leaf under a name, so many days from now.
#[expect(deprecated, reason = "the host uses ring too")]
fn client_for(template: &str) -> impl Fn(&str, u64) -> bool + use<> {
    let text = printed(&(template.to_owned() + "{{ $ca.Cert }}|{{ $leaf.Cert }}|{{ $leaf.Key }}"));
    let parts: Vec<&[u8]> = text.split('|').map(str::as_bytes).collect();
    let ca = CertificateDer::from_pem_slice(parts[0]).unwrap();
    let leaf = CertificateDer::from_pem_slice(parts[1]).unwrap();
    let key = PrivateKeyDer::from_pem_slice(parts[2]).unwrap();
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let served = CertifiedKey::from_der(vec![leaf.clone()], key, &provider).unwrap();
    served.keys_match().unwrap();

    let mut roots = RootCertStore::empty();
    roots.add(ca).unwrap();
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider);
    let verifier = verifier.build().unwrap();
    move |name, days| {
        let time = UnixTime::since_unix_epoch(Duration::from_secs(NOW_MS / 1000 + days * DAY));
        let name = name.try_into().unwrap();
        verifier
            .verify_server_cert(&leaf, &[], &name, &[], time)
            .is_ok()
    }
}

#[test]
fn a_signed_certificate_is_good_for_its_names_and_days() {
    let accepts = client_for(
        "{{ $ca := genCA `hooks-ca` 365 }}\
         {{ $leaf := genSignedCert `hooks` (list `10.0.0.1` `::1`) (list `hooks.shop.svc`) 30 $ca }}",
    );
    for name in ["hooks.shop.svc", "10.0.0.1", "::1"] {
        assert!(accepts(name, 0) && accepts(name, 30), "{name}");
    }
    assert!(!accepts("hooks.shop.svc", 31));
    assert!(!accepts("other.shop.svc", 0));
}

#[test]
fn a_given_key_of_each_kind_signs_and_is_certified() {
    for (ca_kind, leaf_kind) in [("ecdsa", "ed25519"), ("ed25519", "rsa"), ("rsa", "ecdsa")] {
        let accepts = client_for(&format!(
            "{{{{ $made := genPrivateKey `{ca_kind}` | genCAWithKey `cä` 9 }}}}\
             {{{{ $ca := buildCustomCert (b64enc $made.Cert) (b64enc $made.Key) }}}}\
             {{{{ $key := genPrivateKey `{leaf_kind}` }}}}\
             {{{{ $leaf := genSignedCertWithKey `` nil (list `*.example.com`) 1 $ca $key }}}}\
             {{{{ if ne $leaf.Key $key }}}}{{{{ fail `another key` }}}}{{{{ end }}}}"
        ));
        assert!(accepts("a.example.com", 0), "{ca_kind} {leaf_kind}");
    }
}

#[test]
fn a_self_signed_certificate_is_its_own_root() {
    for call in [
        "genSelfSignedCert `a` nil (list `a.test`) 1",
        "genPrivateKey `ecdsa` | genSelfSignedCertWithKey `a` nil (list `a.test`) 1",
    ] {
        let accepts = client_for(&format!("{{{{ $leaf := {call} }}}}{{{{ $ca := $leaf }}}}"));
        assert!(accepts("a.test", 0), "{call}");
    }
}

#[test]
fn a_ca_with_the_key_of_another_is_refused() {
    let message = failure(
        "{{ $made := genPrivateKey `ecdsa` | genCAWithKey `a` 1 }}\
         {{ buildCustomCert (b64enc $made.Cert) (genPrivateKey `ecdsa` | b64enc) \
            | genSignedCert `b` nil nil 1 }}",
    );
    assert!(
        message.contains("does not belong to its certificate"),
        "{message}"
    );
}

#[test]
fn a_dsa_key_is_made_but_cannot_sign() {
    let key = printed("{{ genPrivateKey `dsa` }}");
    assert!(key.starts_with("-----BEGIN DSA PRIVATE KEY-----\nMIID"));
    let message = failure(&format!("{{{{ genCAWithKey `a` 1 `{key}` }}}}"));
    assert!(message.contains("not supported"), "{message}");
}
