//! Buckets and objects on servers that lag, or that lack a part of S3.

use std::cell::RefCell;
use std::rc::Rc;

use caisson_sdk::http::{Endpoint, Request, Response};
use caisson_sdk::testing::{Harness, TOKEN, mock_endpoints, mock_http};
use caisson_sdk::{ErrorKind, Resource};
use serde_json::{Value, json};

use super::Bucket;
use crate::account::Account;

type Refusal = (u16, &'static str);

/// A server with at most one bucket.
#[derive(Default)]
struct Server {
    exists: bool,
    tagging: String,
    versioning: String,
    /// The server refuses any request whose method, path and body together hold the text.
    refusals: Vec<(&'static str, Refusal)>,
    /// How many requests after the create are told that there is no such bucket.
    lag: u32,
    loses_create_reply: bool,
    ignores_settings: bool,
}

impl Server {
    fn answer(&mut self, request: &Request) -> Result<String, Refusal> {
        let query = request.url.split_once('?').map_or("", |(_, query)| query);
        let body = String::from_utf8_lossy(&request.body).into_owned();
        let summary = format!("{} ?{query} {body}", request.method);
        if let Some((_, refusal)) = self
            .refusals
            .iter()
            .find(|(text, _)| summary.contains(text))
        {
            return Err(*refusal);
        }
        match (&*request.method, query) {
            ("PUT", "") if self.exists => return Err((409, "BucketAlreadyOwnedByYou")),
            ("PUT", "") => {
                self.exists = true;
                if self.loses_create_reply {
                    return Err((504, "GatewayTimeout"));
                }
            }
            _ if !self.exists => return Err((404, "NoSuchBucket")),
            _ if self.lag > 0 => {
                self.lag -= 1;
                return Err((404, "NoSuchBucket"));
            }
            ("PUT", _) if self.ignores_settings => {}
            ("PUT" | "DELETE", "tagging") => self.tagging = body,
            ("PUT", "versioning") => self.versioning = body,
            ("GET", "tagging") if self.tagging.is_empty() => return Err((404, "NoSuchTagSet")),
            ("GET", "tagging") => return Ok(self.tagging.clone()),
            ("GET", "versioning") if !self.versioning.is_empty() => {
                return Ok(self.versioning.clone());
            }
            ("DELETE", "") => self.exists = false,
            _ => {}
        }
        Ok("<Empty/>".into())
    }
}

fn connect(server: Server) -> (Harness<Account>, Rc<RefCell<Server>>) {
    let settings = vec![
        ("region".into(), "eu-west-1".into()),
        ("endpoint".into(), "https://s3.test".into()),
    ];
    mock_endpoints(vec![Endpoint {
        kind: "aws".into(),
        url: "https://s3.test".into(),
        settings,
    }]);
    let server = Rc::new(RefCell::new(server));
    let shared = server.clone();
    mock_http(move |request| {
        Ok(match shared.borrow_mut().answer(request) {
            Ok(body) => Response::new(200, body),
            Err((status, code)) => {
                Response::new(status, format!("<Error><Code>{code}</Code></Error>"))
            }
        })
    });
    (Harness::new(json!({})).unwrap(), server)
}

fn tagged() -> Value {
    json!({ "name": "shop", "tags": { "team": "web" }, "versioning": true })
}

#[test]
fn a_bucket_is_made_where_the_create_takes_no_tags() {
    for refusal in [
        ("<Tags>", (400, "MalformedXML")),
        ("<Tags>", (400, "UnsupportedArgument")),
        ("<Tags>", (403, "AccessDenied")),
        ("<Tags>", (501, "NotImplemented")),
        ("<CreateBucketConfiguration>", (400, "MalformedXML")),
    ] {
        let (mut driver, _) = connect(Server {
            refusals: vec![refusal],
            ..Server::default()
        });
        driver.create("s3_bucket", tagged()).unwrap();
        let found = driver
            .find("s3_bucket", tagged(), Some(TOKEN))
            .unwrap()
            .unwrap();
        assert_eq!(
            (&found.config["tags"], found.has_token),
            (&json!({ "team": "web" }), true),
            "{refusal:?}"
        );
    }
}

#[test]
fn a_server_with_no_tags_or_versions_holds_a_plain_bucket_and_is_left_with_no_other() {
    let refusals = ["<Tags>", "?tagging", "?versioning"]
        .map(|text| (text, (501, "NotImplemented")))
        .into();
    let (mut driver, server) = connect(Server {
        refusals,
        ..Server::default()
    });
    let error = driver.create("s3_bucket", tagged()).unwrap_err();
    assert_eq!(error.message, "setting the tags: NotImplemented: ");
    assert!(!server.borrow().exists);

    let record = driver
        .create("s3_bucket", json!({ "name": "shop" }))
        .unwrap();
    assert_eq!(
        driver.read(&record).unwrap().unwrap().config["tags"],
        json!({})
    );
}

#[test]
fn a_bucket_whose_tags_are_refused_can_be_found_by_its_token() {
    let refusals = vec![
        ("<Tags>", (400, "MalformedXML")),
        ("<Key>team", (400, "InvalidTag")),
    ];
    let (mut driver, _) = connect(Server {
        refusals,
        ..Server::default()
    });
    let error = driver.create("s3_bucket", tagged()).unwrap_err();
    assert_eq!(
        (error.kind, &error),
        (ErrorKind::Invalid, &error.clone().after_a_change())
    );
    assert!(
        driver
            .find("s3_bucket", tagged(), Some(TOKEN))
            .unwrap()
            .unwrap()
            .has_token
    );
}

#[test]
fn a_new_bucket_that_cannot_be_seen_yet_is_waited_for() {
    for loses_create_reply in [false, true] {
        let (mut driver, server) = connect(Server {
            lag: 5,
            loses_create_reply,
            ..Server::default()
        });
        assert_eq!(
            driver.create("s3_bucket", tagged()).unwrap().config["versioning"],
            true
        );
        assert!(server.borrow().tagging.contains(TOKEN));
    }
}

#[test]
fn removed_settings_go_and_a_setting_that_does_not_take_fails() {
    let (mut driver, server) = connect(Server::default());
    let record = driver.create("s3_bucket", tagged()).unwrap();
    let record = driver.update(&record, json!({ "name": "shop" })).unwrap();
    assert!(server.borrow().tagging.is_empty() && server.borrow().versioning.contains("Suspended"));
    server.borrow_mut().ignores_settings = true;
    let error = driver.update(&record, tagged()).unwrap_err();
    assert_eq!(
        error.message,
        "the server accepted the bucket's `tags`, but reads still show another value"
    );
}

#[test]
fn a_delete_that_is_answered_404_is_not_taken_for_done() {
    let (mut driver, server) = connect(Server::default());
    let plain = driver.create("s3_bucket", tagged()).unwrap();
    let forced = driver
        .update(&plain, json!({ "name": "shop", "forceDestroy": true }))
        .unwrap();
    let object = driver
        .import("s3_object", "shop/key", json!({}))
        .unwrap()
        .unwrap();
    server.borrow_mut().lag = 3;
    for record in [plain, forced, object] {
        assert_eq!(
            driver.delete(&record).unwrap_err().kind,
            ErrorKind::NotFound
        );
    }
}

#[test]
fn an_emptying_that_was_journalled_by_name_is_finished() {
    let (mut driver, server) = connect(Server {
        exists: true,
        ..Server::default()
    });
    Bucket::poll(driver.driver(), "shop").unwrap();
    assert!(!server.borrow().exists);
}

#[test]
fn a_tag_or_metadata_that_could_never_be_read_back_is_refused() {
    let (mut driver, _) = connect(Server::default());
    for (type_name, config) in [
        (
            "s3_bucket",
            json!({ "name": "shop", "tags": { "aws:team": "web" } }),
        ),
        (
            "s3_object",
            json!({
                "bucket": "shop",
                "key": "a",
                "content": "",
                "metadata": { super::TOKEN: "a" },
            }),
        ),
    ] {
        assert!(
            driver
                .diff(type_name, None, config)
                .unwrap_err()
                .message
                .ends_with("choose another")
        );
    }
}

#[test]
fn content_that_the_driver_decoded_is_not_shown() {
    let (mut driver, _) = connect(Server::default());
    mock_http(|request| {
        let echo = String::from_utf8_lossy(&request.body[..10]);
        Ok(Response::new(
            400,
            format!("<Error><Code>Rejected</Code><Message>found {echo}</Message></Error>"),
        ))
    });
    let config =
        json!({ "bucket": "shop", "key": "a", "contentBase64": "aHVudGVyLXR3by10aHJlZQ==" });
    let message = driver.create("s3_object", config).unwrap_err().message;
    assert!(
        message.starts_with("Rejected") && !message.contains("hunter"),
        "{message}"
    );
}
