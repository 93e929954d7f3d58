//! The `rest` driver and the engine together, against an API that is slow, lags, or says one thing
//! and does another.

use std::collections::BTreeMap;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::endpoint::{Endpoint, Reply, Request, Script};
use crate::project::Project;
use crate::running::Running;

const THING: &str =
    "a: { type: rest.object, config: { path: /things, key: [name], body: { name: a } } }";

/// What befalls the next write.
#[derive(Clone, Copy)]
enum Twist {
    /// It is carried out, and then the client is killed.
    Kills,
    /// The client is killed, and it is carried out after this many reads.
    KillsAndLags(usize),
    /// It is answered with this status and no body, and carried out after this many reads.
    Lags(u16, usize),
    /// It is answered with this status, and never carried out.
    Ignored(u16),
    /// GitHub's way to say that the limit is used up.
    Throttled,
}

/// JSON collections at any path that ends in `/things`. It counts reads and not time, so no test
/// depends on speed.
#[derive(Default)]
struct Api {
    objects: BTreeMap<String, Value>,
    twist: Option<Twist>,
    /// A write, and the reads that it still waits for.
    late: Option<(Request, usize)>,
    /// The next new object is hidden from this many reads.
    hidden_reads: usize,
    ignores_updates: bool,
    client: Option<Pid>,
    writes: usize,
}

impl Script for Api {
    fn answer(&mut self, request: &Request) -> Option<Reply> {
        if request.method == "GET" {
            return Some(self.read(&request.path));
        }
        self.writes += 1;
        let twist = self.twist.take();
        if let Some(Twist::KillsAndLags(reads) | Twist::Lags(_, reads)) = twist {
            self.late = Some((request.clone(), reads));
        }
        match twist {
            None => return Some(self.write(request)),
            Some(Twist::Lags(status, _) | Twist::Ignored(status)) => {
                return Some(Reply::new(status, ""));
            }
            Some(Twist::Throttled) => {
                return Some(
                    Reply::new(403, "")
                        .header("x-ratelimit-remaining", "0")
                        .header("x-ratelimit-reset", "1"),
                );
            }
            Some(Twist::Kills) => drop(self.write(request)),
            Some(Twist::KillsAndLags(_)) => {}
        }
        kill_process(self.client.take().unwrap(), Signal::KILL).unwrap();
        None
    }
}

impl Api {
    fn read(&mut self, path: &str) -> Reply {
        match self.late.take() {
            Some((request, 0)) => drop(self.write(&request)),
            Some((request, reads)) => self.late = Some((request, reads - 1)),
            None => {}
        }
        let is_hidden = self.hidden_reads > 0 && !self.objects.is_empty();
        self.hidden_reads -= usize::from(is_hidden);
        let mut visible = self.objects.iter().filter(|_| !is_hidden);
        if path.ends_with("/things") {
            return Reply::new(
                200,
                visible
                    .filter(|(at, _)| at.starts_with(path))
                    .map(|(_, it)| it.clone())
                    .collect::<Value>(),
            );
        }
        visible
            .find(|(at, _)| *at == path)
            .map_or(Reply::new(404, ""), |(_, object)| Reply::new(200, object))
    }

    fn write(
        &mut self,
        Request {
            method, path, body, ..
        }: &Request,
    ) -> Reply {
        let mut body: Value = serde_json::from_str(body).unwrap_or_default();
        match (&**method, self.objects.get_mut(path)) {
            ("POST", _) => {
                // Each collection counts its own ids.
                let id = self
                    .objects
                    .keys()
                    .filter(|at| at.starts_with(path))
                    .count()
                    + 1;
                body["id"] = id.into();
                if let Some(name) = body["name"].as_str() {
                    body["name"] = name.to_lowercase().into();
                }
                self.objects.insert(format!("{path}/{id}"), body.clone());
                body["key"] = "shown-once".into();
                Reply::new(201, body)
            }
            (_, None) => Reply::new(404, ""),
            ("DELETE", _) => Reply::new(200, self.objects.remove(path).unwrap()),
            (_, Some(object)) => {
                if !self.ignores_updates {
                    let fields = object.as_object_mut().unwrap();
                    fields.extend(body.as_object().unwrap().clone());
                    fields.retain(|_, value| !value.is_null());
                }
                Reply::new(200, object)
            }
        }
    }
}

struct Case {
    project: Project,
    api: Endpoint<Api>,
}

