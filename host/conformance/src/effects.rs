//! Compares what the error of a failed create says of its effect with what reads then show.
//!
//! The suite cannot make a server fail at will. It has two failures to work with: a create of an
//! object that exists, and a create with the sample's `invalid` config.

use caisson_model::Value;
use caisson_model::contract::{DriverError, ErrorKind, Object, Outcome, Prior, Selector};
use caisson_model::ids::Token;

use crate::check::{Check, ensure, fail};
use crate::direct::{DirectDriver, new_token};

/// Checks the error of a create that met an existing object. `before` is that object, as it was
/// read just before the create.
pub(crate) fn check_conflict(driver: &DirectDriver, before: &Prior, error: &DriverError) -> Check {
    // The engine would record the object as its own, and delete it in the next apply.
    if error.left_behind.is_some() {
        return fail("a second create reports an object as left behind, but the name was taken");
    }
    if error.kind != ErrorKind::AlreadyExists {
        return fail(format!(
            "a second create fails, but not as `already-exists`: {error}"
        ));
    }
    if error.outcome != Outcome::Unchanged {
        return fail(format!(
            "a second create is refused, but its error does not rule out an effect: {error}"
        ));
    }
    let after = driver.read(Selector::Recorded(before.clone()))?;
    ensure(
        after.is_some_and(|after| after.object.config.same_data(&before.object.config)),
        "the error of a second create says that it had no effect, but the first object has changed",
    )
}

/// Sends a create that should fail, checks its error, and deletes whatever it made. Returns whether
/// the error rightly reported an object as left behind.
pub(crate) fn check_invalid_create(driver: &DirectDriver, config: &Value) -> Check<bool> {
    let token = new_token()?;
    // An object proves something only if it was certainly absent before. A server may well refuse
    // even to look for one with an invalid name.
    let was_absent = match search(driver, config, &token) {
        Ok(None) => true,
        // The config names somebody else's object, which the suite must never delete.
        Ok(Some(_)) => return Ok(false),
        Err(_) => false,
    };
    let error = match driver.create_with_outcome(config, &token) {
        Err(error) => error,
        Ok(object) => {
            driver.delete(driver.prior_of(object, config))?;
            return Ok(false);
        }
    };
    let mut made = None;
    if was_absent {
        made = search(driver, config, &token).unwrap_or(None);
    }

    let mut verdict = Ok(());
    if let Some(reported) = &error.left_behind {
        verdict = match read_back(driver, reported, config) {
            Ok(object) if made.as_ref().is_some_and(|made| made.id != object.id) => {
                fail("a failed create reports another object than the one that it left")
            }
            Ok(object) => {
                made = Some(object);
                Ok(())
            }
            Err(failure) => Err(failure),
        };
    } else if made.is_some() && error.outcome == Outcome::Unchanged {
        verdict = fail("the error of a create says that it had no effect, but it left an object");
    }
    if let Some(object) = made {
        driver.delete(driver.prior_of(object, config))?;
    }
    verdict?;
    Ok(error.left_behind.is_some())
}

fn read_back(driver: &DirectDriver, reported: &Object, config: &Value) -> Check<Object> {
    let selector = Selector::Recorded(driver.prior_of(reported.clone(), config));
    match driver.look_until(Option::is_some, || Ok(driver.read(selector.clone())?))? {
        Some(found) => Ok(found.object),
        None => {
            fail("a failed create reports an object as left behind, but `read` does not find it")
        }
    }
}

fn search(
    driver: &DirectDriver,
    config: &Value,
    token: &Token,
) -> Result<Option<Object>, DriverError> {
    let found = driver.read(Selector::ByConfig {
        config: config.clone(),
        token: Some(token.clone()),
    })?;
    Ok(found.map(|found| found.object))
}
