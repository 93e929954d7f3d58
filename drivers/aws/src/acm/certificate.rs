//! The config and outputs of an `aws.acm_certificate`.

use std::collections::{BTreeMap, BTreeSet};

use caisson_sdk::marks::{derived_from, force_new, stable, unordered};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::domain::Domain;

pub(super) type Tags = BTreeMap<String, String>;

/// A public TLS certificate from AWS Certificate Manager, in the driver's region. Its id is its
/// ARN.
///
/// Its create ends as soon as its validation records are known. Give whatever serves it the `arn`
/// of an `aws.acm_validation`, which waits until it is issued.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Certificate {
    /// The main name, such as `example.com` or `*.example.com`. It has at most 64 characters.
    #[schemars(transform = force_new)]
    pub(super) domain_name: Domain,
    /// Its other names. It makes no difference whether they repeat the main one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = force_new, transform = unordered)]
    pub(super) alternative_names: Vec<Domain>,
    /// How you prove that the names are yours: `DNS` or `EMAIL`. Only a lookup finds the others.
    #[serde(default)]
    #[schemars(transform = force_new)]
    pub(super) validation_method: ValidationMethod,
    /// With `EMAIL`, maps a name to the domain above it whose administrators are to get the mail.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(transform = force_new)]
    pub(super) email_domains: BTreeMap<String, String>,
    /// `RSA_2048`, `EC_prime256v1` or `EC_secp384r1`. A lookup can find others.
    #[serde(default = "default_key_algorithm")]
    #[schemars(transform = force_new)]
    pub(super) key_algorithm: String,
    /// All of its tags, besides the driver's `defaultTags` and the `aws:` ones that AWS adds.
    #[serde(default)]
    pub(super) tags: Tags,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum ValidationMethod {
    #[default]
    Dns,
    Email,
    Http,
    None,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outputs {
    /// The certificate may not be issued yet.
    #[schemars(transform = stable)]
    pub(super) arn: String,
    /// Such as `PENDING_VALIDATION` or `ISSUED`.
    pub(super) status: String,
    /// The keys of `validationRecords`. A plan knows them, so use them for `forEach`.
    #[schemars(transform = stable)]
    pub(super) validation_domains: Vec<String>,
    /// With `DNS`, the record that proves each name. A wildcard shares that of the name under it.
    #[schemars(transform = stable, extend("x-keys-from" = "validationDomains"))]
    pub(super) validation_records: BTreeMap<String, ValidationRecord>,
    /// Its tags, with the default ones.
    #[schemars(transform = derived_from(&["tags"]))]
    pub(super) all_tags: Tags,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct ValidationRecord {
    /// The record's full name.
    pub(super) name: String,
    /// Always `CNAME`.
    #[serde(rename = "type")]
    pub(super) record_type: String,
    /// Its only value.
    pub(super) value: String,
}

fn default_key_algorithm() -> String {
    "RSA_2048".into()
}

impl Certificate {
    pub(super) fn all_names(&self) -> BTreeSet<&Domain> {
        all_names(&self.domain_name, &self.alternative_names)
    }

    pub(super) fn validation_domains(&self) -> Vec<String> {
        validation_domains(self.validation_method, &self.all_names())
    }
}

/// ACM adds the main name to the others, so it makes no difference whether a config repeats it.
pub(super) fn all_names<'a>(main: &'a Domain, others: &'a [Domain]) -> BTreeSet<&'a Domain> {
    others.iter().chain([main]).collect()
}

pub(super) fn validation_domains(
    method: ValidationMethod,
    names: &BTreeSet<&Domain>,
) -> Vec<String> {
    if method != ValidationMethod::Dns {
        return Vec::new();
    }
    let bases: BTreeSet<_> = names.iter().map(|name| name.base().to_owned()).collect();
    bases.into_iter().collect()
}

/// Returns the tags that a certificate is to have. Its own outrank the default ones.
pub(super) fn with_defaults(default_tags: &Tags, own: &Tags) -> Tags {
    let mut all = default_tags.clone();
    all.extend(own.clone());
    all
}
