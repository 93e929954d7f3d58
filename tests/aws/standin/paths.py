"""Paths into a resource's properties, as schemas give them. The step `*` stands for every item."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

Properties = dict[str, Any]
PropertyPath = tuple[str, ...]
# The keys and indexes that lead to one value.
Location = tuple[str | int, ...]


def parse_pointer(pointer: str) -> PropertyPath:
    """Reads a schema's pointer, such as `/properties/Rules/*/Name`."""
    return tuple(pointer.removeprefix("/properties").strip("/").split("/"))


def format_pointer(path: PropertyPath) -> str:
    return "/properties/" + "/".join(path)


def find(value: Any, path: PropertyPath, location: Location = ()) -> Iterator[tuple[Location, Any]]:
    """Yields every value at the path, with its location."""
    if not path:
        yield location, value
        return
    step, rest = path[0], path[1:]
    children: Iterable[tuple[str | int, Any]] = []
    if isinstance(value, dict):
        children = value.items()
    elif isinstance(value, list):
        children = enumerate(value)
    for key, child in children:
        if step in ("*", str(key)):
            yield from find(child, rest, (*location, key))


def values_at(value: Any, path: PropertyPath) -> list[Any]:
    return [found for _, found in find(value, path)]


def get(value: Any, location: Location) -> Any:
    """Returns the value at the location, or None if there is none."""
    found = values_at(value, tuple(str(step) for step in location))
    return found[0] if found else None


def put(properties: Properties, location: Location, value: Any) -> None:
    """Sets a value, and makes the objects above it that are missing."""
    parent: Any = properties
    for step in location[:-1]:
        parent = parent[int(step)] if isinstance(parent, list) else parent.setdefault(step, {})
    parent[location[-1]] = value


def without(properties: Properties, paths: Iterable[PropertyPath]) -> Properties:
    remaining = deepcopy(properties)
    for path in paths:
        # Going backwards keeps the indexes of a list valid.
        for location, _ in reversed(list(find(remaining, path))):
            del get(remaining, location[:-1])[location[-1]]
    return remaining


def covers(path: PropertyPath, location: Location) -> bool:
    """Tells whether the location is at the path or below it."""
    if len(location) < len(path):
        return False
    return all(step in ("*", str(key)) for step, key in zip(path, location, strict=False))


def any_covers(paths: Iterable[PropertyPath], location: Location) -> bool:
    return any(covers(path, location) for path in paths)
