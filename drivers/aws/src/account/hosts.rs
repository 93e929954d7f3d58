//! AWS's own host names, in each of its partitions.
//!
//! The host works out the same names, to know what it may sign. Both are tested against what
//! botocore's endpoint rules give, in `tests/fixtures/aws-hosts.txt`.

/// A group of regions with accounts and domains of its own.
pub(super) struct Partition {
    pub(super) name: &'static str,
    region_prefix: &'static str,
    domain: &'static str,
    dual_stack_domain: &'static str,
    /// Requests to a global service are signed for this region.
    global_region: &'static str,
}

const GOV_CLOUD: &str = "aws-us-gov";
const COMMERCIAL: Partition = Partition {
    name: "aws",
    region_prefix: "",
    domain: "amazonaws.com",
    dual_stack_domain: "api.aws",
    global_region: "us-east-1",
};
const OTHER_PARTITIONS: [Partition; 7] = [
    Partition {
        name: "aws-cn",
        region_prefix: "cn-",
        domain: "amazonaws.com.cn",
        dual_stack_domain: "api.amazonwebservices.com.cn",
        global_region: "cn-northwest-1",
    },
    Partition {
        name: "aws-eusc",
        region_prefix: "eusc-",
        domain: "amazonaws.eu",
        dual_stack_domain: "api.amazonwebservices.eu",
        global_region: "eusc-de-east-1",
    },
    Partition {
        name: "aws-iso",
        region_prefix: "us-iso-",
        domain: "c2s.ic.gov",
        dual_stack_domain: "api.aws.ic.gov",
        global_region: "us-iso-east-1",
    },
    Partition {
        name: "aws-iso-b",
        region_prefix: "us-isob-",
        domain: "sc2s.sgov.gov",
        dual_stack_domain: "api.aws.scloud",
        global_region: "us-isob-east-1",
    },
    Partition {
        name: "aws-iso-e",
        region_prefix: "eu-isoe-",
        domain: "cloud.adc-e.uk",
        dual_stack_domain: "api.cloud-aws.adc-e.uk",
        global_region: "eu-isoe-west-1",
    },
    Partition {
        name: "aws-iso-f",
        region_prefix: "us-isof-",
        domain: "csp.hci.ic.gov",
        dual_stack_domain: "api.aws.hci.ic.gov",
        global_region: "us-isof-south-1",
    },
    Partition {
        name: GOV_CLOUD,
        region_prefix: "us-gov-",
        domain: "amazonaws.com",
        dual_stack_domain: "api.aws",
        global_region: "us-gov-west-1",
    },
];

/// Which of a service's hosts is meant.
#[derive(Clone, Copy, Default)]
pub(crate) struct Variant {
    pub(crate) fips: bool,
    pub(crate) dual_stack: bool,
}

const VARIANTS: [Variant; 4] = [
    variant(false, false),
    variant(true, false),
    variant(false, true),
    variant(true, true),
];

const fn variant(fips: bool, dual_stack: bool) -> Variant {
    Variant { fips, dual_stack }
}

pub(super) fn partition_of(region: &str) -> &'static Partition {
    let mut others = OTHER_PARTITIONS.iter();
    let found = others.find(|partition| region.starts_with(partition.region_prefix));
    found.unwrap_or(&COMMERCIAL)
}

pub(super) fn signing_region<'a>(service: &str, region: &'a str) -> &'a str {
    match service {
        "route53" => partition_of(region).global_region,
        _ => region,
    }
}

/// Returns the URL at which AWS itself has the service with this signing name.
pub(crate) fn aws_url(service: &str, region: &str, variant: Variant) -> String {
    let partition = partition_of(region);
    if service == "route53" {
        return route53_url(partition, variant);
    }
    // In GovCloud, the ordinary hosts of most services are the FIPS ones.
    let is_always_fips = partition.name == GOV_CLOUD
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
    match (partition.name, variant.dual_stack, variant.fips) {
        (GOV_CLOUD, _, _) => format!("https://route53.us-gov.{domain}"),
        ("aws", true, _) | ("aws-cn" | "aws-eusc", true, false) => {
            format!("https://route53{fips}.global.{domain}")
        }
        _ => format!("https://route53{fips}.{domain}"),
    }
}

fn fips_suffix(is_fips: bool) -> &'static str {
    if is_fips { "-fips" } else { "" }
}

/// Returns whether an endpoint is only another way to AWS's own service: one of its public hosts,
/// or a VPC endpoint. Other names under AWS's domain may be its customers' machines.
pub(super) fn leads_to_aws(endpoint: &str, service: &str, region: &str) -> bool {
    let is_public = |variant: &Variant| endpoint == aws_url(service, region, *variant);
    let Some(host) = endpoint.strip_prefix("https://") else {
        return false;
    };
    let domain = partition_of(region).domain;
    let is_private = |name: &str| host.ends_with(&format!(".{name}.{region}.vpce.{domain}"));
    VARIANTS.iter().any(is_public)
        || (!host.contains('/') && (is_private(service) || is_private(&format!("{service}-fips"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORDED: &str = include_str!("../../../../tests/fixtures/aws-hosts.txt");

    #[test]
    fn hosts_and_signing_regions_are_those_of_botocore() {
        let mut checked = 0;
        for line in RECORDED.lines().filter(|line| !line.starts_with('#')) {
            let words: Vec<_> = line.split(' ').collect();
            let [service, region, signed_for, hosts @ ..] = &words[..] else {
                panic!("{line}");
            };
            assert_eq!(signing_region(service, region), *signed_for, "{line}");
            for (variant, host) in VARIANTS.into_iter().zip(hosts) {
                if *host != "-" {
                    assert_eq!(aws_url(service, region, variant), format!("https://{host}"));
                    checked += 1;
                }
            }
        }
        assert!(checked > 300, "{checked}");
    }
}
