//! The public certificates of AWS Certificate Manager.

mod certificate;
mod certificate_resource;
mod diff;
mod domain;
mod live;
mod requests;
mod search;
mod setup;
#[cfg(test)]
mod tests;
mod validation;

pub(crate) use certificate::Certificate;
pub(crate) use validation::Validation;
