"""The objects of one account in one region, and what the types' handlers do to them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from standin import paths
from standin.errors import ApiError, HandlerError
from standin.models import Minter, identifier_of, tag_keys, with_defaults
from standin.patching import count_values, keep_fixed_values
from standin.paths import Properties
from standin.registry import ResourceType
from standin.services import habits_of


@dataclass
class StaleView:
    """What reads still show of an object that has just been written. None means that they do not find it."""

    properties: Properties | None
    reads_left: int


class Objects:
    def __init__(self, minter: Minter) -> None:
        self.minter = minter
        # Both are keyed by the type's name, and then by the identifier.
        self.stored: dict[str, dict[str, Properties]] = {}
        self.stale: dict[str, dict[str, StaleView]] = {}
        self.deleted_dependencies: set[str] = set()

    def of_type(self, resource_type: ResourceType) -> dict[str, Properties]:
        return self.stored.setdefault(resource_type.name, {})

    def everything(self) -> Iterator[tuple[str, str, Properties]]:
        for type_name, objects in self.stored.items():
            for identifier, properties in objects.items():
                yield type_name, identifier, properties

    def resolve_identifier(self, resource_type: ResourceType, given: str) -> str:
        """Returns the primary identifier as text. A client may also give it, or another identifier, as JSON."""
        try:
            fields = json.loads(given) if given.startswith("{") else None
        except ValueError:
            fields = None
        if fields is None:
            if given.count("|") >= len(resource_type.identifier) - 1:
                return given
        elif primary := identifier_of(resource_type, fields):
            return primary
        else:
            for identifier_paths in resource_type.other_identifiers:
                if all(paths.get(fields, path) is not None for path in identifier_paths):
                    return self._find_alike(resource_type, identifier_paths, fields) or given
        expected = ", ".join(map(paths.format_pointer, resource_type.identifier))
        raise ApiError("ValidationException", f"Identifier {given} is not valid for identifier [{expected}]")

    def read(self, resource_type: ResourceType, identifier: str) -> Properties | None:
        view = self.stale.get(resource_type.name, {}).get(identifier)
        if view is not None and view.reads_left > 0:
            view.reads_left -= 1
            return view.properties
        return self.of_type(resource_type).get(identifier)

    def read_all(self, resource_type: ResourceType) -> dict[str, Properties]:
        found = {}
        for identifier in sorted({*self.of_type(resource_type), *self.stale.get(resource_type.name, {})}):
            if (properties := self.read(resource_type, identifier)) is not None:
                found[identifier] = properties
        return found

    def create(self, resource_type: ResourceType, desired: Properties, lag: int) -> str:
        self._check(resource_type, desired)
        properties = with_defaults(resource_type, desired)
        self.minter.complete(resource_type, properties)
        identifier = identifier_of(resource_type, properties)
        assert identifier is not None, "the minter fills in every part of the identifier"
        unique = [resource_type.identifier, *resource_type.other_identifiers]
        if names := habits_of(resource_type.name).unique:
            unique.append([(name,) for name in names])
        for identifier_paths in unique:
            if other := self._find_alike(resource_type, identifier_paths, properties):
                message = f"Resource of type '{resource_type.name}' with identifier '{other}' already exists."
                raise HandlerError("AlreadyExists", message)
        self._write(resource_type, identifier, properties, lag)
        return identifier

    def update(self, resource_type: ResourceType, identifier: str, desired: Properties, lag: int) -> None:
        stored = self._existing(resource_type, identifier)
        self._check(resource_type, desired)
        tags = resource_type.tag_property
        if tags and resource_type.tagging.get("tagUpdatable") is False and (tags,) not in resource_type.write_only:
            old, new = (count_values(resource_type, (tags,), model) for model in (stored, desired))
            if old != new:
                raise HandlerError("NotUpdatable", f"The tags of {resource_type.name} cannot be updated.")
        properties = keep_fixed_values(resource_type, stored, with_defaults(resource_type, desired))
        self.minter.complete(resource_type, properties)
        self._write(resource_type, identifier, properties, lag)

    def delete(self, resource_type: ResourceType, identifier: str, lag: int) -> None:
        self._existing(resource_type, identifier)
        if habits_of(resource_type.name).is_depended_on:
            for _, other, properties in self.everything():
                if other != identifier and identifier in _texts(properties):
                    message = f"The resource '{identifier}' has dependencies and cannot be deleted: {other}"
                    raise HandlerError("InvalidRequest", message)
            self.deleted_dependencies.add(identifier)
        self._write(resource_type, identifier, None, lag)

    def _existing(self, resource_type: ResourceType, identifier: str) -> Properties:
        if identifier not in self.of_type(resource_type):
            raise HandlerError("NotFound", not_found(resource_type, identifier))
        return self.of_type(resource_type)[identifier]

    def _check(self, resource_type: ResourceType, desired: Properties) -> None:
        keys = tag_keys(resource_type, desired)
        if any(key.lower().startswith("aws:") for key in keys):
            raise HandlerError("InvalidRequest", "aws: prefixed tag key names are not allowed for external use.")
        if len(set(keys)) < len(keys):
            raise HandlerError("InvalidRequest", "Duplicate tag keys found.")
        for text in _texts(desired):
            if text in self.deleted_dependencies:
                raise HandlerError("InvalidRequest", f"The ID '{text}' does not exist")

    def _find_alike(
        self, resource_type: ResourceType, identifier_paths: list[paths.PropertyPath], properties: Properties
    ) -> str | None:
        wanted = [paths.get(properties, path) for path in identifier_paths]
        if None in wanted:
            return None
        for identifier, other in self.of_type(resource_type).items():
            if [paths.get(other, path) for path in identifier_paths] == wanted:
                return identifier
        return None

    def _write(self, resource_type: ResourceType, identifier: str, properties: Properties | None, lag: int) -> None:
        objects = self.of_type(resource_type)
        self.stale.setdefault(resource_type.name, {})[identifier] = StaleView(objects.get(identifier), lag)
        if properties is None:
            del objects[identifier]
        else:
            objects[identifier] = properties
            self.deleted_dependencies.discard(identifier)


def not_found(resource_type: ResourceType, identifier: str) -> str:
    return f"Resource of type '{resource_type.name}' with identifier '{identifier}' was not found."


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _texts(child)
