//! Seeded noise for the parsers of network grants, which a policy runs on loading. Nothing is
//! contacted.

use caisson_sandbox::Policy;
use fastrand::Rng;
use serde_json::{Value as Json, json};

const PIECES: [&str; 24] = [
    "a", "b.test", "é", "0", "80", "65536", "+", "-", ".", "*", ":", "::", "[", "]", "/", "\\",
    "@", "?", "#", "%", "%2e", " ", "\n", "\u{1b}",
];

/// Damages the entry in many ways, and gives those that are still granted.
fn granted(entry: &str, allow: fn(&str) -> Json) -> Vec<String> {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(9));
    let (root, file) = (
        folder.path().join("stack"),
        folder.path().join("policy.json"),
    );
    std::fs::create_dir(&root).unwrap();
    let mut granted = Vec::new();
    for _ in 0..1_500 {
        let start = rng.usize(..=entry.len());
        let end = entry.len().min(start + rng.usize(..4));
        let noise: String = (0..rng.usize(..3))
            .filter_map(|_| rng.choice(PIECES))
            .collect();
        let text = format!("{}{noise}{}", &entry[..start], &entry[end..]);
        std::fs::write(
            &file,
            json!({ "drivers": [{ "source": "rest", "allow": allow(&text) }] }).to_string(),
        )
        .unwrap();
        match Policy::load(&file, &root) {
            Ok(_) => granted.push(text),
            Err(error) => assert!(error.to_string().contains("driver `rest`: "), "{error}"),
        }
    }
    assert!(
        (100..1_400).contains(&granted.len()),
        "{} were granted",
        granted.len()
    );
    granted
}

#[test]
fn a_tcp_grant_is_one_host_and_one_port() {
    for text in ["db.test:5432", "[fd00::1]:5432"]
        .into_iter()
        .flat_map(|tcp| granted(tcp, |text| json!({ "tcp": [text] })))
    {
        let (host, port) = text.rsplit_once(':').unwrap();
        assert!(port.parse::<u16>().is_ok_and(|port| port > 0), "{text:?}");
        assert!(
            !host.is_empty() && !host.contains(['*', '/', '@', '?', '#', ' ', '\n']),
            "{text:?}"
        );
        assert!(
            !host.contains(':') || host.starts_with('[') && host.ends_with(']'),
            "{text:?}"
        );
    }
}

#[test]
fn an_http_grant_has_no_query_and_no_partial_wildcard() {
    for text in granted(
        "https://*.api.test:8443/v1",
        |text| json!({ "http": [text] }),
    ) {
        // A URL's parser drops line breaks, and blanks at either end.
        let url = text
            .trim_matches(|c| c <= ' ')
            .replace('\n', "")
            .replace("%2e", ".");
        assert!(
            url.starts_with("http") && !url.contains(['?', '#']),
            "{text:?}"
        );
        assert!(
            url.split(['/', '\\', ':', '@', '.'])
                .all(|part| part == "*" || !part.contains('*')),
            "{text:?}"
        );
    }
}

#[test]
fn a_rule_has_one_method_and_a_whole_path() {
    for method in granted("POST", |text| json!({ "httpRead": [{ "method": text }] })) {
        assert!(
            !method.is_empty() && method.bytes().all(|byte| byte.is_ascii_graphic()),
            "{method:?}"
        );
    }
    for path in granted(
        "/a/*",
        |text| json!({ "httpProbe": [{ "method": "POST", "path": text }] }),
    ) {
        assert!(path.starts_with(['/', '*']), "{path:?}");
    }
}
