//! A loopback HTTP server that keeps each request as it came, with or without TLS.
//!
//! A path that holds `/redirect/STATUS/TARGET` redirects, and one that ends in `/cut` gets no
//! answer. Whatever else is not a file given to [`Listener::serve`] is answered with the request
//! itself.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

use crate::version_1::Version1Client;

const LOOPBACK: &str = "127.0.0.1";

/// A certificate authority made for one test.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn generate() -> Self {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters
            .distinguished_name
            .push(DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate for 127.0.0.1 and its key, as PEM.
    pub fn issue(&self) -> (String, String) {
        self.issue_for(LOOPBACK)
    }

    /// Speaks TLS as the server of this name. The handshake happens at the first read.
    pub fn secure(&self, name: &str, client: TcpStream) -> impl Read + Write + use<> {
        let config = self.server(name, WebPkiClientVerifier::no_client_auth());
        StreamOwned::new(ServerConnection::new(config).unwrap(), client)
    }

    fn issue_for(&self, name: &str) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([name.to_owned()])
            .unwrap()
            .signed_by(&key, &self.0)
            .unwrap();
        (certificate.pem(), key.serialize_pem())
    }

    fn own_clients(&self, mutual: bool) -> Arc<dyn ClientCertVerifier> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), cryptography());
        if mutual {
            clients.build().unwrap()
        } else {
            clients.allow_unauthenticated().build().unwrap()
        }
    }

    fn server(&self, name: &str, clients: Arc<dyn ClientCertVerifier>) -> Arc<ServerConfig> {
        Self::server_with(self.issue_for(name), clients)
    }

    fn server_with(
        (certificate, key): (String, String),
        clients: Arc<dyn ClientCertVerifier>,
    ) -> Arc<ServerConfig> {
        let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
        let builder = ServerConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()
            .unwrap();
        let builder = builder.with_client_cert_verifier(clients);
        builder
            .with_single_cert(
                chain,
                PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap(),
            )
            .unwrap()
            .into()
    }
}

#[expect(deprecated, reason = "the host uses ring too")]
pub(crate) fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Stops listening when dropped.
pub struct Listener {
    /// With no final `/`.
    pub url: String,
    pub port: u16,
    shared: Arc<Shared>,
    thread: Option<std::thread::JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    requests: Mutex<Vec<String>>,
    files: Mutex<HashMap<String, Vec<u8>>>,
    /// The `Content-Encoding` of the files that have one.
    encodings: Mutex<HashMap<String, String>>,
    accepted_login: Mutex<Option<String>>,
    announced_names: Mutex<Vec<String>>,
    connections: AtomicUsize,
    stopped: AtomicBool,
}

impl Listener {
    pub fn plain() -> Self {
        Self::start(None)
    }

    pub fn tls(authority: &Authority) -> Self {
        Self::tls_named(authority, LOOPBACK)
    }

    /// Its certificate holds this name alone.
    pub fn tls_named(authority: &Authority, name: &str) -> Self {
        Self::start(Some(authority.server(name, authority.own_clients(false))))
    }

    /// Its certificate is an authority's own, as `openssl req -x509` makes one. That is given too,
    /// as PEM.
    pub fn self_signed() -> (Self, String) {
        let (mut parameters, key) = (
            CertificateParams::new([LOOPBACK.to_owned()]).unwrap(),
            KeyPair::generate().unwrap(),
        );
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let certificate = parameters.self_signed(&key).unwrap().pem();
        let clients = WebPkiClientVerifier::no_client_auth();
        (
            Self::start(Some(Authority::server_with(
                (certificate.clone(), key.serialize_pem()),
                clients,
            ))),
            certificate,
        )
    }

    /// Insists on this client's certificate.
    pub fn knowing(authority: &Authority, client: &Version1Client) -> Self {
        let verifier = client.verifier(cryptography().signature_verification_algorithms);
        Self::start(Some(authority.server(LOOPBACK, Arc::new(verifier))))
    }

    /// Insists on a client certificate from the authority.
    pub fn mutual_tls(authority: &Authority) -> Self {
        Self::start(Some(
            authority.server(LOOPBACK, authority.own_clients(true)),
        ))
    }

