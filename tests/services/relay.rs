//! Relays to real servers: one that hangs up in place of chosen replies, and one that balances
//! load.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

pub(crate) struct Relay {
    pub url: String,
    uncut: Arc<Mutex<Vec<&'static str>>>,
    is_closed: Arc<AtomicBool>,
}

impl Relay {
    /// Cuts the first request that holds each of these texts.
    pub(crate) fn cutting(server_url: &str, requests: &[&'static str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            uncut: Arc::new(requests.to_vec().into()),
            is_closed: Arc::default(),
        };
        let (server, uncut) = (
            server_url.trim_start_matches("http://").to_owned(),
            relay.uncut.clone(),
        );
        let is_closed = relay.is_closed.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if is_closed.load(Ordering::SeqCst) {
                    continue;
                }
                let (server, uncut) = (TcpStream::connect(&server).unwrap(), uncut.clone());
                thread::spawn(move || relay_connection(&client, &server, &uncut));
            }
        });
        relay
    }

    /// Hangs up on every later connection.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
    }

    pub(crate) fn has_cut_all(&self) -> bool {
        self.uncut.lock().unwrap().is_empty()
    }
}

/// Hands each connection to the next of these loopback ports, and returns the port that it listens
/// on.
pub(crate) fn balance(ports: Vec<String>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own_port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for (client, port) in listener.incoming().flatten().zip(ports.iter().cycle()) {
            let server = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
            thread::spawn(move || relay_connection(&client, &server, &Mutex::default()));
        }
    });
    own_port
}

fn relay_connection(client: &TcpStream, server: &TcpStream, uncut: &Mutex<Vec<&str>>) {
    let is_doomed = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| copy(server, client, |_| !is_doomed.load(Ordering::SeqCst)));
        copy(client, server, |sent| {
            let mut uncut = uncut.lock().unwrap();
            if let Some(position) = uncut
                .iter()
                .position(|text| String::from_utf8_lossy(sent).contains(text))
            {
                uncut.remove(position);
                is_doomed.store(true, Ordering::SeqCst);
            }
            true
        });
    });
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, passes: impl Fn(&[u8]) -> bool) {
    let mut buffer = [0; 65_536];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if !passes(&buffer[..length]) || to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    to.shutdown(Shutdown::Both).ok();
}
