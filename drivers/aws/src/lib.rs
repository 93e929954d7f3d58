//! The built-in `aws` driver: S3 buckets and objects, and CloudFormation stacks. The host signs its
//! requests.

mod account;
mod acm;
mod cloud_control;
mod cloudformation;
mod digest;
mod failure;
mod grants;
mod route53;
mod s3;
mod settings;
mod tags;
mod xml;

use caisson_sdk::{Driver, Grant, Result, Type};

use crate::account::Account;
use crate::settings::Settings;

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
        grants::wanted()
    }

    fn configure(settings: Settings) -> Result<Self> {
        Ok(Self::new(settings))
    }

    fn target(&mut self) -> Result<String> {
        self.identify()
    }
}
