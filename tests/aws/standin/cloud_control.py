"""Cloud Control's eight calls."""

import base64
import json
import math
from collections.abc import Callable
from typing import Any

from standin import paths
from standin.account import Account, Region
from standin.errors import ApiError, HandlerError
from standin.faults import Fault
from standin.models import identifier_of, read_model, with_defaults
from standin.objects import not_found
from standin.operations import CLIENT_TOKEN_SECONDS, STATUS_SECONDS, Operation
from standin.patching import patch_model
from standin.paths import Properties
from standin.registry import ResourceType, find_type
from standin.shapes import check_input
from standin.validation import find_problems

Message = dict[str, Any]


class Call:
    """One call, with the fault that it has met."""

    def __init__(self, account: Account, region: Region, parameters: Message, fault: Fault | None) -> None:
        self.account = account
        self.region = region
        self.parameters = parameters
        self.fault = fault

    def answer(self, operation: str) -> Message:
        methods = {
            "CancelResourceRequest": self._cancel,
            "CreateResource": self._create,
            "DeleteResource": self._delete,
            "GetResource": self._get,
            "GetResourceRequestStatus": self._get_status,
            "ListResourceRequests": self._list_requests,
            "ListResources": self._list,
            "UpdateResource": self._update,
        }
        if operation not in methods:
            raise ApiError("UnknownOperationException", f"Cloud Control has no operation called {operation}")
        check_input(operation, self.parameters)
        self._require([f"cloudformation:{operation}"])
        if earlier := self._find_replayed():
            return self._progress(earlier)
        return methods[operation]()

    def _create(self) -> Message:
        resource_type = self._type_with_handler("create")
        desired = _parse_model(self.parameters["DesiredState"])
        check_desired_state(resource_type, desired)
        # A name of the client's choice is reported from the start, even if the create then fails.
        identifier = identifier_of(resource_type, with_defaults(resource_type, desired))
        objects, lag = self.region.objects, self.account.settings.lag
        return self._start("CREATE", resource_type, identifier, lambda: objects.create(resource_type, desired, lag))

    def _update(self) -> Message:
        resource_type = self._type_with_handler("update")
        identifier = self._identifier(resource_type)
        self._refuse_concurrent(resource_type, identifier)
        model = self._read(resource_type, identifier)
        desired = patch_model(resource_type, model, self.parameters["PatchDocument"])
        objects, lag = self.region.objects, self.account.settings.lag
        reply = self._start(
            "UPDATE", resource_type, identifier, lambda: objects.update(resource_type, identifier, desired, lag)
        )
        reply["ProgressEvent"]["ResourceModel"] = json.dumps(paths.without(desired, resource_type.write_only))
        return reply

    def _delete(self) -> Message:
        resource_type = self._type_with_handler("delete")
        identifier = self._identifier(resource_type)
        objects, lag = self.region.objects, self.account.settings.lag
        return self._start("DELETE", resource_type, identifier, lambda: objects.delete(resource_type, identifier, lag))

    def _get(self) -> Message:
        resource_type = self._type_with_handler("read")
        identifier = self._identifier(resource_type)
        description = {"Identifier": identifier, "Properties": json.dumps(self._read(resource_type, identifier))}
        return {"TypeName": resource_type.name, "ResourceDescription": description}

    def _list(self) -> Message:
        resource_type = self._type_with_handler("list")
        self._require(resource_type.handlers["list"].get("permissions", []))
        parent = _parse_model(self.parameters.get("ResourceModel", "{}"))
        _check_parent(resource_type, parent)
        descriptions = {}
        for identifier, properties in self.region.objects.read_all(resource_type).items():
            if all(properties.get(name, value) == value for name, value in parent.items()):
                # A list handler has to give the identifier, and many give no more.
                shown: Properties = {}
                for path in resource_type.identifier:
                    paths.put(shown, path, paths.get(properties, path))
                descriptions[identifier] = {"Identifier": identifier, "Properties": json.dumps(shown)}
        return {"TypeName": resource_type.name} | self._page("ResourceDescriptions", descriptions)

    def _get_status(self) -> Message:
        operation = self._requested_operation()
        operation.poll()
        return self._progress(operation)

    def _cancel(self) -> Message:
        operation = self._requested_operation()
        if operation.status != "IN_PROGRESS":
            message = f"Request {operation.request_token} is already in status {operation.status}"
            raise ApiError("ConcurrentModificationException", message, 500)
        operation.status = "CANCEL_IN_PROGRESS"
        return self._progress(operation)

    def _list_requests(self) -> Message:
        wanted = self.parameters.get("ResourceRequestStatusFilter", {})
        events = {}
        for token, operation in self.region.by_request_token.items():
            kinds = wanted.get("Operations") or [operation.kind]
            statuses = wanted.get("OperationStatuses") or [operation.status]
            if operation.kind in kinds and operation.status in statuses and self._age(operation) < STATUS_SECONDS:
                events[token] = operation.progress_event(None)
        return self._page("ResourceRequestStatusSummaries", events)

    def _start(
        self, kind: str, resource_type: ResourceType, identifier: str | None, handler: Callable[[], str | None]
    ) -> Message:
        self._refuse_concurrent(resource_type, identifier)
        settings, now = self.account.settings, self.account.now()
        operation = Operation(
            request_token=self.region.minter.make_uuid(),
            kind=kind,
            type_name=resource_type.name,
            identifier=identifier,
            parameters=self.parameters,
            handler=handler,
            started=now,
            due=now + settings.seconds,
            polls_left=settings.polls,
        )
        if denial := self.account.denial(resource_type.handlers[kind.lower()].get("permissions", [])):
            operation.injected_error = HandlerError("AccessDenied", denial)
        elif self.fault and self.fault.effect == "fail":
            operation.injected_error = HandlerError(self.fault.code or "GeneralServiceException", self.fault.message)
            operation.acts_before_error = self.fault.leave
        elif self.fault and self.fault.effect == "slow":
            operation.polls_left = math.inf if self.fault.polls is None else self.fault.polls
            operation.due = math.inf if self.fault.seconds is None else now + self.fault.seconds
        self.region.running.append(operation)
        self.region.by_request_token[operation.request_token] = operation
        if "ClientToken" in self.parameters:
            self.region.by_client_token[self.parameters["ClientToken"]] = operation
        return self._progress(operation)

    def _find_replayed(self) -> Operation | None:
        earlier = self.region.by_client_token.get(self.parameters.get("ClientToken", ""))
        if earlier is None or self._age(earlier) >= CLIENT_TOKEN_SECONDS:
            return None
        if earlier.parameters != self.parameters:
            message = "The client token has already been used in a request with other parameters."
            raise ApiError("ClientTokenConflictException", message)
        return earlier

    def _refuse_concurrent(self, resource_type: ResourceType, identifier: str | None) -> None:
        if identifier is None:
            return
        for other in self.region.running:
            if other.running and (other.type_name, other.identifier) == (resource_type.name, identifier):
                message = f"Another operation on '{identifier}' is in progress, with RequestToken {other.request_token}"
                raise ApiError("ConcurrentOperationException", message)

    def _requested_operation(self) -> Operation:
        token = self.parameters["RequestToken"]
        operation = self.region.by_request_token.get(token)
        if operation is None or self._age(operation) >= STATUS_SECONDS:
            raise ApiError("RequestTokenNotFoundException", f"Request with token {token} was not found")
        return operation

    def _read(self, resource_type: ResourceType, identifier: str) -> Properties:
        self._require(resource_type.handlers["read"].get("permissions", []))
        stored = self.region.objects.read(resource_type, identifier)
        if stored is None:
            raise ApiError("ResourceNotFoundException", not_found(resource_type, identifier))
        return read_model(resource_type, stored, self.region.random)

    def _page(self, field: str, items: dict[str, Message]) -> Message:
        after = ""
        if "NextToken" in self.parameters:
            try:
                after = json.loads(base64.b64decode(self.parameters["NextToken"]))["after"]
            except (ValueError, TypeError, KeyError) as error:
                raise ApiError("InvalidRequestException", "The NextToken is not valid.") from error
        keys = sorted(key for key in items if key > after)
        size = min(self.account.settings.page_size, self.parameters.get("MaxResults", 100))
        page: Message = {field: [items[key] for key in keys[:size]]}
        if len(keys) > size:
            page["NextToken"] = base64.b64encode(json.dumps({"after": keys[size - 1]}).encode()).decode()
        return page

    def _type_with_handler(self, handler: str) -> ResourceType:
        resource_type = find_type(self.parameters["TypeName"])
        if not resource_type.provisionable or handler not in resource_type.handlers:
            message = f"Resource type {resource_type.name} does not support {handler.upper()} action"
            raise ApiError("UnsupportedActionException", message)
        return resource_type

    def _identifier(self, resource_type: ResourceType) -> str:
        return self.region.objects.resolve_identifier(resource_type, self.parameters["Identifier"])

    def _require(self, actions: list[str]) -> None:
        if denial := self.account.denial(actions):
            raise ApiError("AccessDeniedException", denial)

    def _age(self, operation: Operation) -> float:
        return self.account.now() - operation.started

    def _progress(self, operation: Operation) -> Message:
        return {"ProgressEvent": operation.progress_event(self.account.settings.retry_after)}


