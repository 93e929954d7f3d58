//! The ceiling that `--policy` sets.

use std::sync::Arc;

use caisson_model::setup::DriverSource;
use caisson_sandbox::{Policy, PolicyError};
use caisson_tests::listener::Listener;
use serde_json::{Value as Json, json};

use crate::rig::{Rig, as_powershell_saves, has};

const POLICY: &str = r#"
drivers:
  - source: fs
    allow: { write: [out], read: [in] }
  - source: random
    memoryMiB: 512
    allow:
      http: ["https://*.api.test/v1", "https://b.test"]
      httpRead: [{ method: POST, path: /v1/search }]
      tcp: ["db.test:5432"]
    credentials:
      - { for: "https://a.api.test", headers: { Authorization: "token ${A_TOKEN}" } }
      - { for: "https://b.test", headers: { Authorization: "token ${B_TOKEN}" } }
  - source: random
    allow: { read: [in] }
  - source: drivers/dns.wasm
    sha256: "0000000000000000000000000000000000000000000000000000000000000000"
variables: [REGION, APP_*]
files: [../common]
state: ["postgres://ci@db.test/caisson"]
"#;

fn load(rig: &Rig, text: impl AsRef<[u8]>) -> Result<Policy, PolicyError> {
    rig.write("../policy.yaml", text);
    Policy::load(&rig.path("../policy.yaml"), &rig.path(""))
}

fn under_policy(source: &str, allow: Json) -> Rig {
    let mut rig = Rig::new("trap", allow);
    rig.setup.source = DriverSource {
        location: source.into(),
        sha256: None,
    };
    rig.variables.extend([
        ("A_TOKEN", "aaaaaaaa".into()),
        ("B_TOKEN", "bbbbbbbb".into()),
    ]);
    rig.policy = Some(Arc::new(load(&rig, POLICY).unwrap()));
    rig
}

#[tokio::test]
async fn grants_may_be_narrower_than_the_ceiling() {
    under_policy(
        "fs",
        json!({ "write": ["out/a"], "read": ["./out", "in/b"] }),
    )
    .open()
    .await;
    let rule = json!({ "method": "POST", "path": "/v1/search" });
    let allow = json!({
        "http": ["https://a.api.test/v1/x", "https://*.api.test/v1"],
        "httpProbe": [rule],
        "tcp": ["db.test:5432"],
    });
    under_policy("random", allow).open().await;
}

#[tokio::test]
async fn a_wider_grant_is_refused() {
    let cases = [
        ("fs", json!({ "write": ["in"] }), "`write: in`"),
        (
            "fs",
            json!({ "write": ["out/../outer"] }),
            "`write: out/../outer`",
        ),
        (
            "fs",
            json!({ "http": ["https://b.test"] }),
            "`http: https://b.test`",
        ),
        (
            "random",
            json!({ "http": ["https://a.api.test"] }),
            "`http: https://a.api.test`",
        ),
        (
            "random",
            json!({ "httpRead": [{ "method": "POST" }] }),
            "`httpRead: ",
        ),
        (
            "random",
            json!({ "tcp": ["db.test:22"] }),
            "`tcp: db.test:22",
        ),
        (
            "random",
            json!({ "read": ["in"], "http": ["https://b.test"] }),
            "`read: in`",
        ),
    ];
    for (source, allow, line) in cases {
        let rig = under_policy(source, allow);
        has(
            rig.refusal().await,
            &format!("does not allow driver `bad` to have {line}"),
        );
        assert!(!rig.path("in").exists() && !rig.path("outer").exists());
    }
}

#[tokio::test]
async fn a_symlink_in_the_project_does_not_widen_a_grant() {
    let rig = under_policy("fs", json!({ "write": ["out"] }));
    rig.write("../elsewhere/file", "");
    rig.link("out", "../elsewhere");
    has(rig.refusal().await, "to have `write: out`");
}

