//! Types that the host asks for by name.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::driver::Driver;
use crate::dynamic::DynamicResource;
use crate::error::Result;
use crate::listing::Listing;

/// Implement this for types that are too many for [`Driver::types`], or that depend on the driver's
/// config or on the system that it reaches. It needs `catalog` in
/// [`export_driver!`](crate::export_driver).
///
/// Both calls run with read rights. For `caisson validate` and in the simulator, they run with no
/// rights at all.
pub trait Catalog: Driver {
    /// One type of the catalog. Use an enum if there are several sorts.
    ///
    /// The host keeps the value as JSON, in its cache and in saved plans, and hands it to every
    /// instance that works with the type. So it must hold no secret.
    type Resource: DynamicResource<Driver = Self> + Serialize + DeserializeOwned;

    /// Lists one page of the types, leaving out those of [`Driver::types`].
    fn list_types(&mut self, page: Option<&str>) -> Result<Listing<TypeSummary>>;

    /// Looks a type up. `None` means that there is certainly no such type now.
    /// [`Error::not_found`](crate::Error::not_found) means that there can never be one, and its
    /// message should say what to use instead.
    fn find_type(&mut self, name: &str) -> Result<Option<CatalogEntry<Self::Resource>>>;

    /// Takes the place of [`find_type`](Self::find_type) where the host has cached a
    /// [live](CatalogEntry::live) entry, which this code made under the same config. Answer with
    /// `earlier` if a cheap look, such as at an ETag, shows that it is still right.
    ///
    /// Keep such an ETag in a top-level field with `#[serde(rename = "x-revision")]`. A change in
    /// any other field makes saved plans stale.
    #[expect(
        unused_variables,
        reason = "the names in default methods are documentation"
    )]
    fn refresh_type(
        &mut self,
        name: &str,
        earlier: Self::Resource,
    ) -> Result<Option<CatalogEntry<Self::Resource>>> {
        self.find_type(name)
    }
}

/// A type as `caisson types` lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeSummary {
    pub name: String,
    pub summary: String,
}

/// A type that [`Catalog::find_type`] found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CatalogEntry<T> {
    pub(crate) resource: T,
    pub(crate) is_fixed: bool,
}

impl TypeSummary {
    pub fn new(name: impl Into<String>, summary: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            summary: summary.into(),
        }
    }
}

impl<T> CatalogEntry<T> {
    /// Gives a type that follows from the driver's code and config alone. The host caches it, and
    /// need not ask again. If the config has [`catalog_only`](crate::marks::catalog_only) fields,
    /// the type must follow from those, and from no other.
    pub fn fixed(resource: T) -> Self {
        Self {
            resource,
            is_fixed: true,
        }
    }

    /// Gives a type that was read from the system, and so may change. Each run asks for it afresh.
    pub fn live(resource: T) -> Self {
        Self {
            resource,
            is_fixed: false,
        }
    }
}
