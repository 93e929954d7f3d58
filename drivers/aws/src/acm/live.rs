//! Reads certificates as objects.

use std::collections::BTreeMap;

use caisson_sdk::{Error, Object, Result};

use super::certificate::{Certificate, Outputs, Tags, ValidationMethod, ValidationRecord};
use super::domain::Domain;
use super::requests::{self, Detail};
use crate::account::{Account, console};

pub(super) const ISSUED: &str = "ISSUED";
pub(super) const PENDING: &str = "PENDING_VALIDATION";

/// Returns whether a certificate with this status can never be served, or never again.
pub(super) fn is_dead(status: &str) -> bool {
    matches!(
        status,
        "FAILED" | "VALIDATION_TIMED_OUT" | "EXPIRED" | "REVOKED"
    )
}

/// Refuses what is no certificate of the driver's region, which ACM would only report as missing.
pub(super) fn check_arn(account: &Account, arn: &str) -> Result<()> {
    let parts: Vec<_> = arn.splitn(6, ':').collect();
    let ["arn", _, "acm", region, _, _] = parts[..] else {
        return Err(Error::invalid(
            "give the certificate's ARN, as in `arn:aws:acm:REGION:ACCOUNT:certificate/ID`",
        ));
    };
    match account.region() {
        Ok(own) if own != region => Err(Error::invalid(format!(
            "the certificate is in {region}, but this driver is for {own}; use a driver for \
             {region}"
        ))),
        _ => Ok(()),
    }
}

pub(super) fn look(
    account: &Account,
    arn: &str,
    own_tags: &Tags,
) -> Result<Option<Object<Certificate>>> {
    match requests::describe(account, arn)? {
        Some(detail) => detail.with_tags(account, own_tags),
        None => Ok(None),
    }
}

pub(super) fn object_of(
    account: &Account,
    certificate: Certificate,
    outputs: Outputs,
) -> Result<Object<Certificate>> {
    let id = outputs.arn.rsplit('/').next().unwrap_or_default();
    let console = console(account.partition(), account.region()?);
    let link = format!("{console}/acm/home#/certificates/{id}");
    let mut object = Object::new(outputs.arn.clone(), certificate, outputs);
    object.link = account.is_aws_itself().then_some(link);
    Ok(object)
}

impl Detail {
    /// Reads the tags too. `own_tags` are those of the config, which stay in it even where a
    /// default tag says the same.
    pub(super) fn with_tags(
        &self,
        account: &Account,
        own_tags: &Tags,
    ) -> Result<Option<Object<Certificate>>> {
        let Some(all_tags) = requests::tags(account, &self.certificate_arn)? else {
            return Ok(None);
        };
        self.to_object(account, all_tags, own_tags).map(Some)
    }

    pub(super) fn to_object(
        &self,
        account: &Account,
        all_tags: Tags,
        own_tags: &Tags,
    ) -> Result<Object<Certificate>> {
        let default_tags = &account.settings.default_tags;
        let mut tags = all_tags.clone();
        tags.retain(|key, value| {
            own_tags.contains_key(key) || default_tags.get(key) != Some(value)
        });
        let certificate = self.config(tags);
        let outputs = Outputs {
            arn: self.certificate_arn.clone(),
            status: self.status.clone(),
            validation_domains: certificate.validation_domains(),
            validation_records: self.validation_records(),
            all_tags,
        };
        object_of(account, certificate, outputs)
    }

    /// Returns whether a replace could make such a certificate again.
    pub(super) fn can_be_managed(&self) -> bool {
        self.origin.as_deref() == Some("AMAZON_ISSUED") && self.managed_by.is_none()
    }

    pub(super) fn validation_records(&self) -> BTreeMap<String, ValidationRecord> {
        let mut records = BTreeMap::new();
        for validation in &self.domain_validation_options {
            if let Some(record) = &validation.resource_record {
                let record = ValidationRecord {
                    name: record.name.clone(),
                    record_type: record.record_type.clone(),
                    value: record.value.clone(),
                };
                let domain = Domain::of_reply(&validation.domain_name);
                records.insert(domain.base().to_owned(), record);
            }
        }
        records
    }

    /// Says what has become of a certificate that is neither issued nor on its way.
    pub(super) fn describe_end(&self) -> String {
        let status = &self.status;
        match self.failure_reason.as_deref() {
            Some("CAA_ERROR") => format!(
                "the certificate's status is {status} (CAA_ERROR): a CAA record of the domain \
                 does not allow `amazon.com` to issue it"
            ),
            Some(reason) => format!("the certificate's status is {status} ({reason})"),
            None => format!("the certificate's status is {status}"),
        }
    }

    fn config(&self, tags: Tags) -> Certificate {
        let domain_name = Domain::of_reply(&self.domain_name);
        let mut alternative_names = Vec::new();
        for name in &self.subject_alternative_names {
            alternative_names.push(Domain::of_reply(name));
        }
        alternative_names.retain(|name| *name != domain_name);

        let validations = &self.domain_validation_options;
        let stated_method = validations.iter().find_map(|it| it.validation_method);
        let validation_method = stated_method.unwrap_or(if self.can_be_managed() {
            ValidationMethod::default()
        } else {
            ValidationMethod::None
        });
        let mut email_domains = BTreeMap::new();
        if validation_method == ValidationMethod::Email {
            for validation in validations {
                if let Some(domain) = &validation.validation_domain {
                    let name = validation.domain_name.to_ascii_lowercase();
                    email_domains.insert(name, domain.to_ascii_lowercase());
                }
            }
        }
        Certificate {
            domain_name,
            alternative_names,
            validation_method,
            email_domains,
            // ACM takes `RSA_2048`, and may give it back as `RSA-2048`.
            key_algorithm: self.key_algorithm.replace('-', "_"),
            tags,
        }
    }
}
