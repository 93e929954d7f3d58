//! Checks a certificate's config, and compares it with a live one.

use std::collections::{BTreeMap, BTreeSet};

use caisson_sdk::{Change, Comparison, Diff, Draft, Error, Field, Prior, Result};
use serde_json::json;

use super::certificate::{
    Certificate, Tags, ValidationMethod, all_names, validation_domains, with_defaults,
};
use super::domain::Domain;
use super::live::{ISSUED, is_dead};
use super::search::known_or_empty;
use crate::account::Account;
use crate::tags::SYSTEM_TAG;

/// RFC 5280 sets this limit on a certificate's common name.
const LONGEST_MAIN_NAME: usize = 64;
const KEY_ALGORITHMS: [&str; 3] = ["RSA_2048", "EC_prime256v1", "EC_secp384r1"];

pub(super) fn diff(
    account: &Account,
    config: &Draft,
    prior: Option<&Prior<Certificate>>,
    diff: &mut Diff,
) -> Result<()> {
    check(config)?;
    let main_name = config.known::<Domain>("domainName")?;
    let other_names: Vec<Domain> = known_or_empty(config, "alternativeNames")?;
    if let Some(main_name) = &main_name
        && config.is_known("alternativeNames")
    {
        let names = all_names(main_name, &other_names);
        check_email_domains(config, &names)?;
        if let Some(method) = config.known("validationMethod")? {
            diff.output("validationDomains", validation_domains(method, &names));
        }
        if prior.is_some_and(|prior| prior.live.all_names() == names) {
            diff.ignore("alternativeNames");
        }
    }
    if config.is_known("tags") {
        let own: Tags = known_or_empty(config, "tags")?;
        let wanted = json!(with_defaults(&account.settings.default_tags, &own));
        if let Some(prior) = prior {
            let live = json!(prior.outputs.all_tags);
            diff.ignore("tags");
            diff.changes
                .extend(Comparison::new(&[]).changes("tags", &live, &wanted));
        } else {
            for (key, value) in &account.settings.default_tags {
                if !own.contains_key(key) {
                    let addition = Change::new(["tags", key], &json!(null), &json!(value));
                    diff.changes.push(addition);
                }
            }
        }
        diff.output("allTags", wanted);
    }
    match prior {
        Some(prior) => compare(config, prior, diff),
        None => Ok(()),
    }
}

fn compare(config: &Draft, prior: &Prior<Certificate>, diff: &mut Diff) -> Result<()> {
    // ACM chooses a domain for each name that the config leaves out.
    if config.is_known("emailDomains") {
        let wanted: BTreeMap<String, String> = known_or_empty(config, "emailDomains")?;
        let live = &prior.live.email_domains;
        if wanted.iter().all(|(name, to)| live.get(name) == Some(to)) {
            diff.ignore("emailDomains");
        }
    }
    // ACM does not revive such a certificate, so only a new one can help.
    let status = &prior.outputs.status;
    if is_dead(status) {
        diff.changes.push(Change {
            force_new: true,
            ..Change::new("status", &json!(status), &json!(ISSUED))
        });
    }
    Ok(())
}

fn check(config: &Draft) -> Result<()> {
    if let Some(name) = config.known::<Domain>("domainName")?
        && name.as_str().len() > LONGEST_MAIN_NAME
    {
        let message = format!(
            "the main name has at most {LONGEST_MAIN_NAME} characters; put a longer one under \
             `alternativeNames`"
        );
        return Err(Error::invalid(message).at("domainName"));
    }
    if let Some(ValidationMethod::Http | ValidationMethod::None) =
        config.known("validationMethod")?
    {
        let message = "a certificate can be requested only with `DNS` or `EMAIL`";
        return Err(Error::invalid(message).at("validationMethod"));
    }
    if let Some(algorithm) = config.known::<String>("keyAlgorithm")?
        && !KEY_ALGORITHMS.contains(&algorithm.as_str())
    {
        let message = format!("give one of `{}`", KEY_ALGORITHMS.join("`, `"));
        return Err(Error::invalid(message).at("keyAlgorithm"));
    }
    for key in config.json()["tags"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key)
    {
        if key.is_empty() || key.to_ascii_lowercase().starts_with(SYSTEM_TAG) {
            let message = format!("a tag's key cannot be empty, or begin with `{SYSTEM_TAG}`");
            return Err(Error::invalid(message).at(["tags", key]));
        }
    }
    Ok(())
}

fn check_email_domains(config: &Draft, names: &BTreeSet<&Domain>) -> Result<()> {
    let email_domains: BTreeMap<String, String> = known_or_empty(config, "emailDomains")?;
    if !email_domains.is_empty()
        && config.field("validationMethod")? == Field::Known(ValidationMethod::Dns)
    {
        let message = "`emailDomains` needs `validationMethod: EMAIL`";
        return Err(Error::invalid(message).at("emailDomains"));
    }
    for (name, domain) in &email_domains {
        let refuse = |message: &str| Err(Error::invalid(message).at(["emailDomains", name]));
        let Some(name) = names.iter().find(|it| it.as_str() == name) else {
            return refuse("each key must be one of the certificate's names, in lower case");
        };
        if name.base() != domain && !name.base().ends_with(&format!(".{domain}")) {
            return refuse("give the name itself or a domain above it, in lower case");
        }
    }
    Ok(())
}
