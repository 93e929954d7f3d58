//! The scenario in which the reply to a create is lost, played out in direct calls.

use caisson_model::contract::{Object, Selector};
use caisson_model::ids::Token;
use caisson_model::records::Record;

use crate::check::{Check, ensure, fail, skip};
use crate::direct::{DirectDriver, new_token};
use crate::trial::Trial;

pub(super) const NOTHING_TO_LOSE: &str =
    "the object exists only in state, so a lost reply leaves nothing behind";

pub(super) fn recovery(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    if !driver.has_grants {
        return skip(NOTHING_TO_LOSE);
    }
    trial.remove()?;
    let token = new_token()?;
    if driver.read(search(&record, &token))?.is_some() {
        return fail("reading by config finds an object before it is created");
    }
    let lost = driver.create(&record.config, &token)?;
    let outcome = recover(&driver, &record, &lost, &token);
    driver.delete(record.prior_of(lost))?;
    outcome
}

/// Does what the engine would do after a crash, and compares what that finds with `lost`.
fn recover(driver: &DirectDriver, record: &Record, lost: &Object, token: &Token) -> Check {
    driver.discard(&record.config, token)?;
    let after_discard = driver.read(Selector::Recorded(record.prior_of(lost.clone())))?;
    ensure(
        after_discard.is_some(),
        "the object is gone after `discard`",
    )?;

    let Some(found) = driver.read(search(record, token))? else {
        return match driver.create(&record.config, token) {
            Ok(again) if again.id == lost.id => Ok(()),
            Ok(twin) => driver.reject_twin(record, twin),
            Err(error) => fail(format!(
                "the object is not found by config, and a retry fails: {error}"
            )),
        };
    };
    if found.object.id != lost.id {
        return fail("reading by config finds an object with another id");
    }
    let difference = driver.diff(Some(&record.prior_of(found.object)), &record.config)?;
    let is_as_configured = difference.identity.is_some() && difference.changes.is_empty();
    ensure(
        found.has_token || is_as_configured,
        "the object would be left in doubt: it needs the token, or an identity and an empty diff",
    )
}

fn search(record: &Record, token: &Token) -> Selector {
    Selector::ByConfig {
        config: record.config.clone(),
        token: Some(token.clone()),
    }
}
