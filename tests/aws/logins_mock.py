"""A loopback stand-in for all that hands out AWS keys, and for enough of S3 to see who signs.

It is STS, the single sign-on portal and its OIDC service, the container agent and the instance
metadata service. It verifies each signature, and describes each identity by how it was reached.
A URL may begin with /at/NAME, which shows what setting led a request here.
"""

import hashlib
import hmac
import json
import re
import ssl
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote
from xml.sax.saxutils import escape

STS_NAMESPACE = "https://sts.amazonaws.com/doc/2011-06-15/"
AUTHORIZATION = re.compile(r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)")
MADE_UP_SESSION_NAME = re.compile(r"(botocore-session|caisson)-\d+")


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: Message
    body: bytes

    @property
    def place(self) -> str:
        """Returns " at NAME" for a URL under /at/NAME."""
        found = re.match(r"/at/([^/]+)", self.path)
        return f" at {found[1]}" if found else ""

    @property
    def route(self) -> str:
        return re.sub(r"^/at/[^/]+", "", self.path) or "/"


@dataclass
class Reply:
    status: int
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Keys:
    id: str
    identity: str
    expires: float
    is_revoked: bool = False

    @property
    def token(self) -> str:
        return f"session-token-of-{self.id}"

    def fields(self, token_name: str) -> dict[str, str]:
        return {
            "AccessKeyId": self.id,
            "SecretAccessKey": secret_of(self.id),
            token_name: self.token,
            "Expiration": timestamp(self.expires),
        }


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
        self.for_s3 = Reply(status, error)
        self.for_sts = Reply(status, f'<ErrorResponse xmlns="{STS_NAMESPACE}">{error}</ErrorResponse>')


def secret_of(key_id: str) -> str:
    return f"secret/of+{key_id}"


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def json_reply(status: int, value: object, error_type: str = "") -> Reply:
    headers = {"Content-Type": "application/json"}
    if error_type:
        headers["x-amzn-ErrorType"] = error_type
    return Reply(status, json.dumps(value), headers)


def signature_of(request: Request, key_id: str, scope: str, signed_headers: str) -> str:
    pairs = sorted(parse_qsl(request.query, keep_blank_values=True))
    lines = [request.method, request.path, "&".join(f"{quote(k, safe='')}={quote(v, safe='')}" for k, v in pairs)]
    lines += [f"{name}:{' '.join(request.headers[name].split())}" for name in signed_headers.split(";")]
    lines += ["", signed_headers, hashlib.sha256(request.body).hexdigest()]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = f"AWS4{secret_of(key_id)}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    text = "\n".join(["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope, digest])
    return hmac.digest(key, text.encode(), "sha256").hex()


