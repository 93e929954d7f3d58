//! X.509 version 1 client certificates, which the TLS libraries neither make nor accept.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rcgen::{CertificateParams, KeyPair, PublicKeyData};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};

const SEQUENCE: u8 = 0x30;
const VERSION_3: [u8; 5] = [0xa0, 3, 2, 1, 2];

/// A client whose certificate has no version field. Its signature is void, so a server must know it
/// by heart.
pub struct Version1Client {
    key: KeyPair,
    certificate: Vec<u8>,
}

impl Version1Client {
    pub fn generate() -> Self {
        let key = KeyPair::generate().unwrap();
        let modern = CertificateParams::default().self_signed(&key).unwrap();
        let (whole, _) = split_sequence(modern.der());
        let (signed, signature) = split_sequence(whole);
        let signed = sequence(signed.strip_prefix(&VERSION_3).unwrap());
        Self {
            key,
            certificate: sequence(&[&signed, signature].concat()),
        }
    }

    /// The certificate and its key.
    pub fn pem(&self) -> (String, String) {
        let encoded = BASE64_STANDARD.encode(&self.certificate);
        (
            format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n"),
            self.key.serialize_pem(),
        )
    }

    pub(crate) fn verifier(
        &self,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> impl ClientCertVerifier + use<> {
        KnownClient {
            certificate: self.certificate.clone(),
            key: self.key.subject_public_key_info().into(),
            algorithms,
        }
    }
}

/// The contents of the DER sequence that these bytes begin with, and what follows it.
fn split_sequence(bytes: &[u8]) -> (&[u8], &[u8]) {
    match bytes {
        [SEQUENCE, 0x81, length, rest @ ..] => rest.split_at((*length).into()),
        [SEQUENCE, 0x82, high, low, rest @ ..] => {
            rest.split_at(u16::from_be_bytes([*high, *low]).into())
        }
        _ => panic!("a certificate is a sequence of 128 bytes or more"),
    }
}

fn sequence(contents: &[u8]) -> Vec<u8> {
    match u16::try_from(contents.len()).unwrap().to_be_bytes() {
        [0, length] => [&[SEQUENCE, 0x81, length], contents].concat(),
        [high, low] => [&[SEQUENCE, 0x82, high, low], contents].concat(),
    }
}

#[derive(Debug)]
struct KnownClient {
    certificate: Vec<u8>,
    key: SubjectPublicKeyInfoDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ClientCertVerifier for KnownClient {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if **end_entity != *self.certificate {
            return Err(CertificateError::UnknownIssuer.into());
        }
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _message: &[u8],
        _certificate: &CertificateDer<'_>,
        _signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::General("both sides have TLS 1.3".into()))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        _certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(message, &self.key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
