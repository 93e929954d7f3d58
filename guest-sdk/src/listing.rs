//! Pages of objects or types.

use serde_json::Value;

use crate::object::{Object, ObjectConfig};

/// One page of a list.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing<T> {
    pub items: Vec<T>,
    /// The host passes this as `page` to get the next page. The last page has none.
    pub next: Option<String>,
}

/// An object that [`Resource::list`](crate::Resource::list) found. Make it with `object.into()`.
#[non_exhaustive]
pub struct Listed<R: ObjectConfig> {
    pub object: Object<R>,
    /// A stack file would give the object this config. If it is not set, the SDK takes the live
    /// config without its defaults and its [`server_default`](crate::marks::server_default) fields.
    pub config: Option<Value>,
}

impl<T> Listing<T> {
    pub fn new(items: Vec<T>, next: Option<String>) -> Self {
        Self { items, next }
    }
}

impl<R: ObjectConfig> From<Object<R>> for Listed<R> {
    fn from(object: Object<R>) -> Self {
        Self {
            object,
            config: None,
        }
    }
}
