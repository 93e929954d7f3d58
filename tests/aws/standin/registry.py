"""The resource types that the stand-in knows: cfn-lint's for us-east-1, and a few private ones."""

import functools
import importlib.util
import json
from pathlib import Path
from typing import Any

from standin.errors import ApiError
from standin.paths import PropertyPath, parse_pointer

Schema = dict[str, Any]

PRIVATE_TYPES: dict[str, Schema] = json.loads(Path(__file__).with_name("private_types.json").read_text())


class ResourceType:
    """One type's schema, with its marks read."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.name: str = schema["typeName"]
        self.handlers: dict[str, Schema] = schema.get("handlers", {})
        self.identifier = self._marked("primaryIdentifier")
        self.read_only = self._marked("readOnlyProperties")
        self.write_only = self._marked("writeOnlyProperties")
        self.create_only = self._marked("createOnlyProperties")
        self.conditional_create_only = self._marked("conditionalCreateOnlyProperties")
        self.other_identifiers = [
            [parse_pointer(pointer) for pointer in pointers] for pointers in schema.get("additionalIdentifiers", [])
        ]
        self.tagging: Schema = schema.get("tagging", {})

    def _marked(self, mark: str) -> list[PropertyPath]:
        return [parse_pointer(pointer) for pointer in self.schema.get(mark, [])]

    @property
    def provisionable(self) -> bool:
        return {"create", "read", "delete"} <= self.handlers.keys()

    @property
    def tag_property(self) -> str | None:
        """The top-level property that holds the tags, if there is one."""
        path = parse_pointer(self.tagging.get("tagProperty", "/properties/Tags"))
        if self.tagging.get("taggable", True) and len(path) == 1 and path[0] in self.schema["properties"]:
            return path[0]
        return None

    def resolve(self, node: Schema) -> Schema:
        """Follows references, and keeps the keywords that stand beside them."""
        while "$ref" in node:
            target = self.schema
            for step in node["$ref"].partition("#/")[2].split("/"):
                target = target[step]
            node = target | {keyword: value for keyword, value in node.items() if keyword != "$ref"}
        return node

    def child(self, node: Schema, step: str | int) -> Schema:
        """Returns the schema of one field or item of a node, which is empty if the node does not describe it."""
        node = self.resolve(node)
        if (step == "*" or isinstance(step, int)) and "items" in node:
            return self.resolve(node["items"])
        if step in node.get("properties", {}):
            return self.resolve(node["properties"][step])
        for branch in [*node.get("allOf", []), *node.get("oneOf", []), *node.get("anyOf", [])]:
            if found := self.child(branch, step):
                return found
        if len(node.get("patternProperties", {})) == 1:
            return self.resolve(next(iter(node["patternProperties"].values())))
        return {}

    def node_at(self, path: tuple[str | int, ...]) -> Schema:
        node = self.schema
        for step in path:
            node = self.child(node, step)
        return node


@functools.cache
def _schema_files() -> dict[str, Path]:
    # Importing cfn-lint takes seconds, and only its data is needed.
    package = importlib.util.find_spec("cfnlint")
    if package is None or package.origin is None:
        raise SystemExit("cfn-lint is missing: run this with $TEST_AWS_PYTHON, under tests/services/servers.py")
    folder = Path(package.origin).parent / "data/schemas"
    digests = json.loads((folder / "providers/us-east-1.json").read_text())
    return {name: folder / f"resources/{digest}.json" for name, digest in digests.items()}


@functools.cache
def find_type(name: str) -> ResourceType:
    if name in PRIVATE_TYPES:
        return ResourceType(PRIVATE_TYPES[name])
    if name not in _schema_files():
        raise ApiError("TypeNotFoundException", f"The type '{name}' cannot be found.")
    return ResourceType(json.loads(_schema_files()[name].read_text(encoding="utf-8")))


def provisionable_types() -> list[str]:
    """Returns the names of all public types that Cloud Control can create, read and delete."""
    return sorted(name for name in _schema_files() if find_type(name).provisionable)
