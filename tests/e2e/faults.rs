//! The HTTP drivers against servers that refuse, throttle, hang up or are not there.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::endpoint::{Endpoint, Reply, Request, Script};
use crate::project::Project;

const REST: &str = r#"
name: faults
variables: [URL]
drivers:
  rest:
    config: { baseUrl: "${URL}" }
    allow: { http: ["${URL}"] }
    credentials: [{ for: "${URL}", headers: { Authorization: "Bearer right-token" } }]
    limits: { readLag: 100ms }
resources:
  thing: { type: rest.object, config: { path: /things, key: [name], body: { name: a } } }
"#;

const KUBERNETES: &str = r#"
name: faults
variables: [URL]
drivers:
  kubernetes:
    config: { server: "${URL}" }
    allow: { http: ["${URL}"] }
    credentials: [{ for: "${URL}", headers: { Authorization: "Bearer right-token" } }]
resources:
  thing: { type: kubernetes.object, config: { apiVersion: v1, kind: ConfigMap, metadata: { name: a } } }
"#;

const S3: &str = r#"
name: faults
variables: [URL]
drivers:
  aws:
    allow: { http: ["${URL}"] }
    credentials: [{ aws: { region: us-east-1, endpoint: "${URL}", accessKeyId: right-token, secretAccessKey: test } }]
resources:
  thing: { type: aws.s3_object, config: { bucket: things, key: a, content: "{}" } }
"#;

const STACKS: [&str; 3] = [REST, KUBERNETES, S3];

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    TooManyRequests,
    CutBefore,
    CutAfter,
    ErrorAfter,
}

/// Just enough of all three APIs to keep objects. Each fault befalls one write.
#[derive(Default)]
struct Store {
    faults: Vec<Fault>,
    /// Each object's body and `x-amz-meta-` headers, by path.
    objects: BTreeMap<String, (Value, Vec<(String, String)>)>,
    writes: usize,
}

impl Script for Store {
    fn answer(&mut self, request: &Request) -> Option<Reply> {
        let path = request.path.split('?').next().unwrap();
        if !request.headers["authorization"].contains("right-token") {
            return Some(Reply::new(401, json!({"message": "bad credentials"})));
        }
        match &*request.method {
            "GET" => return Some(self.read(path)),
            "HEAD" => return Some(Reply::new(405, "")),
            _ => {}
        }
        match self.faults.pop() {
            Some(Fault::TooManyRequests) => Some(Reply::new(429, "").header("retry-after", "1")),
            Some(Fault::CutBefore) => None,
            fault => {
                let reply = self.write(path, request);
                fault.map_or(Some(reply), |fault| {
                    (fault == Fault::ErrorAfter).then(|| Reply::new(502, ""))
                })
            }
        }
    }
}

impl Store {
    fn read(&self, path: &str) -> Reply {
        let config_maps = json!({"name": "configmaps", "kind": "ConfigMap", "namespaced": true});
        match (path, self.objects.get(path)) {
            ("/api/v1", _) => Reply::new(200, json!({ "resources": [config_maps] })),
            ("/things", _) => Reply::new(
                200,
                self.objects
                    .values()
                    .map(|(body, _)| body.clone())
                    .collect::<Value>(),
            ),
            (_, Some((body, headers))) => headers
                .iter()
                .fold(Reply::new(200, body), |reply, (name, value)| {
                    reply.header(name, value)
                }),
            _ => Reply::new(404, ""),
        }
    }

    fn write(&mut self, path: &str, request: &Request) -> Reply {
        self.writes += 1;
        let (mut path, mut body) = (
            path.to_owned(),
            serde_json::from_str::<Value>(&request.body).unwrap(),
        );
        match &*request.method {
            "POST" => (path, body["id"]) = (format!("{path}/{}", self.writes), self.writes.into()),
            "PATCH" => body["metadata"]["namespace"] = "default".into(),
            _ => {}
        }
        let metadata = request
            .headers
            .clone()
            .into_iter()
            .filter(|(name, _)| name.starts_with("x-amz-meta-"));
        self.objects
            .insert(path.clone(), (body, metadata.collect()));
        self.read(&path)
    }
}

fn start(stack: &str, faults: &[Fault]) -> (Project, Endpoint<Store>) {
    let endpoint = Endpoint::start(Store {
        faults: faults.into(),
        ..Store::default()
    });
    let mut project = Project::new(stack);
    project.set("URL", &endpoint.url);
    (project, endpoint)
}

