//! Finds certificates without an ARN, for lookups and for lists.

use caisson_sdk::{Draft, Error, Field, Listed, Listing, Object, Result};
use serde::de::DeserializeOwned;

use super::certificate::{Certificate, Tags};
use super::domain::Domain;
use super::live::{self, ISSUED};
use super::requests;
use crate::account::Account;

const LARGEST_PAGE: u32 = 1000;
/// Each listed certificate costs two more requests, and ACM allows about ten a second.
const LISTED_PER_CALL: u32 = 8;

/// Finds the one issued certificate that has this main name and key algorithm, and at least these
/// other names and tags.
pub(super) fn find_issued(
    account: &Account,
    config: &Draft,
) -> Result<Option<Object<Certificate>>> {
    let domain_name: Domain = config.require("domainName")?;
    let key_algorithm: String = config.require("keyAlgorithm")?;
    let names: Vec<Domain> = known_or_empty(config, "alternativeNames")?;
    let tags: Tags = known_or_empty(config, "tags")?;

    let mut matching = Vec::new();
    for arn in issued_with_name(account, &domain_name)? {
        let Some(found) = live::look(account, &arn, &tags)? else {
            continue;
        };
        let (live_names, live_tags) = (found.config.all_names(), &found.outputs.all_tags);
        if found.config.key_algorithm == key_algorithm
            && names.iter().all(|name| live_names.contains(name))
            && tags
                .iter()
                .all(|(key, value)| live_tags.get(key) == Some(value))
        {
            matching.push(found);
        }
    }
    if matching.len() > 1 {
        let arns: Vec<_> = matching.iter().map(|found| found.id.as_str()).collect();
        let message = format!(
            "several issued certificates match: {}; tell them apart with `tags` or \
             `alternativeNames`",
            arns.join(", ")
        );
        return Err(Error::invalid(message).at("domainName"));
    }
    Ok(matching.pop())
}

pub(super) fn list(
    account: &Account,
    filter: &Draft,
    page: Option<&str>,
) -> Result<Listing<Listed<Certificate>>> {
    let wanted_name = filter.field::<Domain>("domainName")?;
    let page = requests::list(account, None, page, LISTED_PER_CALL)?;
    let mut objects = Vec::new();
    for summary in page.summaries {
        if let Field::Known(name) = &wanted_name
            && *name != Domain::of_reply(&summary.domain_name)
        {
            continue;
        }
        if let Some(detail) = requests::describe(account, &summary.certificate_arn)?
            && detail.can_be_managed()
            && let Some(object) = detail.with_tags(account, &Tags::new())?
        {
            objects.push(object.into());
        }
    }
    Ok(Listing::new(objects, page.next_token))
}

/// Reads a list or a map that may be left out, and takes an unknown one for empty.
pub(super) fn known_or_empty<T: DeserializeOwned + Default>(
    config: &Draft,
    field: &str,
) -> Result<T> {
    Ok(match config.field(field)? {
        Field::Known(value) => value,
        Field::Unknown | Field::Unset => T::default(),
    })
}

fn issued_with_name(account: &Account, name: &Domain) -> Result<Vec<String>> {
    let (mut arns, mut next) = (Vec::new(), None);
    loop {
        let page = requests::list(account, Some(ISSUED), next.as_deref(), LARGEST_PAGE)?;
        for summary in page.summaries {
            if Domain::of_reply(&summary.domain_name) == *name {
                arns.push(summary.certificate_arn);
            }
        }
        next = page.next_token;
        if next.is_none() {
            return Ok(arns);
        }
    }
}
