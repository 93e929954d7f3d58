//! The scenarios for a driver that exports `catalog`.

use std::collections::BTreeSet;

use caisson_model::contract::Selector;

use crate::answers::{same_difference, same_object};
use crate::check::{Check, ensure, fail, skip};
use crate::direct::{DirectDriver, new_token};
use crate::pages::read_all_pages;
use crate::trial::Trial;

/// A catalog may have thousands of types, and describing each may take a request.
const MOST_DESCRIBED: usize = 20;

pub(super) fn catalog(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    let summaries = read_all_pages("list-types", |page| {
        let page = driver.list_types(page)?;
        Ok((page.types, page.next))
    })?;
    let mut names = BTreeSet::new();
    for summary in &summaries {
        let name = summary.name.as_str();
        if !names.insert(name) {
            return fail(format!("`list-types` gives `{name}` twice"));
        }
        if driver.describes_without_catalog(name) {
            return fail(format!(
                "`list-types` gives `{name}`, which `describe` already has"
            ));
        }
    }
    let own_type = record.type_name.as_str();
    if !driver.describes_without_catalog(own_type) && !names.contains(own_type) {
        return fail(format!(
            "`list-types` leaves out the sample's type `{own_type}`"
        ));
    }

    // The host has this type cached by now, so unless it is fixed, this goes to `refresh-type`.
    if !driver.describes_without_catalog(own_type) {
        let again = driver.describe_type(own_type)?;
        ensure(
            again.is_some_and(|entry| entry.resource_type == driver.resource_type),
            "the sample's type is described differently the second time",
        )?;
    }

    let step = names.len().div_ceil(MOST_DESCRIBED).max(1);
    for name in names.into_iter().step_by(step) {
        expect_described(&driver, name)?;
    }
    let unknown_name = format!("no_such_type_{}", new_token()?);
    match driver.describe_type(&unknown_name) {
        Ok(None) => Ok(()),
        Ok(Some(_)) => fail("`describe-type` describes a type that does not exist"),
        Err(error) => fail(format!(
            "`describe-type` must give nothing for an unknown name, but it fails: {error}"
        )),
    }
}

fn expect_described(driver: &DirectDriver, name: &str) -> Check {
    // The sandbox has already checked that an entry is for the type that was asked for.
    match driver.describe_type(name) {
        Ok(Some(_)) => Ok(()),
        Ok(None) => fail(format!(
            "`{name}` is listed, but `describe-type` gives nothing"
        )),
        Err(error) => fail(format!(
            "`{name}` is listed, but `describe-type` fails: {error}"
        )),
    }
}

/// Most instances of a driver never describe a type. They are only handed its definition.
pub(super) fn catalog_restore(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    if driver.describes_without_catalog(&record.type_name) {
        return skip("the sample's type is not from the catalog");
    }
    let prior = driver.refresh(&record)?;
    let difference = driver.diff(Some(&prior), &record.config)?;

    let restored = driver.with_fresh_reader()?;
    let found = restored.read(Selector::Recorded(record.prior()))?;
    if !found.is_some_and(|found| same_object(&found.object, &prior.object)) {
        return fail("after `restore-type` alone, `read` gives another answer");
    }
    ensure(
        same_difference(&restored.diff(Some(&prior), &record.config)?, &difference),
        "after `restore-type` alone, `diff` gives another answer",
    )
}
