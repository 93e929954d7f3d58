"""Applies an update's patch as Cloud Control does: to a fresh read, which lacks the write-only values."""

import json
from collections import Counter
from copy import deepcopy
from typing import Any

import jsonpatch
import jsonpointer

from standin import paths
from standin.errors import ApiError
from standin.models import canonical, without_system_tag
from standin.paths import Properties, PropertyPath
from standin.registry import ResourceType
from standin.validation import find_problems


def patch_model(resource_type: ResourceType, model: Properties, document: str) -> Properties:
    """Returns the desired state that the type's update handler is given, without read-only values."""
    operations = _parse(document)
    targets = [_target(operation["path"]) for operation in operations if operation["op"] != "test"]
    targets += [_target(operation["from"]) for operation in operations if operation["op"] == "move"]
    _refuse_write_only(resource_type, operations)
    try:
        patched = jsonpatch.apply_patch(model, operations)
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError) as error:
        raise ApiError(
            "ValidationException", "Invalid patch update: a path or a test does not fit the model"
        ) from error
    if not isinstance(patched, dict):
        raise ApiError("ValidationException", "Invalid patch update: the result is not an object")

    before, after = without_system_tag(resource_type, model), without_system_tag(resource_type, patched)
    for code, mark, marked in (
        ("ValidationException", "readOnlyProperties", resource_type.read_only),
        ("NotUpdatableException", "createOnlyProperties", resource_type.create_only + resource_type.identifier),
    ):
        refused = []
        for path in dict.fromkeys(marked):
            named = any(paths.covers(path, target) for target in targets)
            if named or _differs(resource_type, path, before, after):
                refused.append(paths.format_pointer(path))
        if refused:
            raise ApiError(code, f"Invalid patch update: {mark} [{', '.join(refused)}] cannot be updated")

    desired = paths.without(after, resource_type.read_only)
    # What the service chose by itself need not fit the schema's rules for a client.
    for problem in find_problems(resource_type, desired):
        location = tuple(problem.partition(": ")[0].split("/")[1:])
        if not location or location not in resource_type.identifier:
            raise ApiError("ValidationException", f"Model validation failed ({problem})")
    return desired


def _parse(document: str) -> list[dict[str, Any]]:
    try:
        operations = json.loads(document)
        if not isinstance(operations, list):
            raise TypeError("not a list")
        jsonpatch.JsonPatch(operations)
        for operation in operations:
            if operation["op"] in ("move", "copy"):
                _target(operation["from"])
    except (ValueError, TypeError, KeyError, jsonpatch.JsonPatchException, jsonpointer.JsonPointerException) as error:
        raise ApiError("ValidationException", "PatchDocument is not a JSON Patch") from error
    return operations


def _target(pointer: str) -> paths.Location:
    return tuple(jsonpointer.JsonPointer(pointer).parts)


def _refuse_write_only(resource_type: ResourceType, operations: list[dict[str, Any]]) -> None:
    for operation in operations:
        for path in resource_type.write_only:
            if operation["op"] != "add" and paths.covers(path, _target(operation["path"])):
                rule = f"writeOnlyProperties [{paths.format_pointer(path)}] can only be updated using 'add' operation"
                raise ApiError("ValidationException", f"Invalid patch update: {rule}")


def _differs(resource_type: ResourceType, path: PropertyPath, before: Properties, after: Properties) -> bool:
    """Leaving a marked value out of a new parent object counts as changing it."""
    old, new = count_values(resource_type, path, before), count_values(resource_type, path, after)
    if path in resource_type.read_only and ("*" in path or paths.get(after, path[:-1]) is None):
        # A read-only value goes with the item or the object that holds it, or that could never be removed.
        return bool(new - old)
    return old != new


def count_values(resource_type: ResourceType, path: PropertyPath, properties: Properties) -> Counter[str]:
    node = resource_type.node_at(path)
    values = [canonical(resource_type, node, value) for value in paths.values_at(properties, path)]
    return Counter(json.dumps(value, sort_keys=True) for value in values)


def keep_fixed_values(resource_type: ResourceType, stored: Properties, desired: Properties) -> Properties:
    """Returns the desired state with the values that no update can change. Other write-only values are lost."""
    updated = deepcopy(desired)
    whole = [path for path in resource_type.create_only if "*" not in path]
    for path in whole:
        for location, value in paths.find(stored, path):
            paths.put(updated, location, deepcopy(value))
    hidden = [path for path in resource_type.create_only if paths.any_covers(resource_type.write_only, path)]
    for path in resource_type.read_only + hidden:
        for location, value in paths.find(stored, path):
            if isinstance(paths.get(updated, location[:-1]), dict):
                paths.put(updated, location, value)
    return updated