    fn start(tls: Option<Arc<ServerConfig>>) -> Self {
        let (socket, shared) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            Arc::<Shared>::default(),
        );
        let port = socket.local_addr().unwrap().port();
        let url = format!(
            "{}://127.0.0.1:{port}",
            if tls.is_some() { "https" } else { "http" }
        );
        let theirs = shared.clone();
        let accept = move || {
            for stream in socket
                .incoming()
                .flatten()
                .take_while(|_| !theirs.stopped.load(Ordering::SeqCst))
            {
                theirs.connections.fetch_add(1, Ordering::SeqCst);
                let (shared, tls) = (theirs.clone(), tls.clone());
                std::thread::spawn(move || shared.connected(stream, tls));
            }
        };
        Self {
            url,
            port,
            shared,
            thread: Some(std::thread::spawn(accept)),
        }
    }

    pub fn serve(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.shared
            .files
            .lock()
            .unwrap()
            .insert(path.into(), content.into());
    }

    /// Serves the content as it is, under this `Content-Encoding`.
    pub fn serve_encoded(&self, path: &str, encoding: &str, content: impl Into<Vec<u8>>) {
        self.shared
            .encodings
            .lock()
            .unwrap()
            .insert(path.into(), encoding.into());
        self.serve(path, content);
    }

    /// From now on, answers 401 to a request with any other `Authorization`.
    pub fn accept_only(&self, authorization: &str) {
        *self.shared.accepted_login.lock().unwrap() = Some(authorization.into());
    }

    /// The server names that clients gave in the TLS handshakes that succeeded.
    pub fn announced_names(&self) -> Vec<String> {
        self.shared.announced_names.lock().unwrap().clone()
    }

    pub fn requests(&self) -> Vec<String> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::SeqCst)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        if TcpStream::connect(("127.0.0.1", self.port)).is_ok() {
            self.thread.take().map(std::thread::JoinHandle::join);
        }
    }
}

impl Shared {
    fn connected(&self, stream: TcpStream, tls: Option<Arc<ServerConfig>>) -> io::Result<()> {
        let Some(tls) = tls else {
            return self.converse(stream);
        };
        let mut stream = StreamOwned::new(ServerConnection::new(tls).unwrap(), stream);
        stream.conn.complete_io(&mut stream.sock)?;
        self.announced_names
            .lock()
            .unwrap()
            .extend(stream.conn.server_name().map(str::to_owned));
        self.converse(&mut stream)?;
        stream.conn.send_close_notify();
        stream.flush()
    }

    fn converse(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let mut request = String::new();
            while !request.ends_with("\r\n\r\n") {
                if stream.read_line(&mut request)? == 0 {
                    return Ok(());
                }
            }
            let length =
                header(&request, "content-length").map_or(0, |length| length.parse().unwrap());
            stream.by_ref().take(length).read_to_string(&mut request)?;
            self.requests.lock().unwrap().push(request.clone());
            let Some(answer) = self.answer(&request) else {
                return Ok(());
            };
            stream.get_mut().write_all(&answer)?;
            if header(&request, "connection") == Some("close") {
                return Ok(());
            }
        }
    }

    fn answer(&self, request: &str) -> Option<Vec<u8>> {
        if let Some(accepted) = &*self.accepted_login.lock().unwrap()
            && header(request, "authorization") != Some(accepted)
        {
            return Some(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n".into());
        }
        let path = request
            .split(' ')
            .nth(1)
            .filter(|path| !path.ends_with("/cut"))?;
        let mut head = match path
            .split_once("/redirect/")
            .and_then(|(_, rest)| rest.split_once('/'))
        {
            Some((status, target)) => format!("{status} Elsewhere\r\nLocation: {target}"),
            None => format!(
                "200 OK\r\nX-Echo: {}",
                header(request, "authorization").unwrap_or_default()
            ),
        };
        if let Some(encoding) = self.encodings.lock().unwrap().get(path) {
            head += &format!("\r\nContent-Encoding: {encoding}");
        }
        let files = self.files.lock().unwrap();
        let body = files.get(path).map_or(request.as_bytes(), Vec::as_slice);
        Some(
            [
                format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(),
                body,
            ]
            .concat(),
        )
    }
}

/// The value of a header in a kept request.
pub fn header<'a>(request: &'a str, name: &str) -> Option<&'a str> {
    let mut headers = request
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_once(": "));
    headers
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value)
}
