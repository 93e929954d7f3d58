//! Finds a configured driver's types, asking its catalog for those that its code does not describe.

use std::collections::HashSet;
use std::rc::Rc;

use caisson_model::contract::{Call, CatalogEntry, DriverError, ErrorKind, TypePage, TypeSummary};
use caisson_model::setup::Rights;
use caisson_model::{Diagnostic, nearest};

use super::compiled_type::CompiledType;
use super::driver::{Driver, TypeError};
use super::replies::FromReply;
use crate::session::Connectivity;
use crate::wording::unusable_driver;

/// These bound the listing of a catalog that never ends.
const MOST_PAGES: usize = 10_000;
const MOST_TYPES: usize = 200_000;

/// Returns one of the driver's types. The catalog is asked about each name at most once in a round.
pub(crate) async fn find_type(driver: &Driver, name: &str) -> Result<Rc<CompiledType>, TypeError> {
    match driver.code.static_type(name) {
        Some(result) => result.map_err(TypeError::Unusable),
        None => {
            Box::pin(
                driver
                    .catalog_types
                    .get_or_init(name, describe_type(driver, name)),
            )
            .await
        }
    }
}

/// Returns a type if that takes no call to the driver.
pub(crate) fn known_type(driver: &Driver, name: &str) -> Option<Rc<CompiledType>> {
    match driver.code.static_type(name) {
        Some(result) => result.ok(),
        None => driver.catalog_types.get(name)?.ok(),
    }
}

/// Returns the types that the catalog has described in this round.
pub(crate) fn described_types(driver: &Driver) -> Vec<Rc<CompiledType>> {
    driver
        .catalog_types
        .finished()
        .into_iter()
        .flatten()
        .collect()
}

/// Returns every type in the catalog, or none if the driver has no catalog.
pub(crate) async fn list_types(driver: &Driver) -> Result<&[TypeSummary], DriverError> {
    if !driver.code.loaded.abilities.catalog {
        return Ok(&[]);
    }
    let listed = driver
        .catalog_list
        .get_or_init(|| read_all_pages(driver))
        .await;
    listed.as_deref().map_err(Clone::clone)
}

async fn describe_type(driver: &Driver, name: &str) -> Result<Rc<CompiledType>, TypeError> {
    let call = || Call::DescribeType {
        type_name: name.to_owned(),
    };
    let entry = match call_catalog::<Option<Box<CatalogEntry>>>(driver, call).await {
        Ok(Some(entry)) => *entry,
        Ok(None) => {
            let mut error = driver.code.no_such_type(name);
            // Without a near name, the caller explains that a catalog may gain the type later.
            error.help = suggestion(driver, name).await;
            return Err(TypeError::Missing(error));
        }
        Err(error) if error.kind == ErrorKind::NotFound => {
            return Err(TypeError::Impossible(Diagnostic::error(error.message)));
        }
        Err(DriverError {
            kind: ErrorKind::Invalid,
            path: Some(field),
            message,
            ..
        }) => {
            let mistake = unusable_driver(&driver.name, message);
            return Err(TypeError::Misconfigured(mistake, field));
        }
        Err(error) => {
            let mut error = Diagnostic::error(format!(
                "cannot get the schema of `{}.{name}`: {error}",
                driver.name.block_name()
            ));
            error.help = suggestion(driver, name).await;
            return Err(TypeError::Unavailable(error));
        }
    };
    if entry.resource_type.name != name {
        let error = driver.bad_reply(&format!("it described another type than `{name}`"));
        return Err(TypeError::Unusable(Diagnostic::error(error.message)));
    }
    let own_name = &driver.code.loaded.description.name;
    let mut compiled = CompiledType::compile(own_name, entry.resource_type.clone())
        .map_err(TypeError::Unusable)?;
    compiled.catalog_entry = Some(entry);
    Ok(Rc::new(compiled))
}

/// Names the type that may have been meant, if the driver has no type of this very name.
async fn suggestion(driver: &Driver, name: &str) -> Option<String> {
    // The list serves only to suggest a near name, so its failure is not worth reporting.
    let listed = list_types(driver).await.unwrap_or_default();
    let listed_names = listed.iter().map(|summary| summary.name.as_str());
    let near = nearest(name, driver.code.static_names().chain(listed_names))?;
    (near != name).then(|| format!("did you mean `{near}`?"))
}

async fn read_all_pages(driver: &Driver) -> Result<Vec<TypeSummary>, DriverError> {
    let mut types = Vec::new();
    let mut seen_pages = HashSet::new();
    let mut page = None;
    loop {
        let listed: TypePage =
            call_catalog(driver, || Call::ListTypes { page: page.clone() }).await?;
        types.extend(listed.types);
        let Some(next) = listed.next else {
            return Ok(types);
        };
        if !seen_pages.insert(next.clone()) {
            return Err(driver.bad_reply("the pages of its catalog go round in a circle"));
        }
        if seen_pages.len() > MOST_PAGES || types.len() > MOST_TYPES {
            let problem = format!(
                "its catalog is past the limit of {MOST_TYPES} types or {MOST_PAGES} pages"
            );
            return Err(driver.bad_reply(&problem));
        }
        page = Some(next);
    }
}

async fn call_catalog<T: FromReply>(
    driver: &Driver,
    call: impl Fn() -> Call,
) -> Result<T, DriverError> {
    match driver.session.connectivity {
        Connectivity::Online => driver.call(Rights::Read, call).await,
        Connectivity::Offline => driver.call_offline(call()).await,
        Connectivity::OnlineIfPossible => match driver.call(Rights::Read, &call).await {
            Ok(reply) => Ok(reply),
            Err(online_error) => match driver.call_offline(call()).await {
                // No login would change that there can be no such type.
                Err(error) if error.kind == ErrorKind::NotFound => Err(error),
                // Otherwise, if both fail, the first error is the one that says what to mend.
                result => result.or(Err(online_error)),
            },
        },
    }
}
