//! Serves a batch item by item, and gives no result for a diff whose config says `left out`. An
//! item misbehaves by sending a GET to its `input`.

#![expect(
    clippy::result_large_err,
    reason = "the contract fixes the error type, which can hold an object"
)]

use misbehaving_guests::bindings::exports::caisson::driver::resources::Guest as _;
use misbehaving_guests::host::types::{Difference, Error, Found, Selector};
use misbehaving_guests::{Outcome, misbehave, send};

wit_bindgen::generate!({
    path: "../../../wit/driver-0.2",
    inline: "package caisson:test; world with-batch { export caisson:driver/batch@0.2.0; }",
    with: { "caisson:driver/types@0.2.0": misbehaving_guests::host::types },
});

use exports::caisson::driver::batch::{Comparison, Guest};

misbehave! {
    fn act(url: &str) -> Outcome {
        send("GET", url, &[], "")
    }
}

type Results<T> = Result<Vec<Result<T, Error>>, Error>;

impl Guest for Driver {
    fn read_many(type_name: String, selectors: Vec<Selector>) -> Results<Option<Found>> {
        let read = |selector| Self::read(type_name.clone(), selector);
        Ok(selectors.into_iter().map(read).collect())
    }

    fn diff_many(type_name: String, comparisons: Vec<Comparison>) -> Results<Difference> {
        let mut results = Vec::new();
        for Comparison { prior, config } in comparisons {
            if !config.json.contains("left out") {
                results.push(Self::diff(type_name.clone(), prior, config));
            }
        }
        Ok(results)
    }
}

#[cfg(target_family = "wasm")]
export!(Driver);
