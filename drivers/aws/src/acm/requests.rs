//! The requests of AWS Certificate Manager, and its replies.

use caisson_sdk::{Error, ErrorKind, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::certificate::{Certificate, Tags, ValidationMethod, with_defaults};
use crate::account::Account;
use crate::digest::sha256;
use crate::failure::{Failure, send};
use crate::tags::SYSTEM_TAG;

const NOT_FOUND: &str = "ResourceNotFoundException";
const LONGEST_TOKEN: usize = 32;
/// Unless a list names them, it leaves out every certificate whose key is not of the first two.
const ALL_KEY_ALGORITHMS: [&str; 7] = [
    "RSA_1024",
    "RSA_2048",
    "RSA_3072",
    "RSA_4096",
    "EC_prime256v1",
    "EC_secp384r1",
    "EC_secp521r1",
];

/// A certificate as `DescribeCertificate` gives it. A new one lacks most of this for some seconds.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Detail {
    pub(super) certificate_arn: String,
    pub(super) status: String,
    #[serde(default)]
    pub(super) domain_name: String,
    #[serde(default)]
    pub(super) subject_alternative_names: Vec<String>,
    #[serde(default)]
    pub(super) domain_validation_options: Vec<DomainValidation>,
    #[serde(default)]
    pub(super) key_algorithm: String,
    #[serde(default)]
    pub(super) in_use_by: Vec<String>,
    pub(super) failure_reason: Option<String>,
    pub(super) managed_by: Option<String>,
    #[serde(rename = "Type")]
    pub(super) origin: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct DomainValidation {
    pub(super) domain_name: String,
    pub(super) validation_method: Option<ValidationMethod>,
    pub(super) validation_domain: Option<String>,
    pub(super) validation_status: Option<String>,
    pub(super) resource_record: Option<ResourceRecord>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ResourceRecord {
    pub(super) name: String,
    #[serde(rename = "Type")]
    pub(super) record_type: String,
    pub(super) value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Page {
    #[serde(rename = "CertificateSummaryList")]
    pub(super) summaries: Vec<Summary>,
    pub(super) next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Summary {
    pub(super) certificate_arn: String,
    #[serde(default)]
    pub(super) domain_name: String,
}

/// Asks for a certificate, and returns its ARN. For an hour, the same token gives the same one.
pub(super) fn request(account: &Account, certificate: &Certificate, token: &str) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        certificate_arn: String,
    }

    let mut input = json!({
        "DomainName": certificate.domain_name,
        "ValidationMethod": certificate.validation_method,
        "KeyAlgorithm": certificate.key_algorithm,
        // ACM takes only letters, digits and `_`, and the contract does not say what a token holds.
        "IdempotencyToken": sha256(token.as_bytes())[..LONGEST_TOKEN],
    });
    // ACM refuses an empty list wherever it takes one.
    let mut other_names = certificate.all_names();
    other_names.remove(&certificate.domain_name);
    if !other_names.is_empty() {
        input["SubjectAlternativeNames"] = json!(other_names);
    }
    if !certificate.email_domains.is_empty() {
        let options = certificate.email_domains.iter();
        input["DomainValidationOptions"] = options
            .map(|(name, domain)| json!({ "DomainName": name, "ValidationDomain": domain }))
            .collect();
    }
    let tags = with_defaults(&account.settings.default_tags, &certificate.tags);
    if !tags.is_empty() {
        input["Tags"] = tag_list(&tags);
    }
    Ok(call::<Reply>(account, "RequestCertificate", &input)?.certificate_arn)
}

pub(super) fn describe(account: &Account, arn: &str) -> Result<Option<Detail>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        certificate: Detail,
    }

    let input = json!({ "CertificateArn": arn });
    let reply = if_found(call::<Reply>(account, "DescribeCertificate", &input))?;
    Ok(reply.map(|reply| reply.certificate))
}

/// Returns the certificate's tags without AWS's own, or `None` if there is no such certificate.
pub(super) fn tags(account: &Account, arn: &str) -> Result<Option<Tags>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        #[serde(default)]
        tags: Vec<Tag>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Tag {
        key: String,
        value: Option<String>,
    }

    let input = json!({ "CertificateArn": arn });
    let Some(reply) = if_found(call::<Reply>(account, "ListTagsForCertificate", &input))? else {
        return Ok(None);
    };
    let mut tags = Tags::new();
    for Tag { key, value } in reply.tags {
        if !key.starts_with(SYSTEM_TAG) {
            tags.insert(key, value.unwrap_or_default());
        }
    }
    Ok(Some(tags))
}

