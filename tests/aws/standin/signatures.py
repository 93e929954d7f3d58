"""Verifies a request's Signature Version 4, by signing it again with botocore."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.message import Message

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from standin.errors import ApiError

# Every access key has this secret.
SECRET = "standin-secret"
AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>[\w-]+)/(?P<day>\d{8})/(?P<region>[a-z0-9-]+)/(?P<service>[\w-]+)"
    r"/aws4_request, ?SignedHeaders=(?P<headers>[^,]+), ?Signature=(?P<signature>[0-9a-f]{64})"
)


@dataclass(frozen=True)
class Signer:
    key: str
    region: str


def verify(method: str, target: str, headers: Message, body: bytes, service: str) -> Signer:
    if "Authorization" not in headers:
        raise ApiError("MissingAuthenticationTokenException", "Missing Authentication Token", 403)
    claim = AUTHORIZATION.fullmatch(headers["Authorization"])
    if claim is None:
        raise ApiError("IncompleteSignatureException", "The Authorization header is not Signature Version 4.")
    if claim["service"] != service:
        raise ApiError("InvalidSignatureException", f"Credential should be scoped to correct service: '{service}'.")
    signed = claim["headers"].split(";")
    for name in ("host", "x-amz-date", "x-amz-target"):
        if name in headers and name not in signed:
            raise ApiError("IncompleteSignatureException", f"'{name}' must be a 'SignedHeader'.")
    timestamp = headers.get("X-Amz-Date", "")
    _check_time(timestamp, claim["day"])

    signed_headers = {name: headers.get(name, "") for name in signed}
    request = AWSRequest(method, f"http://{headers['Host']}{target}", signed_headers, body)
    request.context["timestamp"] = timestamp
    signer = SigV4Auth(Credentials(claim["key"], SECRET), service, claim["region"])
    # botocore would leave out some headers that other clients sign.
    signer.headers_to_sign = lambda request: request.headers
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    if expected != claim["signature"]:
        message = "The request signature we calculated does not match the signature you provided."
        raise ApiError("InvalidSignatureException", message)
    return Signer(claim["key"], claim["region"])


def _check_time(timestamp: str, day: str) -> None:
    try:
        signed_at = datetime.strptime(timestamp, "%Y%m%dT%H%M%S%z")
    except ValueError as error:
        raise ApiError("IncompleteSignatureException", "X-Amz-Date is missing or malformed.") from error
    if not timestamp.startswith(day) or abs(datetime.now(UTC) - signed_at) > timedelta(minutes=15):
        raise ApiError("InvalidSignatureException", f"Signature expired: {timestamp}")