class Aws:
    """Any key id is a user of that name, whose secret is `secret_of` it."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.issued: list[Keys] = []
        self.lifetime = 3600.0
        # Each signed request to S3, as "IDENTITY in REGION".
        self.signers: list[str] = []
        self.requests: list[Request] = []
        self.objects: dict[str, Reply] = {}
        # A test may wait in this, or return a reply in place of the usual one.
        self.intercept: Callable[[Request], Reply | None] = lambda _: None
        self._lock = threading.Lock()
        self._server = _Server(self, tls)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request: Request) -> Reply:
        self.requests.append(request)
        if reply := self.intercept(request):
            return reply
        is_for_sts = request.method == "POST" and request.route == "/"
        try:
            with self._lock:
                return self._sts(request) if is_for_sts else self._other(request)
        except Refusal as refusal:
            return refusal.for_sts if is_for_sts else refusal.for_s3

    def _other(self, request: Request) -> Reply:
        if request.route == "/federation/credentials":
            return self._portal(request)
        if request.route == "/token":
            return self._oidc(request)
        if request.route == "/container":
            keys = self._issue(f"container({request.headers.get('authorization', '')})")
            return json_reply(200, keys.fields("Token"))
        if request.route.startswith("/latest/"):
            return self._instance(request)
        return self._s3(request)

    def _issue(self, identity: str) -> Keys:
        self.issued.append(Keys(f"ASIA{len(self.issued)}", identity, time.time() + self.lifetime))
        return self.issued[-1]

    def _caller(self, request: Request, service: str) -> tuple[str, str]:
        """Returns who signed, and for which region."""
        found = AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
        if not found:
            raise Refusal(403, "MissingAuthenticationToken", "The request is not signed.")
        key_id, scope, signed_headers, signature = found.groups()
        _, region, signed_service, _ = scope.split("/")
        if signed_service != service or signature != signature_of(request, key_id, scope, signed_headers):
            raise Refusal(403, "SignatureDoesNotMatch", "The signature is wrong.")
        token = request.headers.get("x-amz-security-token")
        for keys in self.issued:
            if keys.id == key_id:
                if token != keys.token:
                    raise Refusal(403, "InvalidClientTokenId", "The token is wrong.")
                if keys.is_revoked:
                    raise Refusal(400, "ExpiredToken", "The provided token has expired.")
                return keys.identity, region
        return key_id + (f"({token})" if token else ""), region

    def _sts(self, request: Request) -> Reply:
        form = dict(parse_qsl(request.body.decode()))
        action = form["Action"]
        if action == "AssumeRoleWithWebIdentity":
            caller = f"web({form['WebIdentityToken'].strip()})"
        else:
            caller, _ = self._caller(request, "sts")
        if action == "GetCallerIdentity":
            result = "<Account>123456789012</Account>"
        else:
            role = form["RoleArn"].rpartition("/")[2]
            if role == "forbidden":
                # AWS repeats the whole request when it refuses a signature.
                raise Refusal(403, "AccessDenied", f"Not for you. {form} {request.headers.items()}")
            details = [form.get(name, "") for name in ("RoleSessionName", "ExternalId", "DurationSeconds")]
            shown = ", ".join(text for text in details if text and not MADE_UP_SESSION_NAME.fullmatch(text))
            keys = self._issue(f"{caller} > {role}{f'({shown})' if shown else ''}{request.place}")
            fields = "".join(f"<{name}>{value}</{name}>" for name, value in keys.fields("SessionToken").items())
            user = f"<Arn>arn:aws:sts::123456789012:assumed-role/{role}/x</Arn><AssumedRoleId>A:x</AssumedRoleId>"
            result = f"<Credentials>{fields}</Credentials><AssumedRoleUser>{user}</AssumedRoleUser>"
        inner = f"<{action}Result>{result}</{action}Result>"
        return Reply(200, f'<{action}Response xmlns="{STS_NAMESPACE}">{inner}</{action}Response>')

    def _portal(self, request: Request) -> Reply:
        query, token = dict(parse_qsl(request.query)), request.headers["x-amz-sso_bearer_token"]
        if token == "revoked-token":
            return json_reply(401, {"message": f"Session {token} not found"}, "UnauthorizedException")
        keys = self._issue(f"sso({token}) > {query['account_id']}/{query['role_name']}{request.place}")
        fields = {
            "accessKeyId": keys.id,
            "secretAccessKey": secret_of(keys.id),
            "sessionToken": keys.token,
            "expiration": int(keys.expires * 1000),
        }
        return json_reply(200, {"roleCredentials": fields})

    def _oidc(self, request: Request) -> Reply:
        asked = json.loads(request.body)
        if (asked["grantType"], asked["refreshToken"]) != ("refresh_token", "good-refresh-token"):
            return json_reply(400, {"error": "invalid_grant"}, "InvalidGrantException")
        token = f"refreshed-token{request.place}"
        return json_reply(200, {"accessToken": token, "expiresIn": 3600, "refreshToken": "next-refresh-token"})

    def _instance(self, request: Request) -> Reply:
        ttl_header = "x-aws-ec2-metadata-token-ttl-seconds"
        if request.method == "PUT":
            return Reply(200, "metadata-token", {ttl_header: request.headers[ttl_header]})
        if request.headers.get("x-aws-ec2-metadata-token") != "metadata-token":
            return Reply(401)
        if request.route.endswith("/security-credentials/"):
            return Reply(200, "machine")
        if request.route.endswith("/security-credentials/machine"):
            return json_reply(200, {"Code": "Success", **self._issue("instance").fields("Token")})
        return Reply(404)

    def _s3(self, request: Request) -> Reply:
        identity, region = self._caller(request, "s3")
        self.signers.append(f"{identity} in {region}{request.place}")
        if request.method == "PUT":
            if request.route in self.objects:
                raise Refusal(412, "PreconditionFailed", "The object exists.")
            kept = {name: value for name, value in request.headers.items() if "meta" in name or "type" in name}
            self.objects[request.route] = Reply(200, request.body.decode(), {"ETag": '"1"', **kept})
            return Reply(200, "", {"ETag": '"1"'})
        if request.route not in self.objects:
            raise Refusal(404, "NoSuchKey", "There is no such object.")
        return self.objects[request.route]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, aws: Aws, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.aws = aws
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def handle_error(self, request: object, client_address: object) -> None:
        # A client that has given up is no fault of the mock's.
        if not isinstance(sys.exc_info()[1], ConnectionError):
            traceback.print_exc()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def respond(self) -> None:
        assert isinstance(self.server, _Server)
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        reply = self.server.aws.answer(Request(self.command, path, query, self.headers, body))
        content = reply.body.encode()
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = respond

    def log_message(self, format: str, *args: object) -> None:
        pass
