//! The grants that the driver suggests.

use caisson_sdk::Grant;
use serde_json::json;

pub(crate) fn wanted() -> Vec<Grant> {
    let rule = |kind, action: &str, reason| {
        Grant::new(kind, reason).with_entry(json!({"method": "POST", "form": {"Action": action}}))
    };
    vec![
        Grant::new(
            "http",
            "to reach AWS: give `https://*.REGION.amazonaws.com`, or your endpoint",
        ),
        // `Get*` would include STS's calls that hand out credentials.
        rule(
            "httpRead",
            "GetCallerIdentity",
            "to learn which account this is",
        ),
        rule("httpRead", "GetTemplate", "to read a stack's template"),
        rule(
            "httpRead",
            "GetStackPolicy",
            "to see what a lock would change",
        ),
        rule("httpRead", "Describe*", "to read stacks"),
        rule(
            "httpRead",
            "List*",
            "to read a stack's resources and change sets",
        ),
        rule(
            "httpProbe",
            "CreateChangeSet",
            "to compare a stack with its template",
        ),
        rule("httpProbe", "DeleteChangeSet", "to clean up after that"),
        rule(
            "httpProbe",
            "DetectStackDrift",
            "to compare a stack with its live resources",
        ),
    ]
}