impl Case {
    fn new(resources: &str) -> Self {
        let case = Self {
            project: Project::empty(),
            api: Endpoint::start(Api::default()),
        };
        case.declare(resources);
        case
    }

    fn applied(resources: &str) -> Self {
        let case = Self::new(resources);
        case.project.run("apply --yes").ok();
        case
    }

    fn declare(&self, resources: &str) -> &Project {
        let url = &self.api.url;
        let rest = format!(
            "{{ config: {{ baseUrl: '{url}' }}, allow: {{ http: ['{url}'] }}, limits: {{ readLag: \
             5s }} }}"
        );
        let drivers = format!("{{ rest: {rest}, fs: {{ allow: {{ write: [out] }} }} }}");
        self.project.write(
            "caisson.yaml",
            format!("name: test\ndrivers: {drivers}\nresources: {{ {resources} }}\n"),
        )
    }

    fn twist(&self, twist: Twist) -> &Project {
        self.api.script().twist = Some(twist);
        &self.project
    }

    fn killed_apply(&self, twist: Twist) {
        let mut api = self.api.script();
        let mut apply = Running::start(self.project.command("apply --yes"));
        (api.twist, api.client) = (Some(twist), Pid::from_raw(apply.id().try_into().unwrap()));
        drop(api);
        assert_eq!(apply.finish().code, None);
    }

    fn paths(&self) -> Vec<String> {
        self.api.script().objects.keys().cloned().collect()
    }

    #[track_caller]
    fn assert_settled_with_one_object(&self) {
        self.project.run("plan --detailed-exitcode").ok();
        assert_eq!(self.paths(), ["/things/1"]);
    }
}

#[test]
fn a_create_in_flight_is_neither_repeated_nor_orphaned() {
    for (edit, expected) in [(THING, vec!["/things/1"]), ("", vec![])] {
        let case = Case::new(THING);
        case.killed_apply(Twist::KillsAndLags(3));
        case.declare(edit)
            .run("apply --yes")
            .ok()
            .says("to see whether an interrupted create takes effect");
        assert_eq!(case.paths(), expected);
    }
}

#[test]
fn no_answer_to_a_create_is_taken_for_proof_that_it_failed() {
    for status in [504, 500, 408, 202, 204] {
        let case = Case::new(THING);
        case.twist(Twist::Lags(status, 3)).run("apply --yes").ok();
        case.assert_settled_with_one_object();
        assert_eq!(case.api.script().writes, 1, "{status}");
    }
}

#[test]
fn a_new_object_is_waited_for_until_it_can_be_read() {
    let case = Case::new(&THING.replace("key: [name], ", ""));
    case.api.script().hidden_reads = 4;
    case.project
        .run("apply --yes")
        .ok()
        .says("cannot be read yet")
        .lacks("state forget");
    case.assert_settled_with_one_object();
}

#[test]
fn a_403_with_rate_limit_headers_is_tried_again() {
    let case = Case::new(THING);
    case.twist(Twist::Throttled)
        .run("apply --yes")
        .ok()
        .says("limiting the rate");
    case.assert_settled_with_one_object();
}

#[test]
fn a_killed_update_is_undone_when_the_edit_is_taken_back() {
    let original = THING.replace("body:", "writeOnlyBody: { password: one }, body:");
    let case = Case::applied(&original);
    case.declare(
        &original
            .replace("one", "two")
            .replace("name: a", "name: a, admin: true"),
    );
    case.killed_apply(Twist::Kills);
    case.declare(&original).run("apply --yes").ok();
    assert_eq!(
        case.api.script().objects["/things/1"],
        json!({ "id": 1, "name": "a", "password": "one" })
    );
    case.assert_settled_with_one_object();
}

#[test]
fn an_update_that_the_server_ignores_fails() {
    let case = Case::applied(&THING.replace("name: a", "name: a, size: 1"));
    case.api.script().ignores_updates = true;
    case.project
        .edit("caisson.yaml", "size: 1", "size: 2")
        .edit("caisson.yaml", "readLag: 5s", "readLag: 100ms");
    case.project
        .run("apply --yes")
        .exits(1)
        .says("`body.size` is as it was")
        .says("`forceNew`");
    case.project
        .edit("caisson.yaml", "body:", "forceNew: [size], body:")
        .run("apply --yes")
        .ok();
    assert_eq!(case.api.script().objects["/things/1"]["size"], 2);
}