#[track_caller]
fn assert_made_once(stack: &str, fault: Fault) {
    let (project, endpoint) = start(stack, &[fault]);
    project.run("apply --yes").ok();
    let store = endpoint.script();
    assert_eq!((store.writes, store.faults.len()), (1, 0), "{stack}");
    drop(store);
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_429_is_retried() {
    STACKS
        .iter()
        .for_each(|stack| assert_made_once(stack, Fault::TooManyRequests));
}

#[test]
fn a_create_that_never_arrived_is_sent_again() {
    // `rest` waits out the limit of a call first, which is therefore kept short.
    let impatient = REST.replace("readLag:", "timeout: 10s, readLag:");
    [&impatient, KUBERNETES, S3]
        .iter()
        .for_each(|stack| assert_made_once(stack, Fault::CutBefore));
}

#[test]
fn a_create_whose_reply_is_lost_is_found_and_not_repeated() {
    for fault in [Fault::CutAfter, Fault::ErrorAfter] {
        STACKS
            .iter()
            .for_each(|stack| assert_made_once(stack, fault));
    }
}

#[test]
fn an_object_with_no_key_is_found_by_its_token() {
    assert_made_once(
        &REST.replace("key: [name]", "tokenField: note"),
        Fault::CutAfter,
    );
}

#[test]
fn an_object_that_nothing_identifies_is_left_in_doubt() {
    let (project, endpoint) = start(&REST.replace("key: [name], ", ""), &[Fault::CutAfter]);
    project.run("apply --yes").exits(1).says("set `key`");
    project.run("apply --yes").exits(1);
    assert_eq!(endpoint.script().writes, 1);
}

#[test]
fn an_object_that_its_path_does_not_find_is_not_taken_for_gone() {
    let misplaced = r#"objectPath: "/elsewhere/{id}", "#;
    let (project, endpoint) = start(&REST.replace("key: [name], ", misplaced), &[]);
    project
        .run("apply --yes")
        .exits(1)
        .says("made and recorded, but cannot be read");
    for command in ["apply --yes", "destroy --yes"] {
        project
            .run(command)
            .exits(1)
            .says("GET /elsewhere/1 has never found the object");
    }
    project.run("state forget thing").ok();
    project
        .edit("caisson.yaml", "body:", "key: [name], body:")
        .run("apply --yes")
        .exits(1)
        .says("check `objectPath`");
    project.edit("caisson.yaml", misplaced, "").edit(
        "caisson.yaml",
        "rest.object,",
        r#"rest.object, import: "1","#,
    );
    project.run("apply --yes").ok();
    assert_eq!(endpoint.script().writes, 1);
}

#[test]
fn a_secret_field_is_hidden_in_the_body_too() {
    let (project, endpoint) = start(
        &REST.replace(
            "{ name: a }",
            "{ name: a, pin: first-pin }, secretFields: [pin]",
        ),
        &[],
    );
    project.run("apply --yes").ok().lacks("first-pin");
    endpoint.script().objects.get_mut("/things/1").unwrap().0["pin"] = "edited-pin".into();
    project
        .run("plan --detailed-exitcode")
        .exits(2)
        .prints("body.pin")
        .lacks("first-pin")
        .lacks("edited-pin");
}

#[test]
fn wrong_credentials_lose_nothing() {
    for stack in STACKS {
        let (project, endpoint) = start(stack, &[]);
        project.run("apply --yes").ok();
        project.edit("caisson.yaml", "right-token", "wrong-token");
        project
            .run("apply --yes")
            .exits(1)
            .says("401")
            .lacks("wrong-token");
        project.run("drift").exits(3);
        project.edit("caisson.yaml", "wrong-token", "right-token");
        project.run("plan --detailed-exitcode").ok();
        assert_eq!(endpoint.script().writes, 1);
    }
}

#[test]
fn a_server_that_is_down_is_named_and_the_next_run_succeeds() {
    let keyless = REST.replace("key: [name], ", "");
    std::thread::scope(|scope| {
        for stack in STACKS.into_iter().chain([&*keyless]) {
            scope.spawn(|| {
                let (mut project, endpoint) = start(stack, &[]);
                // A socket that does not listen refuses connections, and keeps any other test off
                // its port.
                let socket = TcpSocket::new_v4().unwrap();
                socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
                let closed = socket.local_addr().unwrap().to_string();
                project
                    .set("URL", format!("http://{closed}"))
                    .run("apply --yes")
                    .exits(1)
                    .says(&closed);
                project.set("URL", &endpoint.url).run("apply --yes").ok();
                assert_eq!(endpoint.script().writes, 1);
            });
        }
    });
}
