//! Types that are not in the driver's table.

use serde_json::json;

use super::account::{Account, QUEUE, all_output};

const WIDGET: &str = "
resources:
  knob: { type: aws.Example.Shop.Widget, config: { Name: knob, Size: 2, Password: open-sesame } }
";

const DESCRIBE_GRANT: &str = "- { method: POST, form: { Action: DescribeType } }";

#[test]
fn a_private_type_is_described_by_aws() {
    let account = Account::with_stack(WIDGET);
    account.converge(&["create knob"]);
    account.change("Size: 2", "Size: 3");
    account.converge(&["update knob"]);
    assert_eq!(
        account.properties("Example::Shop::Widget")["Password"],
        "open-sesame"
    );
    account.change("Size: 3", "Sise: 3");
    account.run("validate").exits(1).says("`Size`");
}

#[test]
fn nothing_is_sent_for_a_type_whose_schema_cannot_be_had() {
    let account = Account::with_stack(WIDGET);
    account.configure(json!({ "deny": ["cloudformation:DescribeType"] }));
    account.apply_fails_with("cannot get the schema");
    assert!(account.calls("CreateResource").is_empty());
}

#[test]
fn any_change_replaces_a_type_that_has_no_update() {
    let account = Account::with_stack(
        "resources:\n  help: { type: aws.Example.Shop.Ticket, config: { Subject: one } }",
    );
    account.converge(&["create help"]);
    account.change("Subject: one", "Subject: two");
    account.converge(&["replace help"]);
    assert_eq!(
        account.properties("Example::Shop::Ticket")["Subject"],
        "two"
    );
}

#[test]
fn a_type_that_aws_lacks_or_cannot_provision_is_refused() {
    for (name, complaint) in [
        ("Gadget", "has no type"),
        ("Legacy", "Cloud Control cannot"),
    ] {
        let account = Account::with_stack(&WIDGET.replace("Widget", name));
        account.apply_fails_with(complaint);
    }
}

#[test]
fn a_typo_gets_its_near_name_with_or_without_aws() {
    for typo in ["SQS.Qeueu", "SQS.Queu"] {
        let account = Account::with_stack(&QUEUE.replace("SQS.Queue", typo));
        let check = |command: &str| {
            let run = account.run(command);
            assert!(all_output(&run).contains("SQS.Queue`"), "{command}: {run}");
        };
        check("validate");
        check("plan");
        account.change(DESCRIBE_GRANT, "");
        check("plan");
    }
}

#[test]
fn a_known_type_is_described_by_aws_only_on_request() {
    let account = Account::with_stack(QUEUE);
    account.converge(&["create jobs"]);
    assert!(account.calls("DescribeType").is_empty());
    account.change("config: {}", r#"config: { describeTypes: ["SQS.*"] }"#);
    assert!(account.planned().is_empty());
    assert_eq!(account.calls("DescribeType").len(), 1);
}
