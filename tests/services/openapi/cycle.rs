//! Takes a table of objects through their whole life in one stack, and checks each step through the
//! server's own API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::project::Project;

/// Sends a method, a path and a body to the server. It gives nothing if the object is absent.
pub(super) type Client = fn(&str, &str, &Value) -> Option<Value>;

/// One resource. In its paths, `{name}` stands for the id of the resource of that name.
pub(super) struct Case {
    name: &'static str,
    resource: Value,
    path: &'static str,
    /// The object is the element, of the list at this JSON pointer, that matches this value.
    element: Option<(&'static str, Value)>,
    shown_when_created: Value,
    update: Option<Update>,
    drift: Option<Drift>,
    /// What the server shows once the resource is deleted, if it is still there.
    shown_when_deleted: Option<Value>,
    has_write_only_fields: bool,
}

struct Update {
    changes: Value,
    action: &'static str,
    shown: Value,
}

struct Drift {
    method: &'static str,
    path: &'static str,
    body: Value,
    mended_by: &'static str,
}

impl Case {
    pub(super) fn new(name: &'static str, type_name: &str, config: Value) -> Self {
        let mut resource = json!({ "type": type_name });
        resource["config"] = config;
        Self {
            name,
            resource,
            path: "",
            element: None,
            shown_when_created: Value::Null,
            update: None,
            drift: None,
            shown_when_deleted: None,
            has_write_only_fields: false,
        }
    }

    /// After the create, a GET of `path` gives a value that [`matches`] `shown`.
    pub(super) fn shown_at(mut self, path: &'static str, shown: Value) -> Self {
        self.path = path;
        self.shown_when_created = shown;
        self
    }

    /// The reply has a list at `pointer`, and the object is its one element that matches `key`.
    pub(super) fn among(mut self, pointer: &'static str, key: Value) -> Self {
        self.element = Some((pointer, key));
        self
    }

    /// `changes` replace top-level settings, and null takes one out.
    pub(super) fn updated(self, changes: Value, shown: Value) -> Self {
        self.changed("update", changes, shown)
    }

    pub(super) fn replaced(self, changes: Value, shown: Value) -> Self {
        self.changed("replace", changes, shown)
    }

    fn changed(mut self, action: &'static str, changes: Value, shown: Value) -> Self {
        self.update = Some(Update {
            changes,
            action,
            shown,
        });
        self
    }

    /// This request changes the object by hand. An update mends that, or after a DELETE a create.
    pub(super) fn drifted(self, method: &'static str, path: &'static str, body: Value) -> Self {
        let mended_by = if method == "DELETE" {
            "create"
        } else {
            "update"
        };
        self.drifted_and_mended_by(mended_by, method, path, body)
    }

    pub(super) fn drifted_and_mended_by(
        mut self,
        mended_by: &'static str,
        method: &'static str,
        path: &'static str,
        body: Value,
    ) -> Self {
        self.drift = Some(Drift {
            method,
            path,
            body,
            mended_by,
        });
        self
    }

    /// The object outlives its resource, as a settings page does.
    pub(super) fn left_as(mut self, shown: Value) -> Self {
        self.shown_when_deleted = Some(shown);
        self
    }

    /// No read shows some of its settings, so an import may have to write them.
    pub(super) fn with_write_only_fields(mut self) -> Self {
        self.has_write_only_fields = true;
        self
    }

    fn needs(&self, other: &Self) -> bool {
        let config = self.resource["config"].to_string();
        config.contains(&format!("${{{}.", other.name))
    }

    fn shown_at_last(&self) -> &Value {
        match &self.update {
            Some(update) => &update.shown,
            None => &self.shown_when_created,
        }
    }
}

/// Says whether `live` has all that `expected` has. A map may have more keys, a list may have
/// another order, and an empty map matches anything.
pub(super) fn matches(live: &Value, expected: &Value) -> bool {
    match (live, expected) {
        (_, Value::Object(fields)) => fields
            .iter()
            .all(|(name, value)| matches(&live[name], value)),
        (Value::Array(elements), Value::Array(wanted)) => {
            let is_there = |value| elements.iter().any(|element| matches(element, value));
            elements.len() == wanted.len() && wanted.iter().all(is_there)
        }
        _ => live == expected,
    }
}

/// Creates, updates, mends, imports and destroys every case. The project's stack file must have the
/// drivers, and no `resources`.
pub(super) fn run(project: &Project, client: Client, cases: Vec<Case>) {
    let mut cycle = Cycle {
        project,
        client,
        header: project.read("caisson.yaml"),
        cases,
        ids: BTreeMap::new(),
    };
    cycle.create();
    cycle.update();
    cycle.drift_and_mend();
    cycle.import();
    cycle.destroy();
}

struct Cycle<'a> {
    project: &'a Project,
    client: Client,
    header: String,
    cases: Vec<Case>,
    ids: BTreeMap<String, String>,
}