#[tokio::test]
async fn limits_have_a_ceiling() {
    let mut rig = under_policy("random", json!({}));
    rig.setup.limits.memory_bytes = 512 << 20;
    rig.open().await;
    rig.setup.limits.call_ms += 1;
    has(rig.refusal().await, "more time than `timeoutSeconds`");
}

#[tokio::test]
async fn a_swapped_driver_is_refused_before_it_is_fetched_or_run() {
    has(
        under_policy("rest", json!({})).refusal().await,
        "does not allow the driver `rest`",
    );
    has(
        under_policy("./fs", json!({})).refusal().await,
        "does not allow the driver `./fs`",
    );
    let rig = under_policy("./drivers/dns.wasm", json!({}));
    rig.write("drivers/dns.wasm", "swapped");
    has(
        rig.refusal().await,
        "does not allow the driver `./drivers/dns.wasm` with the digest",
    );
    let server = Listener::plain();
    let mut rig = under_policy(&format!("oci://127.0.0.1:{}/dns", server.port), json!({}));
    rig.setup.source.sha256 = Some("0".repeat(64));
    has(rig.refusal().await, "it is not under `drivers`");
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn a_credential_must_be_one_that_the_policy_spells_out() {
    let entry = |url, token| {
        json!({
            "for": url,
            "headers": { "Authorization": format!("token {token}") },
        })
    };
    under_policy("random", json!({}))
        .credential(entry("https://b.test", "bbbbbbbb"))
        .open()
        .await;
    let mut with_a_file = entry("https://b.test", "bbbbbbbb");
    with_a_file["ca"] = "evil.pem".into();
    let others = [
        entry("https://other.test", "bbbbbbbb"),
        entry("https://b.test", "aaaaaaaa"),
        entry("https://b.test", "bbbbbbbbAAAAAAAA"),
        with_a_file,
        json!({ "kubeconfig": "config", "allowExec": true }),
        json!({ "aws": true }),
    ];
    for other in others {
        let refusal = under_policy("random", json!({}))
            .credential(other)
            .refusal()
            .await;
        assert!(
            refusal.ends_with("its credential 1, which is not one that the policy spells out"),
            "{refusal}"
        );
    }
}

#[test]
fn variables_files_and_state_must_be_listed() {
    let rig = Rig::new("trap", json!({}));
    rig.link("door", "../private");
    rig.write("../private/a", "");
    let policy = load(&rig, POLICY).unwrap();
    assert!(policy.check_variable("REGION").is_ok() && policy.check_variable("APP_NAME").is_ok());
    assert!(
        policy.check_credential_variable("A_TOKEN").is_ok()
            && policy.check_credential_variable("A_").is_err()
    );
    has(
        policy.check_variable("A_TOKEN").unwrap_err(),
        "does not allow reading the variable `A_TOKEN`",
    );
    for (path, allowed) in [
        ("a/b.yaml", true),
        ("../common/a", true),
        ("../private/a", false),
        ("door/a", false),
        (".git/config", false),
    ] {
        assert_eq!(policy.check_file(path.as_ref()).is_ok(), allowed, "{path}");
    }
    assert!(policy.check_state("postgres://ci@db.test/caisson").is_ok());
    assert!(
        policy
            .check_state("postgres://ci@other.test/caisson")
            .is_err()
    );
}

#[test]
fn an_empty_policy_allows_nothing() {
    let rig = Rig::new("trap", json!({}));
    for text in ["", "# nothing\n", "{}"] {
        let policy = load(&rig, text).unwrap();
        assert!(
            !policy.allows_nonsensitive()
                && !policy.allows_moving_secrets()
                && policy.check_variable("A").is_err()
        );
    }
    let policy = load(
        &rig,
        "\u{feff}allowNonsensitive: true\r\nallowMovingSecrets: true\r\n",
    )
    .unwrap();
    assert!(policy.allows_nonsensitive() && policy.allows_moving_secrets());
}

#[test]
fn a_policy_is_read_however_it_was_saved() {
    let rig = Rig::new("trap", json!({}));
    let text = format!("# Für alle.{}", POLICY.replace("REGION", "RÉGION"));
    let big_endian = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_be_bytes)
        .collect();
    for bytes in [
        as_powershell_saves(&text),
        big_endian,
        format!("\u{feff}---{POLICY}").replace("REG", "RÉG").into(),
    ] {
        let policy = load(&rig, bytes).unwrap();
        assert!(
            policy.check_variable("RÉGION").is_ok() && policy.check_variable("REGION").is_err()
        );
        assert!(policy.check_state("postgres://ci@db.test/caisson").is_ok());
    }
    has(
        load(&rig, b"{}\n# F\xfcr alle.\n").unwrap_err(),
        "at line 2, column 4; save the file as UTF-8",
    );
}

