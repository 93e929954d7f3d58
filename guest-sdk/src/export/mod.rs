//! The component's exports. Only [`export_driver!`](crate::export_driver) should name anything
//! here.

#![expect(
    clippy::result_large_err,
    reason = "the contract fixes the error type, which can hold an object"
)]

mod optional;

use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bindings::resources;
use crate::bindings::types::{
    self, Description, Difference, Document, Found, Prior, Progress, Selector,
};
use crate::driver::Driver;
use crate::error::{Error, Result};
use crate::instance::{self, Instance};
use crate::untyped::{EncodedMutation, Mutation, Untyped};

/// Makes this crate a driver component. The driver's version is the crate's.
///
/// Optional interfaces follow a colon, as in `export_driver!(Cloud: catalog, batch)`. They are
/// `replacer`, `finalizer`, `change_sets`, `retention`, `catalog`, `lister` and `batch`.
#[macro_export]
macro_rules! export_driver {
    ($driver:ty $(: $($interface:ident),+)?) => {
        const _: () = {
            use $crate::bindings::base::exports::caisson::driver::resources::Guest as __Resources;

            impl $crate::export::Versioned for $driver {
                const VERSION: &'static str = env!("CARGO_PKG_VERSION");
            }
            type Component = $crate::export::Component<$driver>;
            // Keeps the driver from counting as dead code in a native build.
            let _ = <Component as __Resources>::describe;
            #[cfg(target_family = "wasm")]
            $crate::bindings::base::export_base!(Component with_types_in $crate::bindings::base);
            $($($crate::export_driver!(@$interface Component);)+)?
        };
    };
    (@replacer $component:ident) => {
        $crate::export_driver!(@with replacer export_replacer $component);
    };
    (@finalizer $component:ident) => {
        $crate::export_driver!(@with finalizer export_finalizer $component);
    };
    (@change_sets $component:ident) => {
        $crate::export_driver!(@with change_sets export_change_sets $component);
    };
    (@retention $component:ident) => {
        $crate::export_driver!(@with retention export_retention $component);
    };
    (@catalog $component:ident) => {
        $crate::export_driver!(@with catalog export_catalog $component);
    };
    (@lister $component:ident) => {
        $crate::export_driver!(@with lister export_lister $component);
    };
    (@batch $component:ident) => {
        $crate::export_driver!(@with batch export_batch $component);
    };
    (@with $module:ident $export:ident $component:ident) => {
        #[cfg(target_family = "wasm")]
        $crate::bindings::$module::$export!($component with_types_in $crate::bindings::$module);
    };
}

pub trait Versioned: Driver {
    const VERSION: &'static str;
}

pub struct Component<D>(PhantomData<D>);

type Reply<T> = Result<T, types::Error>;

thread_local! {
    static INSTANCE: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

fn with_instance<D: Driver, T>(call: impl FnOnce(&mut Instance<D>) -> Result<T>) -> Result<T> {
    INSTANCE.with_borrow_mut(|instance| {
        match instance
            .as_mut()
            .and_then(|instance| instance.downcast_mut())
        {
            Some(instance) => call(instance),
            None => Err(Error::other("the driver was called before `configure`")),
        }
    })
}

fn with_type<D: Driver, T>(
    type_name: &str,
    call: impl FnOnce(&dyn Untyped<D>, &mut D) -> Result<T>,
) -> Result<T> {
    with_instance(|instance| instance.call(type_name, call))
}

fn mutate<D: Driver>(type_name: &str, mutation: EncodedMutation) -> Reply<Progress> {
    Ok(with_type::<D, _>(type_name, |found, driver| {
        found.mutate(driver, mutation)
    })?)
}

fn is_search(selector: &Selector) -> bool {
    matches!(selector, Selector::ByConfig(_))
}

/// Only a search by config can be obstructed, by the contract's rule.
fn read_error(error: Error, is_search: bool) -> types::Error {
    let is_obstructed = is_search && error.is_obstructed();
    let mut error = types::Error::from(error);
    if is_obstructed {
        error.kind = types::ErrorKind::Obstructed;
    }
    error
}

impl<D: Versioned> resources::Guest for Component<D> {
    fn describe() -> Description {
        instance::describe::<D>(D::VERSION)
    }

    fn configure(config: Document) -> Reply<()> {
        INSTANCE.set(Some(Box::new(Instance::<D>::configure(config)?)));
        Ok(())
    }

    fn target() -> Reply<String> {
        Ok(with_instance::<D, _>(|instance| instance.driver.target())?)
    }

    fn diff(type_name: String, prior: Option<Prior>, config: Document) -> Reply<Difference> {
        let diff = with_type::<D, _>(&type_name, |found, driver| {
            found.diff(driver, prior, config)
        });
        Ok(diff?.into())
    }

    fn read(type_name: String, selector: Selector) -> Reply<Option<Found>> {
        let is_search = is_search(&selector);
        with_type::<D, _>(&type_name, |found, driver| found.read(driver, selector))
            .map_err(|error| read_error(error, is_search))
    }

    fn create(type_name: String, config: Document, token: String) -> Reply<Progress> {
        mutate::<D>(&type_name, Mutation::Create(config, &token))
    }

    fn update(type_name: String, prior: Prior, config: Document, token: String) -> Reply<Progress> {
        mutate::<D>(&type_name, Mutation::Update(prior, config, &token))
    }

    fn delete(type_name: String, prior: Prior, token: String) -> Reply<Progress> {
        mutate::<D>(&type_name, Mutation::Delete(prior, &token))
    }

    fn poll(type_name: String, operation: String) -> Reply<Progress> {
        mutate::<D>(&type_name, Mutation::Poll(&operation))
    }

    fn discard(type_name: String, config: Document, token: String) -> Reply<()> {
        Ok(with_type::<D, _>(&type_name, |found, driver| {
            found.discard(driver, config, &token)
        })?)
    }
}
