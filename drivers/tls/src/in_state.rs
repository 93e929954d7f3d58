//! What the types have in common, since their objects exist only in state.
//!
//! No id could find such an object. So an import takes the object from its config, and `import`
//! only gives it a name.

use caisson_sdk::{Draft, Error, Result};
use serde::de::DeserializeOwned;

use crate::errors::invalid;
use crate::keys::random_bytes;

const LONGEST_ID: usize = 200;

/// Implements the calls that have no system to ask.
macro_rules! lives_in_state {
    () => {
        fn read(_: &mut Tls, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
            Ok(Some(prior.into_object()))
        }

        fn find(_: &mut Tls, _: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
            Ok(None)
        }

        fn delete(_: &mut Tls, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
            Ok(Progress::done())
        }
    };
}
pub(crate) use lives_in_state;

pub(crate) fn new_id() -> Result<String> {
    Ok(hex::encode(random_bytes::<8>()?))
}

/// Returns the config to import from, unless `id` looks like the object itself.
pub(crate) fn config_to_import<T: DeserializeOwned>(id: &str, config: &Draft) -> Result<T> {
    if id.len() > LONGEST_ID || id.contains("-----") || id.contains('\n') {
        return Err(Error::invalid(
            "`import` takes an id, which is shown and stored in the clear; give the PEM text as \
             `existing` in the config, and write any short name after `import`",
        ));
    }
    config.complete()?.ok_or_else(|| {
        Error::invalid(
            "it cannot be imported while a part of its config is unknown; give each key and \
             certificate that it refers to an `existing` too, or apply those first",
        )
    })
}

pub(crate) fn nothing_to_import() -> Error {
    Error::invalid("there is nothing to import; give the PEM text as `existing` in the config")
}

/// A replace is asked for to get a new object, which it cannot give while `existing` is set.
pub(crate) fn futile_replace() -> Error {
    invalid(
        "existing",
        "would be used again by the replace; remove it to get a new one",
    )
}
