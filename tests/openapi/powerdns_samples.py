"""Samples of the types in PowerDNS's document."""

import os

from sample import Change, Sample, Samples, Server


def prepare() -> tuple[Server, Samples]:
    url = os.environ["TEST_POWERDNS_URL"]
    server = Server(f"{url}/api/v1", f"{url}/api/docs", {"X-API-Key": os.environ["TEST_POWERDNS_KEY"]})
    root = "/servers/localhost"
    server.call("POST", f"{root}/zones", {"name": "parent.test.", "kind": "Native"})
    in_server = {"server_id": "localhost"}
    in_zone = in_server | {"zone_id": "parent.test."}
    return server, {
        "server_autoprimary": Sample(
            in_server | {"ip": "192.0.2.1", "nameserver": "ns.test."},
            f"{root}/autoprimaries",
            by_hand=f"DELETE {root}/autoprimaries/192.0.2.1/ns.test.",
            among={"ip": "192.0.2.1"},
        ),
        "server_tsigkey": Sample(
            in_server | {"name": "survey", "algorithm": "hmac-sha256"},
            f"{root}/tsigkeys/survey.",
            Change("key", "b25lIG9uZSAg", "dHdvIHR3byAg"),
            "PUT",
        ),
        "server_zone": Sample(
            in_server | {"name": "survey.test.", "kind": "Native"},
            f"{root}/zones/survey.test.",
            Change("account", "one", "two"),
            "PUT",
        ),
        "server_zone_cryptokey": Sample(
            in_zone | {"keytype": "csk"},
            f"{root}/zones/parent.test./cryptokeys/{{id}}",
            Change("active", True, False),
            "PUT",
        ),
        "server_zone_metadata": Sample(
            in_zone | {"kind": "X-SURVEY"},
            f"{root}/zones/parent.test./metadata/X-SURVEY",
            Change("metadata", ["one"], ["two"]),
            "PUT",
            when_gone={"metadata": []},
        ),
    }
