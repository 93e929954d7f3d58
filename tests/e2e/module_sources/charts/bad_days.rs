//! Repositories that lack the chart, or answer badly.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use caisson_tests::listener::{Authority, Listener};
use serde_json::json;

use super::{archive, index, project_wanting, publish};
use crate::project::{Project, Run};

fn render(repo: &str, arguments: &str) -> Run {
    Project::empty().run(&format!("chart render --repo {repo} {arguments}"))
}

/// Renders `web` from a server that sends these pieces, with a pause before each, and hangs up.
fn render_with_answer(pieces: &[&str]) -> Run {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let repo = format!("http://{}", socket.local_addr().unwrap());
    let pieces: Vec<String> = pieces.iter().map(|piece| (*piece).to_owned()).collect();
    thread::spawn(move || {
        let (mut stream, _) = socket.accept().unwrap();
        let mut request = BufReader::new(&stream).lines();
        request.find(|line| line.as_ref().unwrap().is_empty());
        for piece in pieces {
            thread::sleep(Duration::from_millis(100));
            stream.write_all(piece.as_bytes()).unwrap();
        }
    });
    render(&repo, "web")
}

#[test]
fn what_is_missing_is_named_with_what_there_is() {
    let server = Listener::plain();
    let repo = publish(&server, &["1.9.0-a", "1.10.0-a"]);
    let versions = "it has 1.10.0-a, 1.9.0-a";
    for (arguments, message, help) in [
        ("wep", "has no chart named `wep`", "did you mean `web`?"),
        ("web", "has no stable version of `web`", versions),
        ("web --version 3.x", "that matches `3.x`", versions),
        ("web --version latest", "is not a version", versions),
    ] {
        render(&repo, arguments).exits(1).says(message).says(help);
    }
    let project = project_wanting(&repo, "3.0.0");
    project.run("get").exits(1).says("caisson.yaml:3:");
    assert!(!project.exists("caisson.lock"));
}

#[test]
fn an_index_that_does_not_arrive_whole_is_not_read() {
    let run = render_with_answer(&["HTTP/1.1 404 Not Found\r\n\r\n"]).exits(1);
    run.says("/index.yaml`: the server answered 404")
        .says("helm repo add");

    let server = Listener::plain();
    let url = format!("{}/web-1.0.0.tgz", publish(&server, &["1.0.0"]));
    let index = index(&[json!({ "version": "1.0.0", "urls": [url] })]);
    let head = |length| format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n");
    let (start, end) = index.split_at(20);
    let slow = render_with_answer(&[&head(index.len()), start, end]);
    slow.ok().prints("is 1.0.0");
    let cut = render_with_answer(&[&head(index.len() + 1), &index]);
    cut.exits(1).says("cannot fetch").says("/index.yaml");
}

#[test]
fn an_index_may_be_compressed_and_may_not_be_a_web_page() {
    let server = Listener::plain();
    let repo = publish(&server, &["1.0.0"]);
    let scratch = Project::empty();
    let entry = json!({ "version": "1.0.0", "urls": [format!("{repo}//web-1.0.0.tgz")] });
    scratch.write("index", format!("\u{feff}{}", index(&[entry])));
    scratch.shell("gzip index").ok();
    let compressed = std::fs::read(scratch.path("index.gz")).unwrap();
    server.serve_encoded("/charts/index.yaml", "gzip", compressed);
    render(&repo, "web").ok();
    assert!(server.requests()[0].contains("accept-encoding: gzip"));

    server.serve("/index.yaml", "<!DOCTYPE html><title>Sign in</title>");
    render(&server.url, "web").exits(1).says("a web page");
}

#[test]
fn an_archive_must_be_what_the_index_says() {
    let server = Listener::plain();
    let repo = publish(&server, &["1.0.0"]);
    let other = archive("1.0.1");
    for (content, message) in [
        (&other[..], "but the repository's index gives"),
        (&other[..other.len() - 9], "the archive is damaged"),
        (b"<html>", "a login page"),
    ] {
        server.serve("/charts/web-1.0.0.tgz", content);
        let run = render(&repo, "web").exits(1);
        run.says("/web-1.0.0.tgz`").says(message);
    }
}

#[test]
fn an_index_may_point_only_to_an_archive_or_an_artifact() {
    let (authority, plain) = (Authority::generate(), Listener::plain());
    let server = Listener::tls(&authority);
    let mut project = project_wanting(&server.url, "1.0.0");
    let roots = project.write("../roots", authority.pem()).path("../roots");
    project.set("SSL_CERT_FILE", roots);
    for (urls, message) in [
        (json!([]), "no valid URL"),
        (json!([format!("{}/web.tgz", plain.url)]), "it is not HTTPS"),
        (json!(["file:///web.tgz"]), "this kind of URL"),
        (json!(["git::file:///web"]), "an archive or an OCI artifact"),
    ] {
        let entry = json!({ "version": "1.0.0", "urls": urls });
        server.serve("/index.yaml", index(&[entry]));
        project.run("get").exits(1).says(message);
    }
    assert_eq!(plain.connections(), 0);
}
