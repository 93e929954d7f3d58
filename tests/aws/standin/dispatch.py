"""Takes a request to the service that it is for, and lets the account's faults strike it on the way."""

import json
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from standin import query
from standin.account import Account
from standin.cloud_control import Call
from standin.control import Control
from standin.errors import ApiError
from standin.faults import Fault
from standin.signatures import Signer, verify
from standin.ssm import describe_parameters

AWS_JSON = "application/x-amz-json-1.0"


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Message
    body: bytes


@dataclass(frozen=True)
class Reply:
    status: int
    content_type: str
    body: str


class NoReply(Exception):
    """The connection is to be closed without a reply."""


class Cloud:
    def __init__(self) -> None:
        self.accounts: dict[str, Account] = {}
        self.lock = threading.Lock()

    def answer(self, request: Request) -> Reply:
        if request.target.startswith("/_control/"):
            return self._answer_control(request)
        if "X-Amz-Target" in request.headers:
            try:
                return Reply(200, AWS_JSON, self._answer_json(request))
            except ApiError as error:
                fields = {"__type": f"com.amazonaws.cloudapiservice#{error.code}", "Message": error.message}
                return Reply(error.status, AWS_JSON, json.dumps(fields))
        try:
            return Reply(200, "text/xml", self._answer_query(request))
        except ApiError as error:
            status, body = query.format_error(error)
            return Reply(status, "text/xml", body)

    def _account(self, key: str) -> Account:
        with self.lock:
            if key not in self.accounts:
                self.accounts[key] = Account(key)
            return self.accounts[key]

    def _answer_control(self, request: Request) -> Reply:
        if request.target == "/_control/health":
            return Reply(200, "application/json", "{}")
        try:
            key, route = request.target.removeprefix("/_control/").split("/")
            account = self._account(key)
            with account.lock:
                result = Control(account).answer(request.method, route, json.loads(request.body or b"{}"))
                return Reply(200, "application/json", json.dumps(result))
        except Exception as error:  # noqa: BLE001 - Whatever went wrong, the test that asked should show it.
            return Reply(400, "application/json", json.dumps({"error": repr(error)}))

    def _answer_json(self, request: Request) -> str:
        prefix, _, operation = request.headers["X-Amz-Target"].partition(".")
        service, expected = "cloudcontrolapi", ("POST", "/", AWS_JSON, "CloudApiService")
        if operation == "DescribeParameters":
            service, expected = "ssm", ("POST", "/", "application/x-amz-json-1.1", "AmazonSSM")
        signer = verify(request.method, request.target, request.headers, request.body, service)
        if (request.method, request.target, request.headers.get_content_type(), prefix) != expected:
            raise ApiError("UnknownOperationException", "The method, path, content type or target is wrong.", 404)
        try:
            parameters = json.loads(request.body)
        except ValueError:
            parameters = None
        if not isinstance(parameters, dict):
            raise ApiError("SerializationException", "The body is not a JSON object.")

        def act(account: Account, fault: Fault | None) -> str:
            region = account.region(signer.region)
            if service == "ssm":
                return json.dumps(describe_parameters(region.objects, parameters))
            return json.dumps(Call(account, region, parameters, fault).answer(operation))

        return self._call(signer, operation, parameters, act)

    def _answer_query(self, request: Request) -> str:
        form = dict(parse_qsl(urlsplit(request.target).query))
        if request.headers.get_content_type() == "application/x-www-form-urlencoded":
            form |= parse_qsl(request.body.decode(errors="replace"))
        action = form.get("Action", "")
        if action not in query.ACTIONS:
            raise ApiError("InvalidAction", f"Could not find operation {action}")
        signer = verify(request.method, request.target, request.headers, request.body, query.ACTIONS[action][0])
        return self._call(signer, action, form, lambda account, _: query.answer(account, signer.region, form))

    def _call(
        self, signer: Signer, operation: str, parameters: dict[str, Any], act: Callable[[Account, Fault | None], str]
    ) -> str:
        account = self._account(signer.key)
        with account.lock:
            if account.settings.region not in (None, signer.region):
                raise ApiError("InvalidSignatureException", "Credential should be scoped to a valid region.")
            if operation != "GetCallerIdentity":
                account.last_region = signer.region
            account.catch_up(account.now())
            type_name = parameters.get("TypeName")
            if polled := account.region(signer.region).by_request_token.get(str(parameters.get("RequestToken"))):
                type_name = polled.type_name
            record = {"operation": operation, "type": type_name, "input": parameters, "error": None}
            account.calls.append(record)
            fault = account.take_fault(operation, type_name)
            try:
                return act(account, None) if fault is None else _suffer(account, fault, lambda: act(account, fault))
            except ApiError as error:
                record["error"] = error.code
                raise


def _suffer(account: Account, fault: Fault, act: Callable[[], str]) -> str:
    if fault.effect in ("fail", "slow"):
        return act()
    if fault.effect == "throttle":
        raise ApiError("ThrottlingException", "Rate exceeded")
    if fault.effect.endswith("_after"):
        try:
            act()
        except ApiError:
            # The fault takes the place of the reply, whatever that was.
            pass
    if fault.effect.startswith("error"):
        raise ApiError(fault.code or "ServiceInternalErrorException", fault.message, fault.status)
    if fault.effect == "late":
        account.late_calls.append((math.inf if fault.seconds is None else account.now() + fault.seconds, act))
    if fault.effect.startswith("hang"):
        account.hang()
    raise NoReply