/// Sets these tags, and leaves the others as they are.
pub(super) fn add_tags(account: &Account, arn: &str, tags: &Tags) -> Result<()> {
    let input = json!({ "CertificateArn": arn, "Tags": tag_list(tags) });
    send_action(account, "AddTagsToCertificate", &input)?;
    Ok(())
}

pub(super) fn remove_tags(account: &Account, arn: &str, keys: &[&String]) -> Result<()> {
    let tags: Vec<_> = keys.iter().map(|key| json!({ "Key": key })).collect();
    let input = json!({ "CertificateArn": arn, "Tags": tags });
    send_action(account, "RemoveTagsFromCertificate", &input)?;
    Ok(())
}

pub(super) fn delete(account: &Account, arn: &str) -> Result<(), Failure> {
    let input = json!({ "CertificateArn": arn });
    send_action(account, "DeleteCertificate", &input).map(drop)
}

/// Lists the certificates that have this status, or any.
pub(super) fn list(
    account: &Account,
    status: Option<&str>,
    page: Option<&str>,
    size: u32,
) -> Result<Page> {
    let mut input = json!({ "Includes": { "keyTypes": ALL_KEY_ALGORITHMS }, "MaxItems": size });
    if let Some(status) = status {
        input["CertificateStatuses"] = json!([status]);
    }
    if let Some(page) = page {
        input["NextToken"] = page.into();
    }
    let listed: Page = call(account, "ListCertificates", &input)?;
    if page.is_some() && listed.next_token.as_deref() == page {
        return Err(Error::other(
            "ListCertificates: the next page begins where this one did",
        ));
    }
    Ok(listed)
}

fn tag_list(tags: &Tags) -> Value {
    tags.iter()
        .map(|(key, value)| json!({ "Key": key, "Value": value }))
        .collect()
}

fn if_found<T>(result: Result<T, Failure>) -> Result<Option<T>> {
    match result {
        Ok(reply) => Ok(Some(reply)),
        Err(failure) if failure.has_code(NOT_FOUND) => Ok(None),
        Err(failure) => Err(failure.error),
    }
}

fn call<T: DeserializeOwned>(account: &Account, action: &str, input: &Value) -> Result<T, Failure> {
    let body = send_action(account, action, input)?;
    // The request may well have had its effect, so this is worth another try.
    serde_json::from_slice(&body)
        .map_err(|_| Error::transient(format!("{action}: the reply is not ACM's")).into())
}

fn send_action(account: &Account, action: &str, input: &Value) -> Result<Vec<u8>, Failure> {
    let request = account
        .request("acm", "POST", "/")?
        .header("x-amz-target", format!("CertificateManager.{action}"))
        .body("application/x-amz-json-1.1", input.to_string());
    match send(&request) {
        Ok(response) => Ok(response.body),
        Err(mut failure) => {
            explain(&mut failure);
            failure.error = failure.error.context(action);
            Err(failure)
        }
    }
}

/// Nearly every refusal has status 400, so only its code can tell whether the config is at fault,
/// or the certificate is gone.
fn explain(failure: &mut Failure) {
    let error = &mut failure.error;
    (error.kind, error.path) = match &*failure.code {
        NOT_FOUND => (ErrorKind::NotFound, None),
        "InvalidTagException" | "TagPolicyException" | "TooManyTagsException" => {
            (ErrorKind::Invalid, Some("tags".into()))
        }
        "InvalidDomainValidationOptionsException" => {
            (ErrorKind::Invalid, Some("emailDomains".into()))
        }
        "InvalidArnException" | "InvalidParameterException" | "ValidationException" => {
            (ErrorKind::Invalid, None)
        }
        "ConflictException" => (ErrorKind::Transient, None),
        _ => match error.kind {
            ErrorKind::Invalid | ErrorKind::NotFound | ErrorKind::AlreadyExists => {
                (ErrorKind::Other, None)
            }
            kind => (kind, None),
        },
    };
}
