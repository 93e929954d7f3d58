//! The exports that a driver opts into.

use super::{Component, Reply, mutate, with_instance};
use crate::bindings::change_sets::exports::caisson::driver::change_sets;
use crate::bindings::finalizer::exports::caisson::driver::finalizer;
use crate::bindings::replacer::exports::caisson::driver::replacer;
use crate::bindings::retention::exports::caisson::driver::retention::{self, Step};
use crate::bindings::types::{self, Document};
use crate::dispatch::Mutation;
use crate::{ChangeSets, Driver, Finalizer, Prior, Progress, Resource, Result, Retention};

impl<D: Driver> replacer::Guest for Component<D> {
    fn replace(
        type_name: String,
        prior: types::Prior,
        config: Document,
        token: String,
    ) -> Reply<types::Progress> {
        mutate::<D>(&type_name, Mutation::Replace(prior, config, &token))
    }
}

impl<D: Finalizer> finalizer::Guest for Component<D> {
    fn finalize(notes: Vec<String>) -> Reply<()> {
        with_instance::<D, _>(|instance| instance.driver.finalize(notes))
    }
}

impl<D: ChangeSets> change_sets::Guest for Component<D> {
    fn start(type_name: String, prior: types::Prior, token: String) -> Reply<Vec<String>> {
        on_stack::<D::Stack, _>(&type_name, prior, |driver, prior| {
            driver.start(prior, &token)
        })
    }

    fn describe(change_set: String, page: Option<String>) -> Reply<change_sets::Page> {
        with_instance::<D, _>(|instance| instance.driver.describe(&change_set, page.as_deref()))
    }

    fn clean_up(
        type_name: String,
        prior: types::Prior,
        roots: Vec<String>,
        keep: bool,
    ) -> Reply<()> {
        on_stack::<D::Stack, _>(&type_name, prior, |driver, prior| {
            driver.clean_up(prior, &roots, keep)
        })
    }
}

impl<D: Retention> retention::Guest for Component<D> {
    fn plan(type_name: String, prior: types::Prior) -> Reply<Vec<Step>> {
        on_stack::<D::Stack, _>(&type_name, prior, D::plan)
    }

    fn retain(
        type_name: String,
        prior: types::Prior,
        steps: Vec<Step>,
        token: String,
    ) -> Reply<types::Progress> {
        change_stack::<D::Stack>(&type_name, prior, |driver, prior| {
            driver.retain(prior, &steps, &token)
        })
    }

    fn release(
        type_name: String,
        prior: types::Prior,
        steps: Vec<Step>,
        token: String,
    ) -> Reply<types::Progress> {
        change_stack::<D::Stack>(&type_name, prior, |driver, prior| {
            driver.release(prior, &steps, &token)
        })
    }
}

/// Makes the call if the object is an `R`. Other types answer with nothing.
fn on_stack<R: Resource, T: Default>(
    type_name: &str,
    prior: types::Prior,
    call: impl FnOnce(&mut R::Driver, Prior<R>) -> Result<T>,
) -> Reply<T> {
    if type_name != R::NAME {
        return Ok(T::default());
    }
    with_instance(|instance| call(&mut instance.driver, Prior::decode(prior)?))
}

fn change_stack<R: Resource>(
    type_name: &str,
    prior: types::Prior,
    call: impl FnOnce(&mut R::Driver, Prior<R>) -> Result<Progress<R>>,
) -> Reply<types::Progress> {
    with_instance(|instance| {
        instance.call(type_name, |found, driver| {
            let progress = if type_name == R::NAME {
                call(driver, Prior::decode(prior)?)?
            } else {
                Progress::done()
            };
            progress.encode(found.config_schema())
        })
    })
}
