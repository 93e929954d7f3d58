//! The exports that a driver opts into.

use super::{Component, INSTANCE, Reply, is_search, mutate, read_error, with_instance, with_type};
use crate::abilities::{ChangeSets, Finalizer, Retention};
use crate::bindings::batch::exports::caisson::driver::batch;
use crate::bindings::catalog::exports::caisson::driver::catalog;
use crate::bindings::change_sets::exports::caisson::driver::change_sets;
use crate::bindings::finalizer::exports::caisson::driver::finalizer;
use crate::bindings::lister::exports::caisson::driver::lister;
use crate::bindings::replacer::exports::caisson::driver::replacer;
use crate::bindings::retention::exports::caisson::driver::retention::{self, Step};
use crate::bindings::types::{self, Document};
use crate::catalog::{Catalog, TypeSummary};
use crate::driver::Driver;
use crate::error::Result;
use crate::instance::Instance;
use crate::object::{Prior, Progress};
use crate::resource::Resource;
use crate::untyped::Mutation;

impl<D: Catalog> catalog::Guest for Component<D> {
    fn configure_catalog(config: Document, texts: Vec<catalog::TextField>) -> Reply<()> {
        let instance = Instance::<D>::configure_catalog(config, texts)?;
        INSTANCE.set(Some(Box::new(instance)));
        Ok(())
    }

    fn list_types(page: Option<String>) -> Reply<catalog::TypePage> {
        let listing = with_instance::<D, _>(|it| it.driver.list_types(page.as_deref()))?;
        let mut types = Vec::new();
        for TypeSummary { name, summary } in listing.items {
            types.push(catalog::TypeSummary { name, summary });
        }
        Ok(catalog::TypePage {
            types,
            next: listing.next,
        })
    }

    fn describe_type(type_name: String) -> Reply<Option<catalog::Entry>> {
        Ok(with_instance::<D, _>(|instance| {
            instance.describe_type(&type_name)
        })?)
    }

    fn refresh_type(type_name: String, earlier: String) -> Reply<Option<catalog::Entry>> {
        Ok(with_instance::<D, _>(|instance| {
            instance.refresh_type(&type_name, &earlier)
        })?)
    }

    fn restore_type(type_name: String, definition: String) -> Reply<()> {
        Ok(with_instance::<D, _>(|instance| {
            instance.restore_type(&type_name, &definition)
        })?)
    }
}

impl<D: Driver> lister::Guest for Component<D> {
    fn list_objects(
        type_name: String,
        filter: Document,
        page: Option<String>,
    ) -> Reply<lister::ObjectPage> {
        Ok(with_type::<D, _>(&type_name, |found, driver| {
            found.list(driver, filter, page.as_deref())
        })?)
    }
}

impl<D: Driver> batch::Guest for Component<D> {
    fn read_many(
        type_name: String,
        selectors: Vec<types::Selector>,
    ) -> Reply<Vec<Reply<Option<types::Found>>>> {
        let searches: Vec<_> = selectors.iter().map(is_search).collect();
        let results = with_type::<D, _>(&type_name, |found, driver| {
            found.read_many(driver, selectors)
        })?;
        let mut replies = Vec::new();
        for (result, is_search) in results.into_iter().zip(searches) {
            replies.push(result.map_err(|error| read_error(error, is_search)));
        }
        Ok(replies)
    }

    fn diff_many(
        type_name: String,
        comparisons: Vec<batch::Comparison>,
    ) -> Reply<Vec<Reply<types::Difference>>> {
        let results = with_type::<D, _>(&type_name, |found, driver| {
            found.diff_many(driver, comparisons)
        })?;
        Ok(results.into_iter().map(|diff| Ok(diff?.into())).collect())
    }
}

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
        Ok(with_instance::<D, _>(|instance| {
            instance.driver.finalize(notes)
        })?)
    }
}

impl<D: ChangeSets> change_sets::Guest for Component<D> {
    fn start(type_name: String, prior: types::Prior, token: String) -> Reply<Vec<String>> {
        on_stack::<D::Stack, _>(&type_name, prior, |driver, prior| {
            driver.start(prior, &token)
        })
    }

    fn describe(change_set: String, page: Option<String>) -> Reply<change_sets::Page> {
        Ok(with_instance::<D, _>(|instance| {
            instance.driver.describe(&change_set, page.as_deref())
        })?)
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
    Ok(with_instance(|instance| {
        call(&mut instance.driver, Prior::decode_typed(prior)?)
    })?)
}

fn change_stack<R: Resource>(
    type_name: &str,
    prior: types::Prior,
    call: impl FnOnce(&mut R::Driver, Prior<R>) -> Result<Progress<R>>,
) -> Reply<types::Progress> {
    Ok(with_type(type_name, |found, driver| {
        let progress = if type_name == R::NAME {
            call(driver, Prior::decode_typed(prior)?)?
        } else {
            Progress::done()
        };
        progress.encode(found.schemas(), &[])
    })?)
}
