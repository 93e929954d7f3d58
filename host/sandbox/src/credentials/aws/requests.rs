//! What a request says of its AWS service and region.

use caisson_aws_login::Login;
use reqwest::Method;

use crate::grants::{Request, SERVICE_HEADER, UrlPrefix};

/// A driver may name a region in this header, which the host removes along with the service's.
pub(super) const REGION_HEADER: &str = "x-caisson-aws-region";

pub(crate) fn asks_for_signature(request: &Request) -> bool {
    request.headers.contains_key(SERVICE_HEADER)
}

/// Returns whether the request names a region in which the login's keys are valid, and goes to that
/// region's hosts.
pub(crate) fn goes_to_sister_region(request: &Request, login: &Login) -> bool {
    let header = request.headers.get(REGION_HEADER);
    let Some(Ok(region)) = header.map(|region| region.to_str()) else {
        return false;
    };
    let covers =
        |prefix: &String| UrlPrefix::parse(prefix).is_ok_and(|prefix| prefix.covers(&request.url));
    login.aws_hosts(region).iter().any(covers)
}

/// Returns whether the request reads the content of an S3 object. Any other GET in S3 has a query,
/// or is a listing, which has no `Content-Encoding` of its own.
pub(crate) fn is_object_read(request: &Request) -> bool {
    let service = request.headers.get(SERVICE_HEADER);
    let mut query = request.url.query_pairs();
    service.is_some_and(|service| service == "s3")
        && request.method == Method::GET
        && query.all(|(name, _)| name == "versionId")
}
