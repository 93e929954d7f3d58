//! What the sandbox takes from the process around it: variables, proxies, roots and address space.

use caisson_tests::listener::{Authority, Listener, header};

use crate::project::Project;

/// A stack whose one resource makes the `prober` guest do this, and outputs what it saw.
fn probe(driver: &str, input: &str) -> Project {
    let project = Project::new(&format!(
        "name: shop
drivers:
  probe: {{ {driver} }}
resources:
  look: {{ type: probe.thing, config: {{ input: {input:?} }} }}
outputs:
  seen: ${{look.seen}}
"
    ));
    project.write("probe.wasm", prober());
    project
}

fn prober() -> Vec<u8> {
    std::fs::read(caisson_tests::guest("prober")).unwrap()
}

#[test]
fn a_credential_reaches_the_server_and_nothing_else() {
    let server = Listener::plain();
    let url = &server.url;
    let credential =
        format!(r#"{{ for: "{url}", headers: {{ Authorization: "token ${{GIT_TOKEN}}" }} }}"#);
    let driver = format!(
        r#"source: ./probe.wasm, allow: {{ http: ["{url}"] }}, credentials: [{credential}]"#
    );
    let mut project = probe(&driver, &format!("GET {url}"));
    project
        .set("GIT_TOKEN", "s3cr3t-t0ken")
        .run("apply --yes --verbose")
        .ok()
        .lacks("s3cr3t");
    assert_eq!(
        header(&server.requests()[0], "authorization"),
        Some("token s3cr3t-t0ken")
    );
    project
        .run("output --show-secrets")
        .ok()
        .prints("x-echo: (credential)")
        .lacks("s3cr3t");
}

#[test]
fn a_plan_uses_the_weaker_login_and_needs_no_other() {
    let server = Listener::plain();
    let url = &server.url;
    let login =
        |variable| format!(r#"[{{ for: "{url}", headers: {{ X-Key: "${{{variable}}}" }} }}]"#);
    let logins = format!(
        "credentials: {}, readCredentials: {}",
        login("WRITER"),
        login("READER")
    );
    let mut project = probe(
        &format!(r#"source: ./probe.wasm, allow: {{ http: ["{url}"] }}, {logins}"#),
        &format!("GET {url}"),
    );
    project.edit("caisson.yaml", "{ input:", "{ during: diff, input:");
    project.set("READER", "reader-key").run("plan").ok();
    assert_eq!(header(&server.requests()[0], "x-key"), Some("reader-key"));
}

#[test]
fn a_proxy_is_used_except_for_loopback() {
    let (server, proxy) = (Listener::plain(), Listener::plain());
    // The same listener, in a spelling that the host does not take for loopback.
    for (url, proxied) in [
        (server.url.clone(), 0),
        (format!("http://[::ffff:7f00:1]:{}", server.port), 1),
    ] {
        let mut project = probe(
            &format!(r#"source: ./probe.wasm, allow: {{ http: ["{url}"] }}"#),
            &format!("GET {url}"),
        );
        project
            .set("HTTP_PROXY", &proxy.url)
            .run("apply --yes")
            .ok();
        assert_eq!(
            (server.requests().len(), proxy.requests().len()),
            (1, proxied)
        );
    }
}

#[test]
fn a_driver_from_https_is_pinned_and_then_works_offline() {
    let authority = Authority::generate();
    let (server, digest) = (
        Listener::tls(&authority),
        caisson_sandbox::sha256(&prober()),
    );
    server.serve("/probe.wasm", prober());
    let source = format!(
        r#"source: "{}/redirect/302//probe.wasm", sha256: "{}""#,
        server.url,
        "0".repeat(64)
    );
    let mut project = probe(&source, "log hello");
    let (cache, roots) = (project.path("../cache"), project.path("../roots.pem"));
    project.write("../roots.pem", Authority::generate().pem());
    project
        .set("CAISSON_CACHE_DIR", &cache)
        .set("SSL_CERT_FILE", roots);
    project
        .run("plan")
        .exits(1)
        .says("invalid peer certificate");

    project.write("../roots.pem", authority.pem());
    project
        .run("plan")
        .exits(1)
        .says(&format!("its digest is {digest}"));
    project
        .edit("caisson.yaml", &"0".repeat(64), &digest)
        .run("plan")
        .ok();

    let cached = cache.join(format!("drivers/{digest}.wasm"));
    std::fs::write(&cached, "damaged").unwrap();
    project.run("plan").ok();
    assert!(std::fs::read(&cached).unwrap() == prober());
    drop(server);
    project.run("apply --yes").ok();
}

#[test]
#[cfg(target_os = "linux")]
fn drivers_run_in_four_gibibytes_of_address_space() {
    let project = probe(
        "source: ./probe.wasm, allow: { write: [out] }",
        "write out/${each.key}",
    );
    let keys: Vec<_> = (0..40).map(|number| format!("file{number}")).collect();
    project
        .edit(
            "caisson.yaml",
            "type:",
            &format!("forEach: {keys:?}, type:"),
        )
        .edit("caisson.yaml", "${look.seen}", "none");
    // The C library reserves 64 MiB for each thread, and there is a thread for each core.
    project
        .shell("ulimit -v 4194304 && MALLOC_ARENA_MAX=8 caisson apply --yes")
        .ok();
    assert_eq!(project.files("out").len(), 40);
}

#[test]
fn a_grant_cannot_cover_what_the_stack_is_read_from() {
    let project = probe(
        "source: ./probe.wasm, allow: { write: [.] }",
        "write caisson.yaml",
    );
    project
        .run("validate")
        .exits(1)
        .says("it would expose `.caisson`");
    project
        .run("apply --yes")
        .exits(1)
        .says("it would expose `.caisson`");
    project.write("config/values.yaml", "a: 1").edit(
        "caisson.yaml",
        "write: [.]",
        "write: [config]",
    );
    project.edit(
        "caisson.yaml",
        "drivers:",
        "valuesFrom: [{ file: config/values.yaml }]\ndrivers:",
    );
    project
        .run("apply --yes")
        .exits(1)
        .says("the driver could rewrite `config/values.yaml`");
}

#[test]
fn a_plan_shows_a_changed_grant_or_digest() {
    let project = probe("source: ./probe.wasm", "log hello");
    project.run("apply --yes").ok();
    project.edit(
        "caisson.yaml",
        "./probe.wasm",
        r#"./probe.wasm, allow: { tcp: ["127.0.0.1:1"] }"#,
    );
    project
        .run("plan")
        .ok()
        .prints("tcp: 127.0.0.1:1")
        .prints("could write during a plan");
    let other = std::fs::read(caisson_tests::guest("trap")).unwrap();
    project
        .write("probe.wasm", &other)
        .run("plan")
        .ok()
        .prints(&caisson_sandbox::sha256(&other)[..12]);
}
