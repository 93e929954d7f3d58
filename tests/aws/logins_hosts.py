"""Records the host names that botocore's endpoint rules give, with no network.

Run it with the Python that TEST_AWS_PYTHON names, and save its output as
tests/fixtures/aws-hosts.txt. The host and the aws driver are both tested against that file.
"""

from typing import Any

from botocore.endpoint_provider import EndpointProvider
from botocore.exceptions import EndpointResolutionError
from botocore.loaders import Loader

# Each key is botocore's name for a service, and each value the start of its host name.
SERVICES = {
    "acm": "acm",
    "cloudcontrol": "cloudcontrolapi",
    "cloudformation": "cloudformation",
    "route53": "route53",
    "s3": "s3",
    "sso": "portal.sso",
    "sso-oidc": "oidc",
    "sts": "sts",
}
VARIANTS = [(False, False), (True, False), (False, True), (True, True)]


def sample_regions(partitions: Any) -> list[str]:
    """Returns the first and the last region of each partition, and AWS's oldest."""
    regions = {"us-east-1"}
    for partition in partitions["partitions"]:
        names = sorted(name for name in partition["regions"] if not name.endswith("-global"))
        regions.update([names[0], names[-1]])
    return sorted(regions)


def describe(rules: Any, region: str) -> list[str]:
    """Returns the signing region, and then the host of each variant."""
    signing_region = region
    hosts = []
    for fips, dual_stack in VARIANTS:
        try:
            endpoint = rules.resolve_endpoint(Region=region, UseFIPS=fips, UseDualStack=dual_stack, ServiceType="ACM")
        except EndpointResolutionError:
            hosts.append("-")
            continue
        hosts.append(endpoint.url.removeprefix("https://"))
        for scheme in endpoint.properties.get("authSchemes", []):
            signing_region = scheme.get("signingRegion", signing_region)
    return [signing_region, *hosts]


def main() -> None:
    loader = Loader()
    partitions = loader.load_data("partitions")
    print("# Written by tests/aws/logins_hosts.py from botocore's endpoint rules. The columns are the")
    print("# service, the region, the signing region, and the plain, FIPS, dual-stack and FIPS")
    print("# dual-stack hosts. A dash means that the rules give none.")
    for name, prefix in SERVICES.items():
        rules = EndpointProvider(loader.load_service_model(name, "endpoint-rule-set-1"), partitions)
        for region in sample_regions(partitions):
            print(prefix, region, *describe(rules, region))


if __name__ == "__main__":
    main()
