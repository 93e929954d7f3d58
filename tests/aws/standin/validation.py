"""Checks properties against a type's schema.

cfn-lint adds keywords for rules that AWS enforces in its handlers, so those are checked too.
"""

import functools
import json
from collections.abc import Iterator
from typing import Any

import jsonschema
from jsonschema import ValidationError

from standin.paths import Properties, any_covers
from standin.patterns import matches
from standin.registry import ResourceType, Schema

Errors = Iterator[Any]


def find_problems(resource_type: ResourceType, properties: Properties) -> list[str]:
    """Returns what is wrong with the properties. No message holds a value, since it might be a secret."""
    problems = []
    for error in _validator(resource_type).iter_errors(properties):
        location = tuple(error.absolute_path)
        message = f"failed validation constraint for keyword [{error.validator}]"
        if error.validator == "required":
            # A client cannot send a read-only value, even where the schema requires it.
            if any_covers(resource_type.read_only, (*location, error.message)):
                continue
            message = f"required key [{error.message}] not found"
        elif error.validator == "additionalProperties":
            message = f"extraneous key [{error.message}] is not permitted"
        problems.append("/".join(["#", *map(str, location)]) + f": {message}")
    return problems


def _required(_validator: Any, names: list[str], value: Any, _schema: Schema) -> Errors:
    if isinstance(value, dict):
        yield from (ValidationError(name) for name in names if name not in value)


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Schema) -> Errors:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError(pattern)


def _pattern_properties(validator: Any, patterns: Schema, value: Any, _schema: Schema) -> Errors:
    if not isinstance(value, dict):
        return
    for pattern, node in patterns.items():
        for key, child in value.items():
            if matches(pattern, key):
                yield from validator.descend(child, node, path=key)


def _additional_properties(validator: Any, allowed: Schema | bool, value: Any, schema: Schema) -> Errors:
    if not isinstance(value, dict):
        return
    for key, child in value.items():
        if key in schema.get("properties", {}):
            continue
        if any(matches(pattern, key) for pattern in schema.get("patternProperties", {})):
            continue
        if allowed is False:
            yield ValidationError(key)
        else:
            yield from validator.descend(child, allowed, path=key)


def _required_xor(_validator: Any, names: list[str], value: Any, _schema: Schema) -> Errors:
    if isinstance(value, dict) and len(value.keys() & names) != 1:
        yield ValidationError("exactly one is needed")


def _required_or(_validator: Any, names: list[str], value: Any, _schema: Schema) -> Errors:
    if isinstance(value, dict) and not value.keys() & names:
        yield ValidationError("at least one is needed")


def _dependent_excluded(_validator: Any, rules: dict[str, list[str]], value: Any, _schema: Schema) -> Errors:
    if isinstance(value, dict):
        yield from (ValidationError(name) for name, others in rules.items() if name in value and value.keys() & others)


def _enum_in_any_case(_validator: Any, choices: list[Any], value: Any, _schema: Schema) -> Errors:
    if str(value).lower() not in [str(choice).lower() for choice in choices]:
        yield ValidationError("not one of the choices")


def _unique_keys(_validator: Any, keys: list[str], value: Any, _schema: Schema) -> Errors:
    if isinstance(value, list):
        seen = [json.dumps([item.get(key) for key in keys]) for item in value if isinstance(item, dict)]
        if len(set(seen)) < len(seen):
            yield ValidationError("two items have the same keys")


# jsonschema's own keywords for patterns use `re`, which cannot read classes such as `\p{L}`.
KEYWORDS = {
    "additionalProperties": _additional_properties,
    "dependentExcluded": _dependent_excluded,
    "dependentRequired": jsonschema.Draft202012Validator.VALIDATORS["dependentRequired"],
    "enumCaseInsensitive": _enum_in_any_case,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "required": _required,
    "requiredOr": _required_or,
    "requiredXor": _required_xor,
    "uniqueKeys": _unique_keys,
}
VALIDATOR = jsonschema.validators.extend(jsonschema.Draft7Validator, KEYWORDS)


@functools.cache
def _validator(resource_type: ResourceType) -> Any:
    return VALIDATOR({keyword: value for keyword, value in resource_type.schema.items() if keyword != "$schema"})
