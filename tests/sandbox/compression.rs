//! Replies that the server compressed.

use std::io::Write;

use caisson_tests::listener::Listener;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::json;

use crate::rig::{Rig, has};

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn prober(server: &Listener) -> Rig {
    Rig::new("prober", json!({ "http": [server.url] }))
}

#[tokio::test]
async fn a_reply_is_unpacked_and_then_scrubbed() {
    let (server, text) = (Listener::plain(), "your token is s3cr3t-t0ken");
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::default());
    deflated.write_all(text.as_bytes()).unwrap();
    let entry = json!({ "for": server.url, "headers": { "Authorization": "token s3cr3t-t0ken" } });
    let guest = prober(&server).credential(entry).open().await;
    for (encoding, body) in [
        ("gzip", gzip(text)),
        ("X-Gzip", [gzip(&text[..20]), gzip(&text[20..])].concat()),
        ("deflate", deflated.finish().unwrap()),
    ] {
        server.serve_encoded("/packed", encoding, body);
        let seen = guest.sees(&format!("GET {}/packed", server.url)).await;
        assert!(
            seen.ends_with("\nyour token is (credential)") && !seen.contains("content-"),
            "{seen}"
        );
    }
    server.serve_encoded("/empty", "gzip", "");
    has(
        guest.sees(&format!("DELETE {}/empty", server.url)).await,
        "200\n",
    );
}

#[tokio::test]
async fn a_reply_that_is_damaged_or_unpacks_past_the_limit_is_refused() {
    let server = Listener::plain();
    server.serve_encoded("/damaged", "gzip", &gzip("cut short")[..15]);
    server.serve_encoded("/large", "gzip", gzip(vec![0; 1 << 20]).repeat(65));
    let guest = prober(&server).open().await;
    has(
        guest.fails(&format!("GET {}/damaged", server.url)).await,
        "cannot be unpacked",
    );
    has(
        guest.fails(&format!("GET {}/large", server.url)).await,
        "larger than the limit of 64 MiB",
    );
    // The server has acted on a write, however its answer reads.
    has(
        guest.fails(&format!("POST {}/damaged", server.url)).await,
        "Interrupted",
    );
}

#[tokio::test]
async fn an_s3_object_keeps_the_encoding_that_it_was_stored_with() {
    let server = Listener::plain();
    server.serve_encoded("/bucket/key", "gzip", "stored bytes");
    server.serve_encoded("/bucket?tagging", "gzip", gzip("<Tagging/>"));
    let keys = json!({
        "region": "us-east-1",
        "endpoint": server.url,
        "accessKeyId": "a",
        "secretAccessKey": "b",
    });
    let guest = prober(&server)
        .credential(json!({ "aws": keys }))
        .open()
        .await;
    let get = async |path| {
        guest
            .sees(&format!(
                "GET {}{path}\nx-caisson-aws-service: s3",
                server.url
            ))
            .await
    };
    let object = get("/bucket/key").await;
    assert!(
        object.ends_with("stored bytes") && object.contains("content-encoding: gzip"),
        "{object}"
    );
    has(get("/bucket?tagging").await, "<Tagging/>");
}
