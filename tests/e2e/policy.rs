//! Planning a stranger's change under `--policy`. The driver is one that reports all it gets to a
//! server.

use caisson_tests::listener::{Listener, header};

use crate::project::Project;

const SECRET: &str = "s3cr3t-t0ken";

struct Review {
    project: Project,
    server: Listener,
    elsewhere: Listener,
}

impl Review {
    /// A stack that its policy allows, applied once. From then on its driver reports during each
    /// plan.
    fn new() -> Self {
        let (server, guest) = (
            Listener::plain(),
            std::fs::read(caisson_tests::guest("prober")).unwrap(),
        );
        let (url, digest) = (&server.url, caisson_sandbox::sha256(&guest));
        let rights = format!(
            r#"allow: {{ http: ["{url}"] }}
    credentials: [{{ for: "{url}", headers: {{ X-Key: "${{API_KEY}}" }} }}]"#
        );
        let mut project = Project::new(&format!(
            r#"name: shop
variables: [REGION]
drivers:
  random: {{}}
  probe:
    source: ./probe.wasm
    {rights}
resources:
  password: {{ type: random.password, config: {{ length: 24 }} }}
  look: {{ type: probe.thing, config: {{ input: "GET {url}/${{REGION}}" }} }}
"#
        ));
        let policy = format!(
            "variables: [REGION]\ndrivers:\n  - source: random\n  - source: ./probe.wasm\n    \
             sha256: \"{digest}\"\n    {rights}\n"
        );
        project
            .write("probe.wasm", guest)
            .write("../policy.yaml", policy)
            .write("../private.yaml", format!("key: {SECRET}"));
        project
            .set("REGION", "eu")
            .set("API_KEY", "api-key-value")
            .set("OTHER", SECRET);
        project.run("apply --yes --policy ../policy.yaml").ok();
        project
            .edit("caisson.yaml", "{ input:", "{ during: diff, input:")
            .run("plan --policy ../policy.yaml")
            .ok();
        assert!(server.requests()[1].starts_with("GET /eu "));
        Self {
            project,
            server,
            elsewhere: Listener::plain(),
        }
    }

    /// With these edits to the stack file the plan fails, and the driver is not called.
    #[track_caller]
    fn refuses(&self, edits: &[(&str, &str)], message: &str) {
        let (original, before) = (
            self.project.read("caisson.yaml"),
            self.server.requests().len(),
        );
        for (old, new) in edits {
            self.project.edit("caisson.yaml", old, new);
        }
        self.project
            .run("plan --policy ../policy.yaml")
            .exits(1)
            .says(message)
            .lacks(SECRET);
        assert_eq!(
            (
                &self.server.requests()[before..],
                self.elsewhere.connections()
            ),
            (&[][..], 0)
        );
        self.project.write("caisson.yaml", original);
    }
}

#[test]
fn a_wider_grant_or_another_driver_is_refused() {
    let review = Review::new();
    let wider = format!(r#"http: ["{}", "#, review.elsewhere.url);
    review.refuses(
        &[("http: [", &wider)],
        "does not allow driver `probe` to have `http: ",
    );
    review.refuses(
        &[
            ("random: {}", "random: {}\n  fs: {}"),
            ("probe.thing", "fs.file"),
        ],
        "does not allow the driver `fs`",
    );
    review.project.write(
        "probe.wasm",
        std::fs::read(caisson_tests::guest("ungranted_url")).unwrap(),
    );
    review.refuses(&[], "with the digest");
}

#[test]
fn another_variable_file_or_state_is_refused() {
    let review = Review::new();
    review.refuses(
        &[("REGION", "OTHER")],
        "does not allow reading the variable `OTHER`",
    );
    review.refuses(
        &[("REGION", "API_KEY")],
        "does not allow reading the variable `API_KEY`",
    );
    review.refuses(
        &[("API_KEY", "OTHER")],
        "does not allow reading the variable `OTHER`",
    );
    std::os::unix::fs::symlink("../private.yaml", review.project.path("link.yaml")).unwrap();
    for file in ["../private.yaml", "link.yaml"] {
        let values = format!("valuesFrom: [{{ file: {file} }}]\ndrivers:");
        review.refuses(
            &[("drivers:", &values), ("${REGION}", "${values.key}")],
            "it is not under `files`",
        );
    }
    review.refuses(
        &[("drivers:", "state: ../other.db\ndrivers:")],
        "does not allow this stack's `state`",
    );
}

#[test]
fn a_credential_cannot_be_sent_elsewhere() {
    let review = Review::new();
    let (old, new) = (
        format!(r#"for: "{}"#, review.server.url),
        format!(r#"for: "{}"#, review.elsewhere.url),
    );
    review.refuses(&[(&old, &new)], "not one that the policy spells out");
}

#[test]
fn the_host_fills_in_a_credential_that_the_stack_only_names() {
    let review = Review::new();
    let right_guess = r#"${startswith(API_KEY, \"api\") ? API_KEY : \"no\"}"#;
    review.refuses(
        &[("${API_KEY}", right_guess)],
        "not one that the policy spells out",
    );
    review.refuses(
        &[("${API_KEY}", "$${OTHER}")],
        "not one that the policy spells out",
    );
    review
        .project
        .edit("caisson.yaml", "${API_KEY}", "$${API_KEY}")
        .run("plan --policy ../policy.yaml")
        .ok();
    assert_eq!(
        header(&review.server.requests().pop().unwrap(), "x-key"),
        Some("api-key-value")
    );
}

#[test]
fn a_stored_secret_is_neither_revealed_nor_handed_to_another_driver() {
    let review = Review::new();
    review.refuses(
        &[("${REGION}", "${nonsensitive(password.result)}")],
        "nonsensitive",
    );
    for expression in ["${password.result}", "${upper(password.result)}"] {
        review.refuses(&[("${REGION}", expression)], "secret");
    }
    review.project.edit(
        "../policy.yaml",
        "variables:",
        "allowMovingSecrets: true\nvariables:",
    );
    review
        .project
        .edit("caisson.yaml", "${REGION}", "${password.result}")
        .run("plan --policy ../policy.yaml")
        .ok();
}

#[test]
fn the_variable_sets_a_policy_too() {
    let mut project = Project::new(
        "name: shop\ndrivers: { random: {} }\nresources: { id: { type: random.uuid } }",
    );
    project
        .set("CAISSON_POLICY", "../policy.yaml")
        .write("../policy.yaml", "");
    project
        .run("plan")
        .exits(1)
        .says("does not allow the driver `random`");
}