#[test]
fn a_delete_is_over_only_when_the_object_is_gone() {
    let case = Case::applied(THING);
    case.project
        .edit("caisson.yaml", "readLag: 5s", "readLag: 100ms");
    case.twist(Twist::Ignored(404))
        .run("destroy --yes")
        .exits(1)
        .says("can still be read");
    case.assert_settled_with_one_object();
    case.twist(Twist::Lags(202, 1)).run("destroy --yes").ok();
    assert!(case.paths().is_empty());
}

#[test]
fn one_id_under_two_paths_is_two_objects() {
    let by_path = "path: '/${each.key}/things'";
    for settings in [by_path.to_owned(), format!("{by_path}, key: [name]")] {
        let members = format!(
            "m: {{ type: rest.object, forEach: [red, blue], config: {{ {settings}, body: {{ name: \
             a }} }} }}"
        );
        let case = Case::applied(&members);
        assert_eq!(case.paths(), ["/blue/things/1", "/red/things/1"]);
        case.project
            .edit("caisson.yaml", "[red, blue]", "[red]")
            .run("apply --yes")
            .ok();
        assert_eq!(case.paths(), ["/red/things/1"]);
    }
}

#[test]
fn the_suite_tells_whether_a_driver_keeps_scopes_apart() {
    let case = Case::new("");
    let stack = case.project.read("caisson.yaml").replace("name: test", "");
    let create = "{ path: /red/things, key: [name], body: { name: a } }";
    let sample = format!(
        "{{ type: rest.object, create: {create}, update: {{ body: {{ size: 2 }} }}, otherScope: \
         {{ path: /blue/things }} }}"
    );
    case.project.write(
        "driver-test.yaml",
        format!("{stack}samples: {{ a: {sample} }}"),
    );
    case.project
        .run("driver test")
        .ok()
        .prints("passed   one-id-two-scopes")
        .prints("passed   unknown-outcome");

    case.project.write(
        "flaky.wasm",
        std::fs::read(caisson_tests::guest("flaky_driver")).unwrap(),
    );
    let sample = "{ type: flaky.plain, create: { flavor: a }, otherScope: { size: 2 } }";
    case.project.write(
        "driver-test.yaml",
        format!("drivers: {{ flaky: {{ source: ./flaky.wasm }} }}\nsamples: {{ a: {sample} }}"),
    );
    case.project
        .run("driver test")
        .exits(1)
        .prints("FAILED   one-id-two-scopes: the two count as one object");
}

#[test]
fn an_error_after_a_successful_write_promises_nothing_unless_the_driver_vouches() {
    let api = Endpoint::start(Api::default());
    let url = &api.url;
    for (vouches, is_in_doubt) in [(false, true), (true, false)] {
        let config = format!("{{ postsTo: '{url}/things', vouches: {vouches}, finds: made }}");
        let project = Project::new(&format!(
            "name: test\ndrivers: {{ flaky: {{ source: ./flaky.wasm, config: {config}, allow: {{ \
             http: ['{url}'] }} }} }}\nresources: {{ a: {{ type: flaky.plain, config: {{ flavor: \
             a }} }} }}"
        ));
        project.write(
            "flaky.wasm",
            std::fs::read(caisson_tests::guest("flaky_driver")).unwrap(),
        );
        let run = project.run("apply --yes").exits(1).says("invalid type");
        assert_eq!(run.stderr.contains("is in doubt"), is_in_doubt, "{run}");
    }
}

#[test]
fn setting_a_key_settles_a_create_in_doubt() {
    let case = Case::new(&THING.replace("key: [name], ", ""));
    case.killed_apply(Twist::Kills);
    case.project
        .run("apply --yes")
        .exits(1)
        .says("set `key`, and `adopt: true`");
    case.declare(&THING.replace("config:", "adopt: true, config:"))
        .run("apply --yes")
        .ok();
    case.assert_settled_with_one_object();
}

#[test]
fn a_key_that_is_set_along_with_a_new_name_still_finds_the_old_object() {
    let case = Case::new(&THING.replace("key: [name], ", ""));
    case.killed_apply(Twist::Kills);
    case.declare(&THING.replace("name: a", "name: b"))
        .run("apply --yes")
        .exits(1)
        .says("an object with id \"1\" exists");
    assert_eq!(case.paths(), ["/things/1"]);
}

