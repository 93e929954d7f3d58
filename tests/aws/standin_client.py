"""An account of a test's own on the stand-in that `servers.py` started."""

import json
import os
import secrets
import urllib.error
import urllib.request
from typing import Any

from standin.signatures import SECRET

REGION = "eu-west-1"


def required_variable(name: str) -> str:
    if name not in os.environ:
        raise SystemExit(f"{name} is not set: run this under `tests/services/servers.py --only cloudcontrol --`")
    return os.environ[name]


class StandinAccount:
    def __init__(self, name: str) -> None:
        self.url = required_variable("TEST_CLOUD_CONTROL_URL")
        self.key = f"{name}-{secrets.token_hex(4)}"
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.id: str = self.post("settings", region=REGION)["account"]

    def variables(self) -> dict[str, str]:
        """Returns a whole environment, in which a client can find no login and no endpoint but this account's."""
        variables = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        return variables | {
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def get(self, route: str) -> Any:
        return self._send("GET", route, None)

    def post(self, route: str, /, **fields: Any) -> Any:
        return self._send("POST", route, json.dumps(fields).encode())

    def clear_faults(self) -> None:
        self._send("DELETE", "faults", None)

    def _send(self, method: str, route: str, body: bytes | None) -> Any:
        request = urllib.request.Request(f"{self.url}/_control/{self.key}/{route}", body, method=method)
        try:
            with self.opener.open(request) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise ValueError(f"the stand-in refused {method} {route}: {error.read().decode()}") from error
