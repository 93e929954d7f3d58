//! The `aws` driver against MinIO, which checks signatures, and against MiniStack for
//! CloudFormation.

use crate::clients::{elements, minio, ministack};
use crate::project::Project;
use crate::relay::Relay;
use crate::servers::variable;

const S3: &str = r#"
name: test
variables: [TEST_MINIO_URL]
drivers:
  aws:
    allow: { http: ["${TEST_MINIO_URL}"] }
    credentials: [{ aws: { region: eu-west-1, endpoint: "${TEST_MINIO_URL}" } }]
resources:
  bucket:
    type: aws.s3_bucket
    config: { name: BUCKET, tags: { team: "a b" } }
  page:
    type: aws.s3_object
    config: { bucket: "${bucket.id}", key: index.html, content: one, contentType: text/plain }
"#;

const STACK_AS_TEXT: &str = r#"
name: test
drivers:
  aws:
    allow:
      http: ["ENDPOINT"]
      httpRead:
        - { method: POST, form: { Action: GetTemplate } }
        - { method: POST, form: { Action: GetStackPolicy } }
        - { method: POST, form: { Action: "Describe*" } }
        - { method: POST, form: { Action: "List*" } }
      httpProbe:
        - { method: POST, form: { Action: "*ChangeSet" } }
        - { method: POST, form: { Action: DetectStackDrift } }
    credentials: [{ aws: { region: us-east-1, endpoint: "ENDPOINT", accessKeyId: test, secretAccessKey: test } }]
resources:
  queues:
    type: aws.cloudformation_stack
    config:
      name: worded
      parameters: { Timeout: "60" }
      template: |
        # One.
        Parameters:
          Timeout: { Type: Number, Default: 30 }
        Resources:
          Orders:
            Type: AWS::SQS::Queue
            Properties: { VisibilityTimeout: { Ref: Timeout } }
"#;

fn on_minio(bucket: &str) -> Project {
    let mut project = Project::new(&S3.replace("BUCKET", bucket)).beside_servers();
    project
        .set("AWS_ACCESS_KEY_ID", variable("TEST_MINIO_KEY"))
        .set("AWS_SECRET_ACCESS_KEY", variable("TEST_MINIO_SECRET"));
    project
}

fn get(path: &str) -> Option<String> {
    minio("GET", path, "")
}

fn example(prefix: &str) -> Project {
    let mut project = Project::copy_of("examples/aws");
    project.set("AWS_ENDPOINT_URL", variable("TEST_MINISTACK_URL"));
    project
        .set("AWS_ACCESS_KEY_ID", "test")
        .set("AWS_SECRET_ACCESS_KEY", "test");
    project.change("prefix: orders", &format!("prefix: {prefix}"));
    project
}

const CREATED: &[&str] = &[
    "create archive_template",
    "create queues",
    "create templates",
];

fn cloudformation(action: &str, stack: &str) -> String {
    ministack("cloudformation", action, &[&format!("StackName={stack}")])
}

fn physical_id(stack: &str, resource: &str) -> String {
    let parameters = [
        &*format!("StackName={stack}"),
        &format!("LogicalResourceId={resource}"),
    ];
    elements(
        &ministack("cloudformation", "DescribeStackResource", &parameters),
        "PhysicalResourceId",
    )[0]
    .into()
}

fn visibility_timeout(queue: &str) -> Vec<String> {
    let reply = ministack(
        "sqs",
        "GetQueueAttributes",
        &[
            &format!("QueueUrl={queue}"),
            "AttributeName.1=VisibilityTimeout",
        ],
    );
    elements(&reply, "Value")
        .into_iter()
        .map(Into::into)
        .collect()
}

#[test]
fn conforms() {
    Project::passes_driver_test("aws");
}

