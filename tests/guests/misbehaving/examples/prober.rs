//! Makes the one use of the host that its input spells out, and reports all that it saw.
//!
//! The first line is a command. For a request, header lines follow, then a blank line and the body.

use std::fs;

use misbehaving_guests::host::{files, http, log, tcp};
use misbehaving_guests::{Outcome, misbehave, send};

misbehave! {
    fn act(input: &str) -> Outcome {
        let (line, rest) = input.split_once('\n').unwrap_or((input, ""));
        run(&line.split(' ').collect::<Vec<_>>(), rest)
    }
}

fn run(words: &[&str], rest: &str) -> Outcome {
    match *words {
        ["read", path] => Ok(fs::read_to_string(path)?),
        ["list", path] => Ok(fs::read_dir(path)?.count().to_string()),
        ["write", path] => done(fs::write(path, rest)),
        ["sync", path] => done(fs::File::open(path)?.sync_all()),
        ["mkdir", path] => done(fs::create_dir_all(path)),
        ["remove", path] => done(fs::remove_file(path)),
        ["rename", from, to] => done(fs::rename(from, to)),
        ["link", from, to] => done(fs::hard_link(from, to)),
        ["resolve", path] => Ok(files::resolve(path, files::Access::Write)?),
        ["mode", path] => Ok(format!("{:o}", files::mode(path)?)),
        ["chmod", path, mode] => done(files::set_mode(path, u32::from_str_radix(mode, 8)?)),
        ["log", message] => {
            log::write(log::Level::Info, message);
            Ok(String::new())
        }
        ["endpoints"] => Ok(http::endpoints()
            .iter()
            .map(|at| format!("{} {} {:?}", at.kind, at.url, at.settings))
            .collect()),
        ["tcp", host, port] => talk(&tcp::Connection::open(host, port.parse()?)?),
        ["tls", host, port] => {
            let connection = tcp::Connection::open(host, port.parse()?)?;
            connection.start_tls(Some(rest).filter(|roots| !roots.is_empty()), None)?;
            talk(&connection)
        }
        [method, url] => {
            let (head, body) = rest.split_once("\n\n").unwrap_or((rest, ""));
            send(
                method,
                url,
                &head
                    .lines()
                    .filter_map(|line| line.split_once(": "))
                    .collect::<Vec<_>>(),
                body,
            )
        }
        _ => Err("unknown command".into()),
    }
}

fn done(result: Result<(), impl std::error::Error + 'static>) -> Outcome {
    Ok(result.map(|()| String::new())?)
}

fn talk(connection: &tcp::Connection) -> Outcome {
    connection.send(b"GET /echo HTTP/1.1\r\nConnection: close\r\n\r\n")?;
    let mut heard = Vec::new();
    while let bytes @ [_, ..] = &connection.receive(7)?[..] {
        heard.extend(bytes);
    }
    Ok(String::from_utf8(heard)?)
}
