//! The scenario for a driver that exports `batch`.

use caisson_model::contract::{Comparison, DriverError, Selector};
use caisson_model::records::Record;
use caisson_model::{FieldPath, Map, Value};

use crate::answers::{same_difference, same_read};
use crate::check::{Check, fail};
use crate::direct::{DirectDriver, new_token};
use crate::trial::Trial;

/// One item of a batch, with what a message calls it.
type Item<T> = (&'static str, T);

pub(super) fn batch(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    let recorded = Selector::Recorded(record.prior());
    let by_config = Selector::ByConfig {
        config: record.config.clone(),
        token: None,
    };
    let mut items = vec![
        ("the recorded object", recorded.clone()),
        ("a search by config", by_config.clone()),
    ];
    let mut absent = record.prior();
    absent.object.id = new_token()?.as_str().into();
    let absent = Selector::Recorded(absent);
    // A server may refuse an id of this form, where a batch that lists would just not find it.
    if driver.read(absent.clone()).is_ok() {
        // The one item with another answer is at an end, so that a reversed reply shows.
        items.push(("an id that no object has", absent));
    }
    compare_reads(&driver, &items)?;
    compare_diffs(&driver, &comparisons(&driver, &record)?)?;

    trial.remove()?;
    compare_reads(
        &driver,
        &[
            ("the deleted object", recorded),
            ("a search for the deleted object", by_config),
        ],
    )
}

fn comparisons(driver: &DirectDriver, record: &Record) -> Check<Vec<Item<Comparison>>> {
    let prior = driver.refresh(record)?;
    let config = &record.config;
    let mut comparisons = vec![
        ("a new object", Comparison::new(None, config.clone())),
        (
            "an unchanged object",
            Comparison::new(Some(prior.clone()), config.clone()),
        ),
    ];
    if let Some(key) = config.as_map().into_iter().flat_map(Map::keys).next() {
        let mut changed = config.clone();
        changed.set(&FieldPath::key(key).0, Value::Unknown);
        comparisons.push(("a changed object", Comparison::new(Some(prior), changed)));
    }
    Ok(comparisons)
}

// The sandbox refuses a reply that has more or fewer results than there were items.

fn compare_reads(driver: &DirectDriver, items: &[Item<Selector>]) -> Check {
    let selectors = items.iter().map(|(_, selector)| selector.clone());
    let results = driver.read_many(selectors.collect())?;
    for ((what, selector), in_batch) in items.iter().zip(results) {
        let alone = driver.read(selector.clone());
        expect_agreement("read", what, in_batch, alone, same_read)?;
    }
    Ok(())
}

fn compare_diffs(driver: &DirectDriver, items: &[Item<Comparison>]) -> Check {
    let comparisons = items.iter().map(|(_, comparison)| comparison.clone());
    let results = driver.diff_many(comparisons.collect())?;
    for ((what, comparison), in_batch) in items.iter().zip(results) {
        let alone = driver.diff(comparison.prior.as_ref(), &comparison.config);
        expect_agreement("diff", what, in_batch, alone, same_difference)?;
    }
    Ok(())
}

fn expect_agreement<T>(
    call: &str,
    what: &str,
    in_batch: Result<T, DriverError>,
    alone: Result<T, DriverError>,
    are_same: fn(&T, &T) -> bool,
) -> Check {
    match (in_batch, alone) {
        (Ok(in_batch), Ok(alone)) if are_same(&in_batch, &alone) => Ok(()),
        (Ok(_), Ok(_)) => fail(format!("`{call}-many` and `{call}` disagree on {what}")),
        (Err(in_batch), Err(alone)) if in_batch.kind == alone.kind => Ok(()),
        (Err(error), _) => fail(format!(
            "`{call}-many` fails on {what}, unlike `{call}`: {error}"
        )),
        (Ok(_), Err(error)) => fail(format!(
            "`{call}` fails on {what}, unlike `{call}-many`: {error}"
        )),
    }
}