#[test]
fn a_mistake_in_a_policy_has_its_line_and_a_fix() {
    let rig = Rig::new("trap", json!({}));
    for (text, message) in [
        (
            "variable: [A]",
            "line 2: unknown key `variable` (did you mean `variables`?)",
        ),
        (
            "drivers:\n  - source: fs\n    allow: { wrte: [a] }",
            "line 4: unknown key `wrte` (did you mean `write`?)",
        ),
        (
            "variables: REGION",
            "line 2: a list belongs here; write it as `[a, b]`",
        ),
        ("drivers:\n  fs: {}", "line 3: a list belongs here"),
        (
            "drivers:\n  - source:\u{a0}fs",
            "line 3: this line holds a non-breaking space",
        ),
        ("drivers: [fs]", "line 2: a map belongs here"),
        (
            "drivers: [{ allow: {} }]",
            "line 2: this entry has no `source`; add it",
        ),
        (
            "drivers: [{ source: fs, memoryMiB: 1GiB }]",
            "line 2: this must be a whole number, with no unit",
        ),
        (
            "allowNonsensitive: maybe",
            "line 2: this must be `true` or `false`",
        ),
        (
            "files: [a]\nfiles: [b]",
            "line 3: the key `files` is given twice; keep one",
        ),
        (
            "variables: [*_URL]",
            "line 2: `*` begins an alias here; put the value in quotes",
        ),
        ("drivers:\n\t- source: fs", "line 3: this is not YAML"),
        (
            "files: [a]\n---\nfiles: [b]",
            "line 4: it holds more than one YAML document",
        ),
        (
            "drivers:\n  - source: fs\n  - source: ./x.wasm",
            "line 4: driver `./x.wasm`: only a built-in can go without",
        ),
    ] {
        has(
            load(&rig, format!("# Ours.\n{text}\n")).unwrap_err(),
            &format!("policy.yaml: {message}"),
        );
    }
}

#[test]
fn an_oversized_policy_is_refused_by_the_limits_name() {
    let rig = Rig::new("trap", json!({}));
    rig.write_oversized("../policy.yaml");
    has(
        Policy::load(&rig.path("../policy.yaml"), &rig.path("")).unwrap_err(),
        "larger than the limit of 64 MiB",
    );
    let nested = format!(
        "drivers: [{{ source: fs, credentials: {}{} }}]",
        "[".repeat(70),
        "]".repeat(70)
    );
    has(
        load(&rig, nested).unwrap_err(),
        "nests deeper than the limit of 64 levels",
    );
}

#[test]
fn a_faulty_policy_is_refused() {
    let rig = Rig::new("trap", json!({}));
    has(
        load(&rig, "drivers: [{ source: fs, allow: { http: [x] } }]").unwrap_err(),
        "cannot grant `x`",
    );
    rig.write("policy.yaml", "");
    rig.link("link.yaml", "../policy.yaml");
    for inside in ["policy.yaml", "link.yaml"] {
        has(
            Policy::load(&rig.path(inside), &rig.path("")).unwrap_err(),
            "inside the stack's folder",
        );
    }
}
