//! An `aws.acm_validation`, which stands for the fact that a certificate has been issued.
//!
//! The certificate cannot wait for that itself, since its validation records come after it. This
//! wait is no pending operation either. An apply finishes those before it does anything else, so
//! after an interrupt it could not mend the very records that the certificate is waiting for.

use std::collections::BTreeSet;
use std::time::Duration;

use caisson_sdk::marks::{force_new, stable};
use caisson_sdk::{Diff, Draft, Error, Object, Prior, Progress, Resource, Result, TypeDescription};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::live::{ISSUED, PENDING, check_arn};
use super::requests::{self, Detail};
use crate::account::Account;

const CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// A wait until a certificate is issued. It changes nothing at AWS, and neither does its delete.
/// Its id is the certificate's ARN.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Validation {
    /// The certificate to wait for. Name its validation records under `dependsOn`.
    #[schemars(transform = force_new)]
    certificate_arn: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outputs {
    /// The certificate's ARN, for whatever must not start until it is issued.
    #[schemars(transform = stable)]
    arn: String,
}

impl Resource for Validation {
    type Driver = Account;
    type Outputs = Outputs;

    const NAME: &'static str = "acm_validation";
    /// A create makes nothing.
    const REPEATABLE_CREATE: bool = true;

    fn refine_description(description: &mut TypeDescription) {
        description.details = "It needs the IAM action acm:DescribeCertificate.".into();
    }

    fn create(self, account: &mut Account, _token: &str) -> Result<Progress<Self>> {
        // The host cannot tell that a POST which failed was only a read.
        check_is_issued(account, &self.certificate_arn).map_err(Error::changed_nothing)?;
        Ok(object_of(self.certificate_arn).into())
    }

    fn read(account: &mut Account, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        look(account, prior.id)
    }

    fn find(
        account: &mut Account,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        let found = look(account, config.require("certificateArn")?)?;
        // There is no object that could be a stranger's, so any create may claim this one.
        Ok(found.map(|object| object.with_token(token.is_some())))
    }

    fn import(account: &mut Account, id: &str, _config: &Draft) -> Result<Option<Object<Self>>> {
        look(account, id.to_owned())
    }

    fn delete(_: &mut Account, _prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        Ok(Progress::done())
    }

    fn diff(
        account: &mut Account,
        config: &Draft,
        _prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        if let Some(arn) = config.known::<String>("certificateArn")? {
            // An ARN that the simulator invents has another form. A create checks every one.
            if arn.starts_with("arn:") {
                check_arn(account, &arn).map_err(|error| error.at("certificateArn"))?;
            }
            diff.output("arn", arn.as_str());
            diff.id = Some(arn);
        }
        Ok(())
    }
}

fn look(account: &Account, arn: String) -> Result<Option<Object<Validation>>> {
    check_arn(account, &arn)?;
    match requests::describe(account, &arn)? {
        Some(detail) if detail.status == ISSUED => Ok(Some(object_of(arn))),
        _ => Ok(None),
    }
}

fn object_of(arn: String) -> Object<Validation> {
    let validation = Validation {
        certificate_arn: arn.clone(),
    };
    Object::new(arn.clone(), validation, Outputs { arn })
}

fn check_is_issued(account: &Account, arn: &str) -> Result<()> {
    check_arn(account, arn).map_err(|error| error.at("certificateArn"))?;
    let Some(detail) = requests::describe(account, arn)? else {
        return Err(Error::other("there is no such certificate").at("certificateArn"));
    };
    match detail.status.as_str() {
        ISSUED => Ok(()),
        PENDING => {
            // The error names a delay, so the host keeps trying as it would a throttled call.
            let mut error = Error::transient(describe_wait(&detail));
            error.retry_after = Some(CHECK_INTERVAL);
            Err(error)
        }
        _ => Err(Error::other(format!(
            "{}; only a new certificate can be issued, and an `aws.acm_certificate` is replaced \
             by the next apply",
            detail.describe_end()
        ))),
    }
}

fn describe_wait(detail: &Detail) -> String {
    let mut awaited = BTreeSet::new();
    for validation in &detail.domain_validation_options {
        if validation.validation_status.as_deref() == Some("SUCCESS") {
            continue;
        }
        awaited.insert(match &validation.resource_record {
            Some(record) => format!("the record {} in public DNS", record.name),
            None => format!("the approval of {}", validation.domain_name),
        });
    }
    if awaited.is_empty() {
        return "the certificate is not issued yet".into();
    }
    let awaited: Vec<_> = awaited.into_iter().collect();
    format!(
        "the certificate is not issued yet: ACM is waiting for {}",
        awaited.join(" and ")
    )
}
