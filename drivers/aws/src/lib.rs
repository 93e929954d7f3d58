//! The built-in `aws` driver: S3 buckets and objects, and CloudFormation stacks. The host signs its
//! requests.

mod account;
mod cloudformation;
mod digest;
mod failure;
mod s3;
mod tags;
mod xml;

use caisson_sdk::{Driver, Grant, Result, Type};
use serde_json::json;

use crate::account::{Account, Settings};

caisson_sdk::export_driver!(Account: change_sets, retention);

impl Driver for Account {
    type Config = Settings;

    const NAME: &'static str = "aws";
    const SUMMARY: &'static str = "S3 buckets and objects, and CloudFormation stacks.";

    fn types() -> Vec<Type<Self>> {
        vec![
            Type::of::<s3::Bucket>(),
            Type::of::<s3::BucketObject>(),
            Type::of::<cloudformation::Stack>(),
        ]
    }

    fn grants() -> Vec<Grant> {
        let rule = |kind, action: &str, reason| {
            Grant::new(kind, reason)
                .with_entry(json!({"method": "POST", "form": {"Action": action}}))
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

    fn configure(settings: Settings) -> Result<Self> {
        Ok(Self::new(settings))
    }

    fn target(&mut self) -> Result<String> {
        self.identify()
    }
}
