//! What a request says of its AWS service and region, and which hosts belong to a region.

use reqwest::Method;

use crate::grants::{Request, UrlPrefix};

/// A driver asks for a signature with these two headers, which the host then removes.
pub(super) const SERVICE_HEADER: &str = "x-caisson-aws-service";
pub(super) const REGION_HEADER: &str = "x-caisson-aws-region";

pub(crate) fn asks_for_signature(request: &Request) -> bool {
    request.headers.contains_key(SERVICE_HEADER)
}

/// Returns whether the request names a region in which keys from `home_region` are valid, and goes
/// to that region's hosts.
pub(crate) fn goes_to_sister_region(request: &Request, home_region: &str) -> bool {
    let header = request.headers.get(REGION_HEADER);
    let Some(Ok(region)) = header.map(|region| region.to_str()) else {
        return false;
    };
    // Other labels under AWS's domain, such as `compute-1`, lead to its customers' machines.
    let is_region =
        is_plain_name(region) && region.matches('-').count() >= 2 && !region.starts_with("s3-");
    let covers =
        |prefix: &String| UrlPrefix::parse(prefix).is_ok_and(|prefix| prefix.covers(&request.url));
    is_region
        && partition(region) == partition(home_region)
        && usual_hosts(region).iter().any(covers)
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

fn partition(region: &str) -> &'static str {
    if region.starts_with("cn-") {
        "aws-cn"
    } else if region.starts_with("us-gov-") {
        "aws-us-gov"
    } else {
        "aws"
    }
}

pub(super) fn usual_hosts(region: &str) -> Vec<String> {
    let domain = if partition(region) == "aws-cn" {
        "amazonaws.com.cn"
    } else {
        "amazonaws.com"
    };
    [
        format!("*.{region}"),
        format!("*.s3.{region}"),
        "*.s3".into(),
        "*".into(),
    ]
    .map(|host| format!("https://{host}.{domain}"))
    .into()
}

pub(super) fn is_plain_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
