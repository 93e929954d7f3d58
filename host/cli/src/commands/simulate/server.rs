//! Serves the site on loopback. It computes nothing for the page.
//!
//! Each connection gets a thread and one answer. `tiny_http` would not do: when a browser opens
//! several connections at once, its pool can leave one waiting until another closes.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use httparse::{EMPTY_HEADER, Request};

use super::site::{Content, INDEX, Site};
use super::stack::{STACK_DOCUMENT, StackFiles};
use crate::failure::Failure;

const MOST_HEAD_BYTES: usize = 64 << 10;
const MOST_HEADERS: usize = 100;
const SOCKET_TIMEOUT: Duration = Duration::from_secs(30);

/// The page narrows the policy itself. The rest of it is for the Workers, which run WebAssembly and
/// dropped drivers.
const SECURITY_HEADERS: &str = "Content-Security-Policy: default-src 'none'; \
     script-src 'self' 'wasm-unsafe-eval' blob:; \
     connect-src 'self'; style-src 'self'; img-src 'self' data:; frame-ancestors 'none'\r\n\
     Cross-Origin-Resource-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\n";

/// Gives the stack's files anew, or nothing if it is broken.
type Reread<'a> = &'a (dyn Fn() -> Option<StackFiles> + Sync);

pub(super) struct Server {
    listener: TcpListener,
    pub(super) url: String,
}

struct Reply {
    status: &'static str,
    headers: String,
    body: Vec<u8>,
}

impl Server {
    pub(super) fn bind(port: u16) -> Result<Self, Failure> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Failure::new(format!("cannot listen on port {port}: {error}"))
                .help("leave out `--port` to get a free one")
        })?;
        Ok(Self {
            url: format!("http://{}/", listener.local_addr()?),
            listener,
        })
    }

    pub(super) fn serve(&self, site: Site, reread: Reread) {
        let site = &Mutex::new(site);
        thread::scope(|scope| {
            for stream in self.listener.incoming().flatten() {
                // A connection that fails, or gets no thread, is closed. The browser reports that.
                drop(
                    thread::Builder::new()
                        .spawn_scoped(scope, move || serve_connection(stream, site, reread)),
                );
            }
        });
    }
}

fn serve_connection(mut stream: TcpStream, site: &Mutex<Site>, reread: Reread) -> io::Result<()> {
    stream.set_read_timeout(Some(SOCKET_TIMEOUT))?;
    stream.set_write_timeout(Some(SOCKET_TIMEOUT))?;
    let (mut head, mut filled) = (vec![0; MOST_HEAD_BYTES], 0);
    let (reply, wants_body) = loop {
        match stream.read(&mut head[filled..])? {
            0 => return Ok(()),
            read => filled += read,
        }
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        let mut request = Request::new(&mut headers);
        match request.parse(&head[..filled]) {
            Ok(status) if status.is_partial() => {}
            Ok(_) => {
                break (
                    answer(&request, site, reread)?,
                    request.method != Some("HEAD"),
                );
            }
            Err(_) => {
                break (
                    refusal("400 Bad Request", "That is not an HTTP request."),
                    true,
                );
            }
        }
    };
    let Reply {
        status,
        headers,
        body,
    } = reply;
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status}\r\n{SECURITY_HEADERS}{headers}Content-Length: {length}\r\n\
         Connection: close\r\n\r\n"
    );
    stream.write_all(&[head.as_bytes(), if wants_body { &body } else { &[] }].concat())
}

fn answer(request: &Request, site: &Mutex<Site>, reread: Reread) -> io::Result<Reply> {
    if !is_for_loopback(request) {
        return Ok(refusal(
            "403 Forbidden",
            "This server answers only to 127.0.0.1 and localhost.",
        ));
    }
    if !matches!(request.method, Some("GET" | "HEAD")) {
        return Ok(refusal(
            "405 Method Not Allowed",
            "Only GET and HEAD are served.",
        ));
    }
    let path = match request
        .path
        .and_then(|url| url.split('?').next()?.strip_prefix('/'))
    {
        Some("") => INDEX,
        path => path.unwrap_or_default(),
    };
    let mut site = site.lock().unwrap_or_else(PoisonError::into_inner);
    if path == STACK_DOCUMENT {
        let Some(files) = reread() else {
            let reason = "The stack has mistakes; `caisson simulate` has printed them.";
            return Ok(refusal("409 Conflict", reason));
        };
        site.add(files);
    }
    match site.get(path) {
        Some(content) => file(path, content, request),
        None => Ok(refusal("404 Not Found", "There is no such file.")),
    }
}

fn headers<'a>(request: &'a Request, name: &'static str) -> impl Iterator<Item = &'a str> {
    let named = request
        .headers
        .iter()
        .filter(move |header| header.name.eq_ignore_ascii_case(name));
    named.map(|header| str::from_utf8(header.value).unwrap_or_default())
}

/// Another name means that a web page has pointed its own at this machine. Any port will do, for
/// tunnels.
fn is_for_loopback(request: &Request) -> bool {
    let [host] = headers(request, "Host").collect::<Vec<_>>()[..] else {
        return false;
    };
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")
}

fn file(path: &str, content: &Content, request: &Request) -> io::Result<Reply> {
    let takes_gzip = headers(request, "Accept-Encoding")
        .flat_map(|all| all.split(','))
        .any(|one| one.trim() == "gzip");
    let (encoding, body) = match content {
        Content::Gzip(packed) if takes_gzip => ("Content-Encoding: gzip\r\n", packed.to_vec()),
        _ => ("", content.plain()?.into_owned()),
    };
    let media_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("json") => "application/json",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => "application/octet-stream",
    };
    // An asset's name holds its hash.
    let caching = if path.starts_with("assets/") {
        "private, max-age=86400, immutable"
    } else {
        "no-store"
    };
    let headers = format!("{encoding}Content-Type: {media_type}\r\nCache-Control: {caching}\r\n");
    Ok(Reply {
        status: "200 OK",
        headers,
        body,
    })
}

fn refusal(status: &'static str, reason: &str) -> Reply {
    Reply {
        status,
        headers: "Content-Type: text/plain; charset=utf-8\r\n".to_owned(),
        body: reason.into(),
    }
}
