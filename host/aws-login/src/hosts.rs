//! AWS's own host names, in each of its partitions.
//!
//! The `aws` driver works out the same names for itself. Both are tested against what botocore's
//! endpoint rules give, in `tests/fixtures/aws-hosts.txt`.

/// A group of regions with accounts and domains of its own.
#[derive(PartialEq)]
struct Partition {
    region_prefix: &'static str,
    domain: &'static str,
    dual_stack_domain: &'static str,
}

const GOV_CLOUD_PREFIX: &str = "us-gov-";
const COMMERCIAL: Partition = partition("", "amazonaws.com", "api.aws");
const OTHER_PARTITIONS: [Partition; 7] = [
    partition("cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    partition("eusc-", "amazonaws.eu", "api.amazonwebservices.eu"),
    partition("us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    partition("us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    partition("eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    partition("us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"),
    partition(GOV_CLOUD_PREFIX, "amazonaws.com", "api.aws"),
];

const fn partition(
    region_prefix: &'static str,
    domain: &'static str,
    dual_stack_domain: &'static str,
) -> Partition {
    Partition {
        region_prefix,
        domain,
        dual_stack_domain,
    }
}

fn partition_of(region: &str) -> &'static Partition {
    let mut others = OTHER_PARTITIONS.iter();
    let found = others.find(|partition| region.starts_with(partition.region_prefix));
    found.unwrap_or(&COMMERCIAL)
}

/// Which of a service's hosts is meant.
#[derive(Clone, Copy, Default)]
pub(crate) struct Variant {
    pub(crate) fips: bool,
    pub(crate) dual_stack: bool,
}

/// Returns the URL of a service, which is named by the start of its host name.
pub(crate) fn aws_url(service: &str, region: &str, variant: Variant) -> String {
    let partition = partition_of(region);
    if service == "route53" {
        return route53_url(partition, variant);
    }
    // In GovCloud, the ordinary hosts of most services are the FIPS ones.
    let is_always_fips = partition.region_prefix == GOV_CLOUD_PREFIX
        && !variant.dual_stack
        && !matches!(service, "s3" | "cloudcontrolapi");
    let fips = fips_suffix(variant.fips && !is_always_fips);
    let (domain, dual_stack_domain) = (partition.domain, partition.dual_stack_domain);
    match (variant.dual_stack, service) {
        (false, _) => format!("https://{service}{fips}.{region}.{domain}"),
        (true, "s3") => format!("https://s3{fips}.dualstack.{region}.{domain}"),
        (true, _) => format!("https://{service}{fips}.{region}.{dual_stack_domain}"),
    }
}

fn route53_url(partition: &Partition, variant: Variant) -> String {
    let domain = if variant.dual_stack {
        partition.dual_stack_domain
    } else {
        partition.domain
    };
    let fips = fips_suffix(variant.fips);
    match (partition.region_prefix, variant.dual_stack, variant.fips) {
        (GOV_CLOUD_PREFIX, _, _) => format!("https://route53.us-gov.{domain}"),
        ("", true, _) | ("cn-" | "eusc-", true, false) => {
            format!("https://route53{fips}.global.{domain}")
        }
        _ => format!("https://route53{fips}.{domain}"),
    }
}

fn fips_suffix(is_fips: bool) -> &'static str {
    if is_fips { "-fips" } else { "" }
}

/// Returns patterns for the hosts of a region and its partition's global ones. A `*` is one label.
pub(crate) fn patterns(region: &str) -> Vec<String> {
    let partition = partition_of(region);
    let mut hosts = vec![
        format!("*.{region}.{}", partition.domain),
        format!("*.s3.{region}.{}", partition.domain),
        format!("*.s3-fips.{region}.{}", partition.domain),
        format!("*.dualstack.{region}.{}", partition.domain),
        format!("*.s3.dualstack.{region}.{}", partition.domain),
        format!("*.s3-fips.dualstack.{region}.{}", partition.domain),
        format!("*.s3.{}", partition.domain),
        format!("*.{}", partition.domain),
        format!("*.{region}.{}", partition.dual_stack_domain),
        format!("*.global.{}", partition.dual_stack_domain),
        format!("*.{}", partition.dual_stack_domain),
    ];
    if partition.region_prefix == GOV_CLOUD_PREFIX {
        hosts.push(format!("*.us-gov.{}", partition.domain));
        hosts.push(format!("*.us-gov.{}", partition.dual_stack_domain));
    }
    hosts.iter().map(|host| format!("https://{host}")).collect()
}

/// Returns whether `label` is a region in which keys from `home_region` are valid.
pub(crate) fn is_sister_region(label: &str, home_region: &str) -> bool {
    // Other labels under AWS's domain, such as `compute-1`, lead to its customers' machines.
    let is_region =
        is_plain_name(label) && label.matches('-').count() >= 2 && !label.starts_with("s3-");
    is_region && partition_of(label) == partition_of(home_region)
}

/// Returns whether a host name is under one of the domains of the region's partition.
pub(crate) fn is_in_partition(host: &str, region: &str) -> bool {
    let partition = partition_of(region);
    let is_under = |domain| host.ends_with(&format!(".{domain}"));
    is_under(partition.domain) || is_under(partition.dual_stack_domain)
}

/// Returns whether the text can be a region or a service, each of which becomes a label of a host.
pub fn is_plain_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORDED: &str = include_str!("../../../tests/fixtures/aws-hosts.txt");

    fn fits(pattern: &str, host: &str) -> bool {
        let after_first_label = host.split_once('.').map(|(_, rest)| rest);
        pattern.strip_prefix("https://*.") == after_first_label
    }

    #[test]
    fn hosts_are_those_of_botocore_and_get_signatures() {
        let mut checked = 0;
        for line in RECORDED.lines().filter(|line| !line.starts_with('#')) {
            let words: Vec<_> = line.split(' ').collect();
            let [service, region, _signing_region, hosts @ ..] = &words[..] else {
                panic!("{line}");
            };
            for (index, host) in hosts.iter().enumerate().filter(|(_, host)| **host != "-") {
                let variant = Variant {
                    fips: index % 2 == 1,
                    dual_stack: index >= 2,
                };
                assert_eq!(aws_url(service, region, variant), format!("https://{host}"));
                // Only the host itself calls the portal, and it signs nothing there.
                let is_covered = patterns(region).iter().any(|pattern| fits(pattern, host));
                assert!(is_covered || *service == "portal.sso", "{host}");
                assert!(is_in_partition(host, region), "{host}");
                checked += 1;
            }
        }
        assert!(checked > 300, "{checked}");
    }
}