def check_desired_state(resource_type: ResourceType, desired: Properties) -> None:
    problems = find_problems(resource_type, desired)
    for path in resource_type.read_only:
        if paths.values_at(desired, path):
            problems.append(f"#: read-only key [{'/'.join(path)}] is not permitted")
    if problems:
        raise ApiError("ValidationException", "Model validation failed (" + "\n".join(problems) + ")")


def _parse_model(text: str) -> Properties:
    try:
        model = json.loads(text)
    except ValueError:
        model = None
    if not isinstance(model, dict):
        raise ApiError("ValidationException", "Model validation failed (#: expected a JSON object)")
    return model


def _check_parent(resource_type: ResourceType, parent: Properties) -> None:
    schema = resource_type.handlers["list"].get("handlerSchema", {})
    missing = [name for name in schema.get("required", []) if name not in parent]
    choices = [branch.get("required", []) for branch in schema.get("oneOf", schema.get("anyOf", []))]
    if choices and not any(parent.keys() >= set(names) for names in choices):
        missing += [name for name in choices[0] if name not in parent]
    if missing:
        problem = f"Missing or invalid ResourceModel property in {resource_type.name} list handler request input."
        raise ApiError(
            "InvalidRequestException", f"{problem}Required property: (#: required key [{missing[0]}] not found)"
        )
