//! One stack, written for either driver, with a server of its own.

use std::sync::MutexGuard;

use rustix::process::Pid;
use serde_json::{Value, json};

use super::server::Workshop;
use crate::endpoint::Endpoint;
use crate::project::{Project, Run};
use crate::running::Running;

/// Only an element of a list needs an overlay. The rest is inferred from the document.
const OVERLAY: &str = "
types:
  rule:
    list: { request: GET /firewall, reply: rules }
    create: &edit { request: PUT /firewall, editsList: true, style: full }
    update: *edit
    delete: *edit
    key: [name]
    etag: true
    serialGroup: firewall
";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Driver {
    Rest,
    OpenApi,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Thing,
    Cluster,
    Note,
    Plan,
    Settings,
    Member,
    Rule,
}

impl Kind {
    fn openapi_type(self) -> &'static str {
        match self {
            Self::Thing => "api.thing",
            Self::Cluster => "api.cluster",
            Self::Note => "api.note",
            Self::Plan => "api.plan",
            Self::Settings => "api.setting",
            Self::Member => "api.team_member",
            Self::Rule => "api.rule",
        }
    }

    /// Says for `rest` what the document says for `openapi`.
    fn rest_config(self, mut settings: Value) -> Value {
        let mut config = match self {
            Self::Thing => json!({
                "path": "/things",
                "fields": {"owner": {"readFrom": "owner.login"}, "tags": {"unordered": true}},
            }),
            Self::Cluster => json!({"path": "/clusters", "polling": {}}),
            Self::Note => json!({
                "path": "/notes",
                "updateMethod": "PUT",
                "style": "full",
                "etag": true,
                "fields": {"id": {"readOnly": true}},
            }),
            Self::Plan => json!({"path": "/plans", "encoding": "form"}),
            Self::Settings => {
                return json!({"path": "/settings", "singleton": true, "body": settings});
            }
            Self::Member => {
                let path = format!("/teams/{}/members", settings["team"].as_str().unwrap());
                return json!({"path": path, "objectId": settings["user"], "createMethod": "PUT"});
            }
            Self::Rule => json!({
                "path": "/firewall",
                "editsList": true,
                "listField": "rules",
                "updateMethod": "PUT",
                "etag": true,
            }),
        };
        if settings.get("password").is_some() {
            let password = settings
                .as_object_mut()
                .unwrap()
                .remove("password")
                .unwrap();
            let secret = format!("${{sensitive({password})}}");
            config["writeOnlyBody"] = json!({ "password": secret });
        }
        (config["key"], config["body"]) = (json!(["name"]), settings);
        config
    }
}

pub(super) struct Case {
    pub project: Project,
    pub url: String,
    driver: Driver,
    endpoint: Endpoint<Workshop>,
}

impl Case {
    pub(super) fn new(driver: Driver) -> Self {
        let (project, endpoint) = (Project::empty(), Endpoint::start(Workshop::new()));
        endpoint.script().own_url = endpoint.url.clone();
        project
            .write("api.yaml", include_str!("api.yaml"))
            .write("overlay.yaml", OVERLAY);
        Self {
            project,
            url: endpoint.url.clone(),
            driver,
            endpoint,
        }
    }

    pub(super) fn server(&self) -> MutexGuard<'_, Workshop> {
        self.endpoint.script()
    }

    pub(super) fn object(&self, path: &str) -> Value {
        self.server().objects[path].clone()
    }

    /// Returns how many requests have started so, as in `POST /v1/things`.
    pub(super) fn count(&self, start: &str) -> usize {
        let requests = &self.server().requests;
        requests.iter().filter(|it| it.starts_with(start)).count()
    }

    /// Writes a stack whose one resource is called `r0`.
    pub(super) fn declare(&self, kind: Kind, settings: Value) -> &Self {
        self.declare_all(kind, &[settings])
    }

    pub(super) fn declare_all(&self, kind: Kind, all_settings: &[Value]) -> &Self {
        let mut resources = json!({});
        for (index, settings) in all_settings.iter().enumerate() {
            resources[format!("r{index}")] = match self.driver {
                Driver::Rest => {
                    json!({"type": "api.object", "config": kind.rest_config(settings.clone())})
                }
                Driver::OpenApi => json!({"type": kind.openapi_type(), "config": settings}),
            };
        }
        self.write_stack(&resources)
    }

    pub(super) fn write_stack(&self, resources: &Value) -> &Self {
        let base_url = format!("{}/v1", self.url);
        let mut driver = json!({
            "source": "rest",
            "config": {"baseUrl": base_url},
            "allow": {"http": [base_url]},
        });
        if self.driver == Driver::OpenApi {
            driver["source"] = "openapi".into();
            driver["config"]["document"] = r#"${file("api.yaml")}"#.into();
            driver["config"]["overlay"] = r#"${file("overlay.yaml")}"#.into();
        }
        let stack = json!({"name": "test", "drivers": {"api": driver}, "resources": resources});
        self.project.write("caisson.yaml", format!("{stack:#}"));
        self
    }

    /// Gives `r0` a key beside its `config`, such as `adopt`.
    pub(super) fn with(&self, key: &str, value: Value) -> &Self {
        self.edit_stack(|stack| stack["resources"]["r0"][key] = value)
    }

    pub(super) fn grant(&self, urls: &[&str]) -> &Self {
        self.edit_stack(|stack| stack["drivers"]["api"]["allow"]["http"] = json!(urls))
    }

    fn edit_stack(&self, edit: impl FnOnce(&mut Value)) -> &Self {
        let mut stack = serde_json::from_str(&self.project.read("caisson.yaml")).unwrap();
        edit(&mut stack);
        self.project.write("caisson.yaml", format!("{stack:#}"));
        self
    }

    pub(super) fn apply(&self) -> Run {
        self.project.run("apply --yes")
    }

    /// Applies, and checks that nothing is left to do.
    #[track_caller]
    pub(super) fn converge(&self) -> Run {
        let applied = self.apply().ok();
        self.assert_settled();
        applied
    }

    #[track_caller]
    pub(super) fn assert_settled(&self) {
        self.project.run("plan --detailed-exitcode").ok();
        self.project.run("drift").ok();
    }

    #[track_caller]
    pub(super) fn assert_state_lacks(&self, secret: &str) {
        let files = self.project.files(".caisson");
        assert!(!files.is_empty());
        for file in files {
            let stored = std::fs::read(self.project.path(".caisson").join(&file)).unwrap();
            let stored = String::from_utf8_lossy(&stored);
            assert!(!stored.contains(secret), "{file} has the secret");
        }
    }

    /// Runs a command that the server is going to kill.
    #[track_caller]
    pub(super) fn run_until_killed(&self, arguments: &str) {
        let mut server = self.server();
        let mut running = Running::start(self.project.command(arguments));
        server.client = Pid::from_raw(running.id().try_into().unwrap());
        drop(server);
        let run = running.finish();
        assert_eq!(run.code, None, "{run}");
    }
}

/// Makes two tests of each function that takes a [`Case`], one for each driver.
macro_rules! for_both_drivers {
    ($($test:ident),* $(,)?) => {
        $(mod $test {
            use crate::json_api::case::{Case, Driver};

            #[test]
            fn rest() {
                super::$test(&Case::new(Driver::Rest));
            }

            #[test]
            fn openapi() {
                super::$test(&Case::new(Driver::OpenApi));
            }
        })*
    };
}
pub(super) use for_both_drivers;