#[test]
fn mending_a_setting_that_kept_the_object_from_being_read_works() {
    // Without a key the reply gives the id, so the object is recorded. With one, the create is left
    // in doubt.
    for (settings, mistake) in [
        ("key: [name], ", "objectField: wrong, "),
        ("", "objectPath: '/wrong/{id}', "),
    ] {
        let case = Case::new(&THING.replace("key: [name], ", &format!("{settings}{mistake}")));
        case.project
            .edit("caisson.yaml", "readLag: 5s", "readLag: 100ms");
        let field = mistake.split(':').next().unwrap();
        case.project
            .run("apply --yes")
            .exits(1)
            .says(&format!("`{field}`"));
        case.project
            .edit("caisson.yaml", mistake, "")
            .run("apply --yes")
            .ok();
        case.assert_settled_with_one_object();
    }
}

#[test]
fn a_lost_value_that_was_shown_once_names_its_cause_and_its_cure() {
    let with_file = format!(
        "{THING}, f: {{ type: fs.file, config: {{ path: out/key, content: \
         '${{a.createResponse.key}}' }} }}"
    );
    for is_killed in [true, false] {
        let case = Case::new(&with_file);
        if is_killed {
            case.killed_apply(Twist::Kills)
        } else {
            _ = case.twist(Twist::Lags(504, 0))
        }
        case.project
            .run("apply --yes")
            .exits(1)
            .says("shown only once")
            .says("`caisson apply --replace=a`");
        case.project.run("apply --yes --replace=a").ok();
        assert_eq!(case.project.read("out/key"), "shown-once");
    }
}

#[test]
fn another_spelling_of_the_same_path_is_the_same_object() {
    for spelling in [
        "path: /things, objectPath: '/things/{id}'",
        "path: /things/",
    ] {
        let keyless = THING.replace("key: [name], ", "");
        let case = Case::applied(&keyless);
        let renamed = keyless
            .replacen("a: { type", "b: { import: '1', type", 1)
            .replace("path: /things", spelling);
        let plan = case.declare(&renamed).run("plan --json").ok().json();
        assert_eq!(
            (
                plan["actions"].as_array().unwrap().len(),
                &plan["actions"][0]["moved_from"]
            ),
            (1, &json!("a"))
        );
    }
}

#[test]
fn a_lost_create_is_found_although_the_server_respelled_its_key() {
    let case = Case::new(&THING.replace("name: a", "name: Ann@Example.test"));
    case.killed_apply(Twist::Kills);
    case.project.run("apply --yes").ok();
    case.assert_settled_with_one_object();
}

#[test]
fn importing_by_id_settles_a_create_in_doubt() {
    let case = Case::new(&THING.replace("key: [name], ", ""));
    case.killed_apply(Twist::Kills);
    case.project
        .edit("caisson.yaml", "rest.object,", "rest.object, import: '1',")
        .run("apply --yes")
        .ok();
    case.assert_settled_with_one_object();
}

#[test]
fn a_lagging_read_leaves_nothing_secret_but_what_was_shown_once() {
    let case = Case::new(
        &THING
            .replace("key: [name], ", "")
            .replace("name: a", "name: plain-name"),
    );
    case.project.write(
        "caisson.yaml",
        case.project.read("caisson.yaml")
            + "outputs: { read: '${a.response}', once: '${a.createResponse}' }",
    );
    case.api.script().hidden_reads = 2;
    let expected =
        json!({ "read": { "id": 1, "name": "plain-name" }, "once": { "key": "(secret)" } });
    assert_eq!(
        case.project.run("apply --yes --json").ok().json()["outputs"],
        expected
    );
}

#[test]
fn a_removed_field_that_the_server_keeps_fails_until_it_is_ignored() {
    let case = Case::applied(&THING.replace("name: a", "name: a, admin: true"));
    case.api.script().ignores_updates = true;
    case.declare(THING)
        .edit("caisson.yaml", "readLag: 5s", "readLag: 100ms");
    case.project
        .run("apply --yes")
        .exits(1)
        .says("`body.admin` is as it was")
        .says("`ignoreChanges`");
    case.project
        .edit(
            "caisson.yaml",
            "rest.object,",
            "rest.object, ignoreChanges: [body.admin],",
        )
        .run("apply --yes")
        .ok();
    case.assert_settled_with_one_object();
}
