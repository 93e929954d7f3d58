//! A TLS handshake in memory, which shows whether rustls accepts keys and certificates.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, Connection, RootCertStore, ServerConfig, ServerConnection,
};

use crate::listener::cryptography;

/// Both sides present the chain and trust only the root, and the client asks for `server_name`.
pub fn mutual_handshake(
    root_pem: &str,
    chain_pem: &str,
    key_pem: &str,
    server_name: &str,
) -> Result<(), rustls::Error> {
    let provider = cryptography();
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(root_pem.as_bytes()).unwrap())?;
    let chain = CertificateDer::pem_slice_iter(chain_pem.as_bytes());
    let chain: Vec<_> = chain.map(Result::unwrap).collect();
    let key = PrivateKeyDer::from_pem_slice(key_pem.as_bytes()).unwrap();

    let clients =
        WebPkiClientVerifier::builder_with_provider(roots.clone().into(), provider.clone());
    let server = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients.build().unwrap())
        .with_single_cert(chain.clone(), key.clone_key())?;
    let client = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_client_auth_cert(chain, key)?;

    let name = ServerName::try_from(server_name.to_owned()).unwrap();
    let mut client = Connection::from(ClientConnection::new(client.into(), name)?);
    let mut server = Connection::from(ServerConnection::new(server.into())?);
    while client.is_handshaking() || server.is_handshaking() {
        assert!(
            client.wants_write() || server.wants_write(),
            "the handshake is stuck"
        );
        deliver(&mut client, &mut server)?;
        deliver(&mut server, &mut client)?;
    }
    Ok(())
}

fn deliver(from: &mut Connection, to: &mut Connection) -> Result<(), rustls::Error> {
    let mut bytes = Vec::new();
    while from.wants_write() {
        from.write_tls(&mut bytes).unwrap();
    }
    let mut unread = bytes.as_slice();
    while !unread.is_empty() {
        to.read_tls(&mut unread).unwrap();
        to.process_new_packets()?;
    }
    Ok(())
}
