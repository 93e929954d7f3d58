//! The scenario for a driver that exports `lister`.

use std::collections::BTreeSet;

use caisson_model::contract::ListedObject;
use caisson_model::records::Record;

use crate::check::{Check, ensure, fail, skip};
use crate::direct::DirectDriver;
use crate::pages::read_all_pages;
use crate::trial::Trial;

pub(super) fn lister(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    if !driver.resource_type.listable {
        return skip("the type cannot be listed");
    }
    let look = || look_in_list(&driver, &record);
    let Some(listed) = driver.look_until(Option::is_some, look)? else {
        return fail("`list-objects` leaves out the object that was just made");
    };
    expect_unchanged(&driver, listed)?;

    trial.remove()?;
    let listed = driver.look_until(Option::is_none, look)?;
    ensure(
        listed.is_none(),
        "`list-objects` still gives the object after it was deleted",
    )
}

/// A stack that is written from a list must plan no change.
fn expect_unchanged(driver: &DirectDriver, listed: ListedObject) -> Check {
    let prior = driver.prior_of(listed.object, &listed.config);
    let changes = match driver.diff(Some(&prior), &listed.config) {
        Ok(difference) => difference.changes,
        Err(error) => return fail(format!("`diff` fails on the listed config: {error}")),
    };
    match changes.first() {
        Some(change) => {
            let path = listed.config.masked_path(&change.path.0);
            fail(format!("the listed config would change `{path}`"))
        }
        None => Ok(()),
    }
}

/// The whole config serves as the filter, since it names any parent that a list needs.
fn look_in_list(driver: &DirectDriver, record: &Record) -> Check<Option<ListedObject>> {
    let objects = read_all_pages("list-objects", |page| {
        let page = driver.list_objects(&record.config, page)?;
        Ok((page.objects, page.next))
    })?;
    // A driver may ignore the filter, and so list objects that have this id in other scopes.
    let id_scope = &driver.resource_type.id_scope;
    let wanted = (record.id.clone(), id_scope.of(&record.config));
    let mut seen = BTreeSet::new();
    let mut found = None;
    for listed in objects {
        let key = (listed.object.id.clone(), id_scope.of(&listed.object.config));
        if key == wanted {
            found = Some(listed);
        }
        if !seen.insert(key) {
            return fail("`list-objects` gives one id twice in one scope");
        }
    }
    Ok(found)
}
