//! A registry that spreads its tags over pages, which the real one of the service tests does not.

use std::thread;

use caisson_tests::listener::Listener;
use tiny_http::{Header, Response, Server};

use crate::project::{Project, Run};

/// Asks for a version that is missing, from a registry whose first page links to `next`.
fn ask_registry(next: &str) -> Run {
    let server = Server::http("127.0.0.1:0").unwrap();
    let command = format!(
        "chart render oci://{}/web --version 9",
        server.server_addr()
    );
    let link = Header::from_bytes("Link", format!("<{next}>; rel=\"next\"")).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            for request in server.incoming_requests() {
                let page = if request.url() == "/v2/web/tags/list" {
                    Response::from_string(r#"{"tags":["1.0.0","latest"]}"#)
                        .with_header(link.clone())
                } else {
                    Response::from_string(r#"{"tags":["2.0.0_7"]}"#)
                };
                request.respond(page).unwrap();
            }
        });
        let run = Project::empty().run(&command);
        server.unblock();
        run
    })
}

#[test]
fn every_page_of_tags_is_read_from_the_registry_alone() {
    let run = ask_registry("/v2/web/tags/list?last=latest");
    run.exits(1).says("it has 2.0.0+7, 1.0.0\n");
    let run = ask_registry("/v2/web/tags/list");
    run.exits(1).says("longer than the limit");

    let other = Listener::plain();
    ask_registry(&other.url).exits(1).says("another server");
    assert_eq!(other.connections(), 0);
}
