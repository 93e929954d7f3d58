//! The record sets of Route 53's hosted zones.

mod check;
mod escapes;
mod key;
mod live;
mod name;
mod propagation;
mod record;
mod record_resource;
mod requests;
#[cfg(test)]
mod tests;
mod text;
mod values;
mod wire;

pub(crate) use record::Record;
