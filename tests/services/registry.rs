//! Drivers pulled from a real OCI registry.

use caisson_sandbox::sha256;
use serde_json::{Value as Json, json};

use crate::project::Project;
use crate::servers::variable;

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

/// Sends the content with curl, and gives the `Location` of the answer.
fn upload(method: &str, url: &str, kind: &str, content: &[u8]) -> String {
    let scratch = Project::empty();
    scratch.write("body", content);
    let options = "-fsS -o answer -w '%header{location}' --data-binary @body";
    scratch
        .shell(&format!(
            "curl {options} -X {method} -H 'Content-Type: {kind}' '{url}'"
        ))
        .ok()
        .stdout
}

fn push_blob(repository: &str, kind: &str, content: &[u8]) -> Json {
    let (digest, raw) = (
        format!("sha256:{}", sha256(content)),
        "application/octet-stream",
    );
    let place = upload("POST", &format!("{repository}/blobs/uploads/"), raw, b"");
    upload("PUT", &format!("{place}&digest={digest}"), raw, content);
    json!({ "mediaType": kind, "digest": digest, "size": content.len() })
}

/// Publishes one layer in the standard Wasm artifact layout, and gives its `source`.
fn publish(name: &str, layer_type: &str, content: &[u8]) -> String {
    let registry = variable("TEST_REGISTRY");
    let repository = format!("http://{registry}/v2/{name}");
    let layer = push_blob(&repository, layer_type, content);
    let config =
        json!({ "architecture": "wasm", "os": "wasip2", "layerDigests": [layer["digest"]] });
    let config = push_blob(
        &repository,
        "application/vnd.wasm.config.v0+json",
        config.to_string().as_bytes(),
    );
    let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": config, "layers": [layer] });
    upload(
        "PUT",
        &format!("{repository}/manifests/1.0"),
        MANIFEST_TYPE,
        manifest.to_string().as_bytes(),
    );
    format!("oci://{registry}/{name}:1.0")
}

fn stack(source: &str, digest: &str) -> Project {
    let driver = json!({ "source": source, "sha256": digest });
    Project::new(&format!(
        "name: shop\ndrivers: {{ pulled: {driver} }}\nresources: {{ id: {{ type: pulled.uuid }} }}"
    ))
}

#[test]
fn a_driver_is_pulled_checked_cached_and_mended() {
    let random = caisson_builtins::get("random").unwrap();
    let (source, wrong) = (
        publish("acme/random", "application/wasm", random.bytes),
        sha256(b"another driver"),
    );
    let mut project = stack(&source, &wrong);
    let cache = project.path("../cache");
    project
        .set("CAISSON_CACHE_DIR", &cache)
        .run("plan")
        .exits(1)
        .says(&format!("but `sha256` pins {wrong}"));
    assert_eq!(project.files("../cache/drivers"), [""; 0]);

    project
        .edit("caisson.yaml", &wrong, random.sha256)
        .run("apply --yes")
        .ok();
    for file in project
        .files("../cache")
        .iter()
        .filter(|file| file.contains(random.sha256))
    {
        std::fs::write(cache.join(file), "damaged").unwrap();
    }
    assert_eq!(project.run("plan --json").ok().json()["actions"], json!([]));
    assert!(
        std::fs::read(cache.join(format!("drivers/{}.wasm", random.sha256))).unwrap()
            == random.bytes
    );

    // The registry has no such tag, so only the cache can serve this.
    project
        .edit("caisson.yaml", ":1.0", ":gone")
        .run("destroy --yes")
        .ok();
}

#[test]
fn an_image_or_a_missing_tag_is_refused() {
    let source = publish(
        "acme/image",
        "application/vnd.oci.image.layer.v1.tar",
        b"not wasm",
    );
    stack(&source, &sha256(b"not wasm"))
        .run("plan")
        .exits(1)
        .says("it is not a Wasm artifact");
    stack(&source.replace(":1.0", ":2.0"), &sha256(b"not wasm"))
        .run("plan")
        .exits(1)
        .says("manifest unknown");
}

#[test]
fn driver_add_pins_what_the_registry_serves() {
    let random = caisson_builtins::get("random").unwrap();
    let source = publish("acme/added", "application/wasm", random.bytes);
    let project = Project::new("name: shop\nresources: { token: { type: random.uuid } }\n");
    project.run(&format!("driver add {source}")).ok();
    assert!(project.read("caisson.yaml").ends_with(&format!(
        "source: \"{source}\"\n    sha256: {}\n",
        random.sha256
    )));
    project.run("apply --yes").ok();
}
