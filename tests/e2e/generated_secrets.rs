//! The `random` and `tls` drivers.

use std::fs;

use caisson_tests::handshake::mutual_handshake;
use serde_json::Value;

use crate::project::{Project, Run, repository};

const PASSWORD: &str = "c0rrect-h0rse";

fn password_project(block: &str) -> Project {
    let mut project = Project::new(&format!(
        "name: shop
drivers: {{ random: {{}} }}
variables: [{{ name: OLD, secret: true }}]
resources:
  password:
    type: random.password
    {block}
outputs: {{ password: '${{password.result}}' }}"
    ));
    project.set("OLD", PASSWORD);
    project
}

/// Returns the actions of a `plan --json`, each as `action resource`, in order of their text.
fn actions(plan: &Run) -> Vec<String> {
    let mut actions = Vec::new();
    for action in plan.json()["actions"].as_array().unwrap() {
        actions.push(format!("{} {}", action["action"], action["resource"]).replace('"', ""));
    }
    actions.sort();
    actions
}

fn outputs(project: &Project) -> Value {
    project.run("output --json --show-secrets").ok().json()
}

#[track_caller]
fn check_not_stored(project: &Project, secret: &str) {
    for file in project.files(".") {
        let bytes = fs::read(project.path(&file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{file}");
    }
}

#[test]
fn a_password_is_imported_unseen_and_outlives_its_source() {
    let mut project =
        password_project("import: database\n    config: { length: 32, existing: '${OLD}' }");
    let plan = project.run("plan --json --out saved").ok().lacks(PASSWORD);
    assert_eq!(actions(&plan), ["import password"]);
    project.run("apply saved --verbose").ok().lacks(PASSWORD);
    check_not_stored(&project, PASSWORD);

    let futile = project.run("apply --yes --replace password").exits(1);
    assert!(
        futile
            .lacks(PASSWORD)
            .to_string()
            .contains("remove it to draw a new password")
    );

    project
        .unset("OLD")
        .edit("caisson.yaml", ", existing: '${OLD}'", "")
        .edit("caisson.yaml", "{ name: OLD, secret: true }", "");
    let plan = project.run("plan --json").ok().lacks(PASSWORD);
    assert_eq!(actions(&plan), ["record password"]);
    project.run("apply --yes").ok().lacks(PASSWORD);
    assert_eq!(outputs(&project)["password"], PASSWORD);

    project.run("apply --yes --replace password").ok();
    assert_eq!(outputs(&project)["password"].as_str().unwrap().len(), 32);
}

#[test]
fn a_password_after_import_is_refused_with_the_way_to_keep_it() {
    for id in ["${OLD}", PASSWORD] {
        password_project(&format!("import: {id}\n    config: {{ length: 13 }}"))
            .run("apply --yes")
            .exits(1)
            .says("as `existing` in the config")
            .lacks(PASSWORD);
    }
}

/// For each kind of key there is an intermediate CA, and a server that it signs from a request.
const CHAINS: &str = "name: shop
drivers: { tls: {} }
values: { kinds: [ecdsa-p256, ecdsa-p384, ed25519, rsa-2048] }
resources:
  root_key: { type: tls.private_key }
  root:
    type: tls.certificate
    config:
      privateKeyPem: ${root_key.privateKeyPem}
      subject: { commonName: Root }
      isCa: true
      maxPathLength: 1
      validFor: 30y
  key: { type: tls.private_key, forEach: '${values.kinds}', config: { algorithm: '${each.key}' } }
  team:
    type: tls.certificate
    forEach: ${values.kinds}
    config:
      privateKeyPem: ${key[each.key].privateKeyPem}
      ca: { certificatePem: '${root.certificatePem}', privateKeyPem: '${root_key.privateKeyPem}' }
      subject: { commonName: '${each.key}' }
      isCa: true
      validFor: 1y
  request:
    type: tls.certificate_request
    forEach: ${values.kinds}
    config:
      privateKeyPem: ${key[each.key].privateKeyTraditionalPem}
      dnsNames: ['*.shop.internal']
      ipAddresses: ['::1']
  server:
    type: tls.certificate
    forEach: ${values.kinds}
    config:
      requestPem: ${request[each.key].requestPem}
      ca:
        certificatePem: ${team[each.key].chainPem}
        privateKeyPem: ${key[each.key].privateKeyPem}
      validFor: 90d
outputs: { root: '${root.certificatePem}', key: '${key}', server: '${server}' }";

#[test]
fn rustls_accepts_a_chain_with_each_kind_of_key() {
    let project = Project::new(CHAINS);
    project
        .run("apply --yes --verbose")
        .ok()
        .lacks("PRIVATE KEY");
    project.run("plan --detailed-exitcode").ok();
    check_not_stored(&project, "PRIVATE KEY");

    let outputs = outputs(&project);
    let root = outputs["root"].as_str().unwrap();
    for kind in ["ecdsa-p256", "ecdsa-p384", "ed25519", "rsa-2048"] {
        let chain = outputs["server"][kind]["chainPem"].as_str().unwrap();
        for (form, name) in [
            ("privateKeyPem", "www.shop.internal"),
            ("privateKeyTraditionalPem", "::1"),
        ] {
            let key = outputs["key"][kind][form].as_str().unwrap();
            assert_eq!(mutual_handshake(root, chain, key, name), Ok(()), "{kind}");
            assert!(mutual_handshake(root, chain, key, "till.internal").is_err());
        }
    }
}

fn made_by_terraform() -> Value {
    let bytes = fs::read(repository().join("drivers/tls/fixtures/terraform.json")).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn the_first_plan_of_what_terraform_made_holds_only_imports() {
    let project = Project::new(
        "name: shop
drivers: { tls: {} }
resources:
  key:
    type: tls.private_key
    import: key
    config: { existing: '${values.keys.ecdsa-p256.privateKeyTraditionalPem}' }
  request:
    type: tls.certificate_request
    import: request
    config:
      privateKeyPem: ${key.privateKeyPem}
      subject: { commonName: shop }
      dnsNames: [shop.internal]
      ipAddresses: [127.0.0.1, '::1']
      uris: [spiffe://cluster/shop]
  server:
    type: tls.certificate
    import: server
    config:
      existing: ${values.leaf}
      requestPem: ${request.requestPem}
      ca: { certificatePem: '${values.ca}', privateKeyPem: '${values.keys.rsa-2048.privateKeyPem}' }
      usages: [digitalSignature, serverAuth]
      validFor: 90y
      renewBefore: 1d
valuesFrom: [{ file: old.json }]
outputs: { server: '${server.certificatePem}' }",
    );
    project.write("old.json", made_by_terraform().to_string());
    let plan = project.run("plan --json").ok().lacks("PRIVATE KEY");
    assert_eq!(
        actions(&plan),
        ["import key", "import request", "import server"]
    );
    project.run("apply --yes").ok().lacks("PRIVATE KEY");
    assert_eq!(outputs(&project)["server"], made_by_terraform()["leaf"]);
    project.run("plan --detailed-exitcode").ok();
}

const SELF_SIGNED: &str = "name: shop
drivers: { tls: {}, fs: { allow: { write: [out] } } }
variables: [{ name: KEY, secret: true }]
resources:
  key:
    type: tls.private_key
    config: { existing: '${KEY}' }
  server:
    type: tls.certificate
    protected: true
    config:
      privateKeyPem: ${key.privateKeyPem}
      dnsNames: [shop.internal]
      validFor: 10d
  copy: { type: fs.file, config: { path: out/server.pem, content: '${server.certificatePem}' } }";

#[test]
fn a_certificate_near_its_end_shows_as_drift_and_a_saved_plan_renews_it() {
    let fixtures = made_by_terraform();
    let key = fixtures["keys"]["ecdsa-p256"]["privateKeyPem"]
        .as_str()
        .unwrap();
    let mut earlier = Project::new(SELF_SIGNED);
    earlier.set("KEY", key).run("apply --yes").ok();
    let old = earlier.read("out/server.pem");

    // The ten days that are left lie inside this window. A create takes the certificate as it is.
    let mut project = Project::new(SELF_SIGNED);
    let fields = "90d\n      renewBefore: 30d\n      existing: ${file(\"old.pem\")}";
    project
        .set("KEY", key)
        .write("old.pem", format!("\u{feff}{}", old.replace('\n', "\r\n")))
        .edit("caisson.yaml", "10d", fields);
    project.run("apply --yes").ok();
    assert_eq!(project.read("out/server.pem"), old);

    project
        .run("drift")
        .exits(2)
        .prints("due, as it expires at");
    project
        .run("plan --out saved")
        .ok()
        .prints("update server")
        .prints("due, as it expires at");
    project.run("apply saved").ok();
    let renewed = project.read("out/server.pem");
    assert_ne!(renewed, old);
    assert_eq!(
        mutual_handshake(&renewed, &renewed, key, "shop.internal"),
        Ok(())
    );
    project.run("plan --detailed-exitcode").ok();
    project.run("drift").ok();
}