impl Cycle<'_> {
    fn create(&mut self) {
        let mut actions = Vec::new();
        for case in &self.cases {
            actions.push(format!("create {}", case.name));
        }
        self.converge(actions);
        for case in &self.cases {
            self.check(case, "create", Some(&case.shown_when_created));
        }
    }

    fn update(&mut self) {
        let mut actions = Vec::new();
        for case in &mut self.cases {
            let Some(update) = &case.update else {
                continue;
            };
            let config = case.resource["config"].as_object_mut().unwrap();
            config.extend(update.changes.as_object().unwrap().clone());
            config.retain(|_, value| !value.is_null());
            actions.push(format!("{} {}", update.action, case.name));
        }
        self.converge(actions);
        self.check_all("update");
    }

    fn drift_and_mend(&mut self) {
        self.project.run("drift").ok();
        let mut drifted = Vec::new();
        let mut actions = Vec::new();
        for case in &self.cases {
            let Some(drift) = &case.drift else {
                continue;
            };
            let path = self.with_ids(drift.path);
            let reply = (self.client)(drift.method, &path, &drift.body);
            assert!(reply.is_some(), "{}: {path} is not there", case.name);
            drifted.push(case.name);
            actions.push(format!("{} {}", drift.mended_by, case.name));
        }
        drifted.sort_unstable();
        self.project.has_drifted(&drifted);
        self.converge(actions);
        self.check_all("mend");
    }

    fn import(&mut self) {
        std::fs::remove_dir_all(self.project.path(".caisson")).unwrap();
        for case in &mut self.cases {
            case.resource["import"] = json!(self.ids[case.name]);
        }
        self.write_stack();
        let planned = self.project.run("plan --json").ok();
        let report = planned.json();
        let actions = report["actions"].as_array().unwrap();
        assert_eq!(actions.len(), self.cases.len(), "{planned}");
        for case in &self.cases {
            let is_own = |action: &&Value| action["resource"] == case.name;
            let action = actions.iter().find(is_own).unwrap();
            let is_only_taken_over = action["action"] == "import" && action["changes"] == json!([]);
            let may_be_written = case.has_write_only_fields
                && (action["action"] == "import" || action["action"] == "update");
            assert!(is_only_taken_over || may_be_written, "{action:#}");
        }
        self.project.run("apply --yes").ok();
        self.project.run("plan --detailed-exitcode").ok();
        assert_eq!(recorded_ids(self.project), self.ids);
        self.check_all("import");
    }

    /// Deletes from the leaves up. A parent takes its children with it, which would hide a child's
    /// delete that does nothing.
    fn destroy(&mut self) {
        while !self.cases.is_empty() {
            let mut is_needed = Vec::new();
            for case in &self.cases {
                is_needed.push(self.cases.iter().any(|other| other.needs(case)));
            }
            let mut leaves = Vec::new();
            for (case, is_needed) in std::mem::take(&mut self.cases).into_iter().zip(is_needed) {
                if is_needed {
                    self.cases.push(case);
                } else {
                    leaves.push(case);
                }
            }
            if self.cases.is_empty() {
                self.project.run("destroy --yes").ok();
            } else {
                self.write_stack();
                self.project.run("apply --yes").ok();
            }
            for case in &leaves {
                self.check(case, "delete", case.shown_when_deleted.as_ref());
            }
        }
        assert_eq!(recorded_ids(self.project), BTreeMap::new());
    }

    fn write_stack(&self) {
        let mut stack = format!("{}\nresources:\n", self.header);
        for case in &self.cases {
            stack += &format!("  {}: {}\n", case.name, case.resource);
        }
        self.project.write("caisson.yaml", stack);
    }

    fn converge(&mut self, mut actions: Vec<String>) {
        self.write_stack();
        actions.sort();
        let actions: Vec<_> = actions.iter().map(String::as_str).collect();
        self.project.converge(&actions);
        self.ids = recorded_ids(self.project);
    }

    fn with_ids(&self, path: &str) -> String {
        let mut path = path.to_owned();
        for (name, id) in &self.ids {
            path = path.replace(&format!("{{{name}}}"), id);
        }
        assert!(!path.contains('{'), "{path} names no resource");
        path
    }

    fn live(&self, case: &Case) -> Option<Value> {
        let reply = (self.client)("GET", &self.with_ids(case.path), &Value::Null)?;
        let Some((pointer, key)) = &case.element else {
            return Some(reply);
        };
        let list = reply.pointer(pointer)?.as_array()?;
        let mut found = list.iter().filter(|element| matches(element, key));
        let element = found.next()?;
        assert!(found.next().is_none(), "{} exists twice", case.name);
        Some(element.clone())
    }

    fn check_all(&self, step: &str) {
        for case in &self.cases {
            self.check(case, step, Some(case.shown_at_last()));
        }
    }

    fn check(&self, case: &Case, step: &str, expected: Option<&Value>) {
        let live = self.live(case);
        let is_as_expected = match (&live, expected) {
            (Some(live), Some(expected)) => matches(live, expected),
            (live, expected) => live.is_none() && expected.is_none(),
        };
        assert!(
            is_as_expected,
            "after the {step} of {}, expected {} but the server has {}",
            case.name,
            json!(expected),
            json!(live)
        );
    }
}

pub(super) fn recorded_ids(project: &Project) -> BTreeMap<String, String> {
    let mut ids = BTreeMap::new();
    let records = project.run("state list --json").ok().json();
    for record in records.as_array().unwrap() {
        let text = |field: &str| record[field].as_str().unwrap().to_owned();
        ids.insert(text("address"), text("id"));
    }
    ids
}

#[test]
fn a_live_value_matches_only_if_it_has_all_that_is_expected() {
    let live = json!({ "name": "a", "tags": ["x", "y"], "owner": { "id": 1, "name": "b" } });
    assert!(matches(
        &live,
        &json!({ "tags": ["y", "x"], "owner": { "id": 1 } })
    ));
    assert!(!matches(&live, &json!({ "tags": ["x"] })));
    assert!(!matches(&live, &json!({ "owner": { "id": 2 } })));
    assert!(!matches(&live, &json!({ "size": 0 })));
}
