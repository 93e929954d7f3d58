//! The structures of RFC 5280 and RFC 2986, and how the config's words map to them.

pub(crate) mod alt_names;
pub(crate) mod certificate;
pub(crate) mod request;
mod signed;
pub(crate) mod subject;
pub(crate) mod usages;
