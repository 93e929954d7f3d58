//! The component's exports. Only [`export_driver!`](crate::export_driver) should name anything
//! here.

mod optional;

use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bindings::resources::{self, Description, Difference, Found, Selector};
use crate::bindings::types::{self, Document, Prior, Progress};
use crate::dispatch::{self, Instance, Mutation};
use crate::{Driver, Error, Result};

/// Makes this crate a driver component.
///
/// Optional interfaces follow a colon: `export_driver!(Cloud: replacer, finalizer, change_sets,
/// retention)`. The driver's version is the crate's.
#[macro_export]
macro_rules! export_driver {
    ($driver:ty $(: $($interface:ident),+)?) => {
        const _: () = {
            impl $crate::export::Versioned for $driver {
                const VERSION: &'static str = env!("CARGO_PKG_VERSION");
            }
            type Component = $crate::export::Component<$driver>;
            // Keeps the driver from counting as dead code in a native build.
            let _ = <Component as $crate::bindings::base::exports::caisson::driver::resources::Guest>::describe;
            #[cfg(target_family = "wasm")]
            $crate::bindings::base::export_base!(Component with_types_in $crate::bindings::base);
            $($($crate::export_driver!(@$interface Component);)+)?
        };
    };
    (@replacer $component:ident) => { $crate::export_driver!(@with replacer export_replacer $component); };
    (@finalizer $component:ident) => { $crate::export_driver!(@with finalizer export_finalizer $component); };
    (@change_sets $component:ident) => { $crate::export_driver!(@with change_sets export_change_sets $component); };
    (@retention $component:ident) => { $crate::export_driver!(@with retention export_retention $component); };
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

fn with_instance<D: Driver, T>(call: impl FnOnce(&mut Instance<D>) -> Result<T>) -> Reply<T> {
    INSTANCE.with_borrow_mut(|instance| {
        let instance = instance
            .as_mut()
            .and_then(|instance| instance.downcast_mut());
        Ok(call(instance.ok_or_else(|| {
            Error::other("the driver was called before `configure`")
        })?)?)
    })
}

fn mutate<D: Driver>(type_name: &str, mutation: Mutation) -> Reply<Progress> {
    with_instance::<D, _>(|instance| {
        let result = instance.call(type_name, |found, driver| found.mutate(driver, mutation));
        if let Err(Error {
            effect: Some(effect),
            ..
        }) = result
        {
            crate::bindings::imports::outcome::declare(effect);
        }
        result
    })
}

impl<D: Versioned> resources::Guest for Component<D> {
    fn describe() -> Description {
        dispatch::describe::<D>(D::VERSION)
    }

    fn configure(config: Document) -> Reply<()> {
        INSTANCE.set(Some(Box::new(Instance::<D>::configure(config)?)));
        Ok(())
    }

    fn target() -> Reply<String> {
        with_instance::<D, _>(|instance| instance.driver.target())
    }

    fn diff(type_name: String, prior: Option<Prior>, config: Document) -> Reply<Difference> {
        with_instance::<D, _>(|instance| {
            instance.call(&type_name, |found, driver| {
                found.diff(driver, prior, config)
            })
        })
        .map(Difference::from)
    }

    fn read(type_name: String, selector: Selector) -> Reply<Option<Found>> {
        with_instance::<D, _>(|instance| {
            instance.call(&type_name, |found, driver| found.read(driver, selector))
        })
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
        with_instance::<D, _>(|instance| {
            instance.call(&type_name, |found, driver| {
                found.discard(driver, config, &token)
            })
        })
    }
}
