//! A SOCKS5 proxy on loopback that takes every connection to one listener, whatever it is asked
//! for.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::listener::Listener;

pub struct SocksProxy {
    /// `HOST:PORT`.
    pub address: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl SocksProxy {
    /// It insists on a user name and password, and takes any.
    pub fn leading_to(server: &Listener) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            address: socket.local_addr().unwrap().to_string(),
            asked: Arc::default(),
        };
        let (asked, port) = (proxy.asked.clone(), server.port);
        thread::spawn(move || {
            for mut client in socket.incoming().flatten() {
                if let Ok(destination) = negotiate(&mut client) {
                    asked.lock().unwrap().push(destination);
                    join(client, TcpStream::connect(("127.0.0.1", port)).unwrap());
                }
            }
        });
        proxy
    }

    /// Each connection as `USER:PASSWORD@NAME:PORT`. One that gives an address in place of a name
    /// is refused.
    pub fn asked(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }
}

/// The greeting of RFC 1928, the login of RFC 1929, and then the request.
fn negotiate(client: &mut TcpStream) -> io::Result<String> {
    const WITH_PASSWORD: u8 = 2;
    const CONNECT_BY_NAME: [u8; 4] = [5, 1, 0, 3];
    let [_version] = read_array(client)?;
    let _methods = read_counted(client)?;
    client.write_all(&[5, WITH_PASSWORD])?;
    let [_version] = read_array(client)?;
    let (user, password) = (read_counted(client)?, read_counted(client)?);
    client.write_all(&[1, 0])?;
    if read_array(client)? != CONNECT_BY_NAME {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let (name, port) = (
        read_counted(client)?,
        u16::from_be_bytes(read_array(client)?),
    );
    client.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0])?;
    Ok(format!("{user}:{password}@{name}:{port}"))
}

fn read_array<const N: usize>(client: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    client.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_counted(client: &mut TcpStream) -> io::Result<String> {
    let [length] = read_array(client)?;
    let mut bytes = vec![0; length.into()];
    client.read_exact(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn join(client: TcpStream, server: TcpStream) {
    let backwards = (server.try_clone().unwrap(), client.try_clone().unwrap());
    for (mut from, mut to) in [(client, server), backwards] {
        thread::spawn(move || {
            io::copy(&mut from, &mut to).ok();
            to.shutdown(Shutdown::Both).ok();
        });
    }
}
