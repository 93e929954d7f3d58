//! The built-in `aws` driver: the types of AWS's Cloud Control API, and a few of its own. The host
//! signs its requests.

mod account;
mod acm;
mod cloud_control;
mod cloudformation;
mod digest;
mod failure;
mod grants;
mod route53;
mod s3;
#[cfg(test)]
mod scripted;
mod settings;
mod tags;
mod xml;

use caisson_sdk::{Draft, Driver, Grant, Result, Type};

use crate::account::Account;
use crate::settings::Settings;

caisson_sdk::export_driver!(Account: catalog, change_sets, retention, lister, replacer);

impl Driver for Account {
    type Config = Settings;

    const NAME: &'static str = "aws";
    const SUMMARY: &'static str = "Every type of AWS's Cloud Control API, and DNS records, \
        certificates, S3 and CloudFormation.";

    fn types() -> Vec<Type<Self>> {
        vec![
            Type::of::<s3::Bucket>(),
            Type::of::<s3::BucketObject>(),
            Type::of::<cloudformation::Stack>(),
            Type::of::<route53::Record>(),
            Type::of::<acm::Certificate>(),
            Type::of::<acm::Validation>(),
        ]
    }

    fn grants() -> Vec<Grant> {
        grants::wanted()
    }

    fn check_config(config: &Draft) -> Result<()> {
        Settings::check(config)
    }

    fn configure(settings: Settings) -> Result<Self> {
        Ok(Self::new(settings))
    }

    fn target(&mut self) -> Result<String> {
        self.identify()
    }
}
