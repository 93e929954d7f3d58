//! A relay to MinIO that lets a test decide what becomes of each request.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::servers::variable;

/// The bytes of a whole reply. If there are none, the relay hangs up.
pub(super) type Reply = Vec<u8>;

pub(super) struct Relay {
    pub(super) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub(super) struct Request {
    /// The request line and the headers, without the blank line after them.
    pub(super) head: String,
    pub(super) body: Vec<u8>,
}

impl Relay {
    /// `answer` is called for each request, on a thread of its own.
    pub(super) fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (answer, requests) = (Arc::new(answer), relay.requests.clone());
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let (answer, requests) = (answer.clone(), requests.clone());
                thread::spawn(move || {
                    if let Some(request) = Request::read(&client) {
                        requests.lock().unwrap().push(request.clone());
                        // The client may have given up.
                        let _ = client.write_all(&answer(&request));
                    }
                });
            }
        });
        relay
    }

    /// Returns the requests that came since it was last asked.
    pub(super) fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

impl Request {
    pub(super) fn read(client: impl Read) -> Option<Self> {
        let mut reader = BufReader::new(client);
        let mut request = Self {
            head: String::new(),
            body: Vec::new(),
        };
        while !request.head.ends_with("\r\n\r\n") {
            if reader.read_line(&mut request.head).ok()? == 0 {
                return None;
            }
        }
        request.head.truncate(request.head.len() - 2);
        let length = request.header("content-length").unwrap_or("0");
        request.body = vec![0; length.parse().unwrap()];
        reader.read_exact(&mut request.body).ok()?;
        Some(request)
    }

    pub(super) fn method(&self) -> &str {
        self.head.split(' ').next().unwrap()
    }

    pub(super) fn path(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        let start = format!("{name}: ");
        self.head.lines().find_map(|line| line.strip_prefix(&start))
    }

    pub(super) fn writes_head(&self) -> bool {
        self.method() == "PUT" && self.path().ends_with("/head")
    }

    /// Sends the request on, and returns MinIO's reply.
    pub(super) fn forward(&self) -> Reply {
        let url = variable("TEST_MINIO_URL");
        let mut server = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        let head = format!("{}connection: close\r\n\r\n", self.head);
        // A server that refuses a request may hang up before it has read the body.
        let _ = server.write_all(&[head.as_bytes(), &self.body].concat());
        let mut reply = Vec::new();
        let _ = server.read_to_end(&mut reply);
        reply
    }
}

pub(super) fn status_of(reply: &Reply) -> u16 {
    String::from_utf8_lossy(&reply[9..12]).parse().unwrap()
}

/// `headers` are whole lines.
pub(super) fn reply(status: u16, headers: &str, body: &str) -> Reply {
    let length = body.len();
    let head = format!("HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n");
    format!("{head}{headers}\r\n{body}").into()
}

pub(super) fn error_reply(status: u16, code: &str) -> Reply {
    let body = format!("<Error><Code>{code}</Code><Message>From the relay.</Message></Error>");
    reply(status, "", &body)
}

/// Gives one of the reply's headers another value, or takes it out.
pub(super) fn with_header(reply: Reply, name: &str, value: Option<&str>) -> Reply {
    let end = reply.windows(4).position(|each| each == b"\r\n\r\n");
    let (head, rest) = reply.split_at(end.unwrap());
    let start = format!("{name}:");
    let mut lines: Vec<String> = Vec::new();
    for line in str::from_utf8(head).unwrap().lines() {
        if !line.to_lowercase().starts_with(&start) {
            lines.push(line.to_owned());
        }
    }
    lines.extend(value.map(|value| format!("{name}: {value}")));
    [lines.join("\r\n").as_bytes(), rest].concat()
}
