//! Reads a driver's `allow` key and judges attempts against it.

mod aws_operations;
mod denial;
mod destinations;
mod folders;
mod http;
mod json_body;
mod request;
mod tcp;
mod url_prefix;

pub(crate) use aws_operations::{SERVICE_HEADER, check_gives_no_keys};
pub(crate) use denial::Denial;
pub(crate) use destinations::Destinations;
pub(crate) use folders::{Folders, Protected};
pub(crate) use http::{HttpGrants, rule_includes};
pub(crate) use request::Request;
pub(crate) use tcp::TcpGrants;
pub(crate) use url_prefix::UrlPrefix;