#[test]
fn a_bucket_and_its_object_are_created_updated_mended_replaced_and_destroyed() {
    let project = on_minio("life");
    project.converge(&["create bucket", "create page"]);
    assert_eq!(get("/life/index.html").unwrap(), "one");
    assert!(elements(&get("/life?tagging=").unwrap(), "Value").contains(&"a b"));

    project
        .change(r#"tags: { team: "a b" }"#, "versioning: true")
        .change("content: one", "content: two, metadata: { by: me }");
    project.converge(&["update bucket", "update page"]);
    assert_eq!(
        elements(&get("/life?versioning=").unwrap(), "Status"),
        ["Enabled"]
    );
    assert_eq!(
        (get("/life?tagging="), get("/life/index.html").unwrap()),
        (None, "two".into())
    );

    project.run("drift").ok();
    minio("PUT", "/life/index.html", "edited");
    minio(
        "PUT",
        "/life?versioning=",
        "<VersioningConfiguration><Status>Suspended</Status></VersioningConfiguration>",
    );
    project
        .has_drifted(&["bucket", "page"])
        .converge(&["update bucket", "update page"]);
    assert_eq!(get("/life/index.html").unwrap(), "two");

    project
        .change("key: index.html", r#"key: "a b/é+&<?#%.txt""#)
        .converge(&["replace page"]);
    assert_eq!(
        elements(&get("/life").unwrap(), "Key"),
        ["a b/é+&amp;&lt;?#%.txt"]
    );

    project
        .run("destroy --yes")
        .exits(1)
        .says("forceDestroy: true");
    project
        .change("versioning: true", "versioning: true, forceDestroy: true")
        .converge(&["create page", "update bucket"]);
    project.run("destroy --yes").ok();
    assert_eq!(get("/life"), None);
}

#[test]
fn what_exists_is_imported_but_never_overwritten_unasked() {
    minio("PUT", "/existing", "");
    minio("PUT", "/existing/index.html", "theirs");
    let tag = "<Tag><Key>aws:cloudformation:stack-name</Key><Value>old</Value></Tag>";
    minio(
        "PUT",
        "/existing?tagging=",
        &format!("<Tagging><TagSet>{tag}</TagSet></Tagging>"),
    );
    let project = on_minio("existing");
    project.run("apply --yes").exits(1).says("adopt");
    project
        .change("aws.s3_bucket", "aws.s3_bucket\n    import: existing")
        .run("apply --yes")
        .exits(1)
        .says("adopt");
    assert_eq!(get("/existing/index.html").unwrap(), "theirs");
    project
        .change(
            "aws.s3_object",
            "aws.s3_object\n    import: existing/index.html",
        )
        .converge(&["import page"]);
    assert_eq!(get("/existing/index.html").unwrap(), "one");
    let tags = get("/existing?tagging=").unwrap();
    assert!(
        ["old", "a b"]
            .iter()
            .all(|value| elements(&tags, "Value").contains(value)),
        "{tags}"
    );
}

#[test]
fn a_bucket_whose_tags_the_server_refuses_is_recorded_and_then_mended() {
    let project = on_minio("mistagged");
    project
        .change("a b", &"long".repeat(100))
        .run("apply --yes")
        .exits(1)
        .says("setting the tags");
    project
        .change(&"long".repeat(100), "a b")
        .converge(&["create page", "update bucket"]);
}

#[test]
fn the_drivers_own_region_is_signed_for() {
    let project = on_minio("elsewhere");
    project
        .change(
            "    allow:",
            "    config: { region: ap-south-1 }\n    allow:",
        )
        .converge(&["create bucket", "create page"]);
    assert_eq!(get("/elsewhere/index.html").unwrap(), "one");
}

#[test]
fn one_key_in_two_buckets_is_two_objects() {
    let project = on_minio("first");
    let copy = "  copy: { type: aws.s3_object, config: { bucket: second, key: index.html, content: one } \
         }\n";
    minio("PUT", "/second", "");
    project
        .change("  page:\n", &format!("{copy}  page:\n"))
        .converge(&["create bucket", "create copy", "create page"]);
    project.change(copy, "").converge(&["delete copy"]);
    assert_eq!(
        (get("/first/index.html"), get("/second/index.html")),
        (Some("one".into()), None)
    );
}

#[test]
fn a_wrong_key_is_refused() {
    on_minio("refused")
        .set("AWS_SECRET_ACCESS_KEY", "wrong-key")
        .run("apply --yes")
        .exits(1)
        .says("SignatureDoesNotMatch");
    assert_eq!(get("/refused"), None);
}

#[test]
fn the_example_is_created_updated_checked_replaced_and_destroyed() {
    let project = example("life");
    project.converge(CREATED);
    let queue = physical_id("life", "Orders");
    project.run("output queue").ok().prints(&queue);
    assert_eq!(visibility_timeout(&queue), ["60"]);

    project
        .change("timeout: 60", "timeout: 90")
        .converge(&["update queues"]);
    assert_eq!(visibility_timeout(&queue), ["90"]);

    project.change("VisibilityTimeout: 30", "VisibilityTimeout: 40");
    project.converge(&["replace archive_template", "update queues"]);
    let archive = physical_id(&physical_id("life", "Storage"), "Archive");
    assert_eq!(visibility_timeout(&archive), ["40"]);

    project.run("drift").ok();
    let nested = format!("QueueUrl={archive}");
    ministack(
        "sqs",
        "SetQueueAttributes",
        &[
            &nested,
            "Attribute.1.Name=VisibilityTimeout",
            "Attribute.1.Value=5",
        ],
    );
    project.has_drifted(&["queues/Storage/Archive"]);

    project
        .change("name: ${values.prefix}\n", "name: renamed\n")
        .converge(&["replace queues"]);
    assert!(cloudformation("DescribeStacks", "life").contains("does not exist"));
    assert_eq!(visibility_timeout(&queue), [""; 0]);

    project.run("destroy --yes").ok();
    assert!(cloudformation("DescribeStacks", "renamed").contains("does not exist"));
}

#[test]
fn a_stack_is_imported_and_a_change_made_elsewhere_is_undone() {
    let project = example("shared");
    project.converge(CREATED).run("state forget queues").ok();
    project
        .change(
            "type: aws.cloudformation_stack",
            "type: aws.cloudformation_stack\n    import: shared",
        )
        .converge(&["import queues"]);

    let parameter = [
        "Parameters.member.1.ParameterKey=Timeout",
        "Parameters.member.1.ParameterValue=7",
    ];
    ministack(
        "cloudformation",
        "UpdateStack",
        &[
            &["StackName=shared", "UsePreviousTemplate=true"],
            &parameter[..],
        ]
        .concat(),
    );
    project.run("drift").prints("parameters.Timeout");
    project.converge(&["update queues"]);
    assert_eq!(visibility_timeout(&physical_id("shared", "Orders")), ["60"]);
}

#[test]
fn a_change_that_updates_nothing_settles_and_a_parameter_left_out_returns_to_its_default() {
    let project = Project::new(&STACK_AS_TEXT.replace("ENDPOINT", &variable("TEST_MINISTACK_URL")));
    project.converge(&["create queues"]);
    project
        .change("# One.", "# Two.")
        .converge(&["update queues"])
        .run("drift")
        .ok();
    project.run("lock").ok();
    project.run("lock --rollback").ok();

    let queue = physical_id("worded", "Orders");
    project
        .change("{ Timeout: \"60\" }", "{}")
        .converge(&["update queues"]);
    assert_eq!(visibility_timeout(&queue), ["30"]);
    let parameter = [
        "Parameters.member.1.ParameterKey=Timeout",
        "Parameters.member.1.ParameterValue=7",
    ];
    ministack(
        "cloudformation",
        "UpdateStack",
        &[["StackName=worded", "UsePreviousTemplate=true"], parameter].concat(),
    );
    project.converge(&["update queues"]);
    assert_eq!(visibility_timeout(&queue), ["30"]);
}

#[test]
fn a_failed_create_says_why_and_leaves_nothing() {
    let project = example("failing");
    project.change("${archive_template.url}", "${templates.url}/missing.yaml");
    project.run("apply --yes").exits(1).says("Storage: ");
    assert!(cloudformation("DescribeStacks", "failing").contains("does not exist"));
    project
        .change("${templates.url}/missing.yaml", "${archive_template.url}")
        .converge(&["create queues"]);
}

#[test]
fn a_lock_retains_nested_resources_and_its_rollback_restores_the_templates() {
    let project = example("locked");
    project.converge(CREATED);
    let stacks = ["locked".to_owned(), physical_id("locked", "Storage")];
    let templates = || {
        stacks
            .each_ref()
            .map(|stack| elements(&cloudformation("GetTemplate", stack), "TemplateBody").concat())
    };
    let before = templates();

    project.run("lock").ok();
    assert!(
        templates()
            .iter()
            .all(|template| template.contains("Retain")),
        "{:?}",
        templates()
    );
    assert!(cloudformation("GetStackPolicy", "locked").contains("Deny"));
    project.run("drift").ok();

    project.run("lock --rollback").ok();
    assert_eq!(templates(), before);
    assert!(!cloudformation("GetStackPolicy", "locked").contains("Deny"));
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_bucket_an_object_and_a_stack_survive_lost_replies() {
    let relay = Relay::cutting(
        &variable("TEST_MINIO_URL"),
        &["PUT /cut ", "PUT /cut?tagging", "PUT /cut/index.html"],
    );
    on_minio("cut")
        .set("TEST_MINIO_URL", &relay.url)
        .converge(&["create bucket", "create page"]);
    assert!(relay.has_cut_all());

    let relay = Relay::cutting(
        &variable("TEST_MINISTACK_URL"),
        &["Action=CreateStack", "Action=DeleteStack"],
    );
    example("cut")
        .set("AWS_ENDPOINT_URL", &relay.url)
        .converge(CREATED)
        .run("destroy --yes")
        .ok();
    assert!(
        relay.has_cut_all() && cloudformation("DescribeStacks", "cut").contains("does not exist")
    );
}
