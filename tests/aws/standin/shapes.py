"""Checks a call's input against botocore's model of Cloud Control."""

import re
from typing import Any

import botocore.session

from standin.errors import ApiError

MODEL = botocore.session.Session().get_service_model("cloudcontrol")
PYTHON_TYPES = {"structure": dict, "list": list, "string": str, "integer": int}


def check_input(operation: str, parameters: dict[str, Any]) -> None:
    _check(MODEL.operation_model(operation).input_shape, parameters, operation)


def _check(shape: Any, value: Any, name: str) -> None:
    """botocore's own validator leaves upper limits, patterns and enums to the server."""
    if type(value) is not PYTHON_TYPES[shape.type_name]:
        raise ApiError("SerializationException", f"{name} must be of type {shape.type_name}")
    if isinstance(value, dict):
        for member in shape.required_members:
            _demand(member in value, member, "must not be null")
        for member, child in value.items():
            _demand(member in shape.members, member, "must be one that the operation has")
            _check(shape.members[member], child, member)
    elif isinstance(value, list):
        for item in value:
            _check(shape.member, item, name)
    else:
        rules = shape.metadata
        size = len(value) if isinstance(value, str) else value
        _demand(rules.get("min", size) <= size <= rules.get("max", size), name, "must be within its limits")
        _demand(value in rules.get("enum", [value]), name, "must satisfy enum value set")
        if pattern := rules.get("pattern"):
            _demand(
                re.fullmatch(pattern, str(value)) is not None,
                name,
                f"must satisfy regular expression pattern: {pattern}",
            )


def _demand(holds: bool, name: str, rule: str) -> None:
    if not holds:
        problem = f"Value at '{name}' failed to satisfy constraint: Member {rule}"
        raise ApiError("ValidationException", f"1 validation error detected: {problem}")
