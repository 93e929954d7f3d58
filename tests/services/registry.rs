//! Drivers and modules, pushed to a real OCI registry and pulled from it.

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

/// A folder whose `modules/web` gives this text as an output, by way of its sibling.
fn modules(text: &str) -> Project {
    let project = Project::empty();
    let web = "stacks: { common: { source: ../common } }
resources: { id: { type: random.uuid } }
outputs: { text: '${common.text}' }";
    project.write("modules/web/caisson.yaml", web).write(
        "modules/common/caisson.yaml",
        format!("outputs: {{ text: {text} }}"),
    );
    project
}

/// A stack with a cache of its own, made of the lines that a push printed.
fn stack_from_lines(printed: &str, rest: &str) -> Project {
    let (_, lines) = printed.split_once("\n\n").unwrap();
    let mut project = Project::new(&format!("name: shop\n{rest}\n{lines}"));
    let cache = project.path("../cache");
    project.set("CAISSON_CACHE_DIR", cache);
    project
}

const USES_WEB: &str = "drivers: { random: {} }\noutputs: { text: '${web.text}' }";

#[test]
fn a_pushed_module_stays_pinned_after_its_tag_has_moved() {
    let push = format!(
        "push modules oci://{}/acme/web:1",
        variable("TEST_REGISTRY")
    );
    let printed = modules("one").run(&push).ok().stdout;
    let project = stack_from_lines(&printed, USES_WEB);
    let pinned = project.run("get --json").ok().json()["modules"][0].clone();
    let again = modules("one").run(&format!("{push} --json")).ok().json();
    assert!(printed.contains(pinned["manifest"].as_str().unwrap()));
    assert_eq!(again["manifest"], pinned["manifest"]);
    assert_eq!(again["digest"], pinned["digest"]);

    modules("two").run(&push).ok();
    std::fs::remove_dir_all(project.path("../cache/packages")).unwrap();
    project.run("apply --yes").ok();
    project.run("output text").ok().prints("one");
    project.run("get --update").ok().prints("updated");
    project.run("apply --yes").ok();
    project.run("output text").ok().prints("two");

    let by_digest = format!("web@{}", pinned["manifest"].as_str().unwrap());
    project.edit("caisson.yaml", "web:1", &by_digest);
    let report = project.run("get --json").ok().json();
    assert_eq!(report["modules"][1]["digest"], pinned["digest"]);
    project.edit("caisson.yaml", &by_digest, "web:gone");
    project.run("get").exits(1).says("manifest unknown");
}

#[test]
fn a_pushed_driver_loads_from_the_printed_lines_and_is_no_module() {
    let (author, registry) = (Project::empty(), variable("TEST_REGISTRY"));
    author.write(
        "random.wasm",
        caisson_builtins::get("random").unwrap().bytes,
    );
    let target = format!("oci://{registry}/acme/pushed:1");
    let pushed = author.run(&format!("push random.wasm {target}")).ok();
    let project = stack_from_lines(&pushed.stdout, "resources: { a: { type: random.uuid } }");
    project.run("apply --yes").ok();

    let stack = format!("name: shop\nstacks: {{ a: {{ source: '{target}' }} }}");
    project.write("caisson.yaml", stack);
    project.run("get").exits(1).says("it is not a module");
}

#[test]
fn a_private_registry_takes_the_docker_login_and_no_other() {
    let registry = variable("TEST_PRIVATE_REGISTRY");
    let log_in = |project: &Project, password: &str| {
        let login = json!({ "username": "tester", "password": password });
        let config = json!({ "auths": { &registry: login } });
        project.write("../.docker/config.json", config.to_string());
    };
    let password = variable("TEST_PRIVATE_REGISTRY_PASSWORD");
    let (author, push) = (
        modules("one"),
        format!("push modules oci://{registry}/web:1"),
    );
    author.run(&push).exits(1).says("401").says("docker login");
    log_in(&author, "hush-wrong");
    author.run(&push).exits(1).says("has expired").lacks("hush");
    log_in(&author, &password);
    let project = stack_from_lines(&author.run(&push).ok().stdout, USES_WEB);

    project.run("get").exits(1).says("401").says("docker login");
    log_in(&project, &password);
    project.run("get").ok().lacks(&password);
    // The registry would refuse this login, so only the cache can serve the module.
    log_in(&project, "hush-wrong");
    project.run("apply --yes").ok();
}
