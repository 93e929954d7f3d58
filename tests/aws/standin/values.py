"""Makes up values that fit a schema: read-only ones for the stand-in, and configs for the sweep."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

from standin.paths import Properties, PropertyPath, any_covers
from standin.patterns import make_text
from standin.registry import ResourceType, Schema

# Below this depth only what is required is made, which ends the recursion of types that contain themselves.
OPTIONAL_DEPTH = 5
DEEPEST = 30


class NoValue(Exception):
    """This attempt found nothing that fits the schema."""


class ValueMaker:
    """Its values usually fit. It does not follow rules such as `if` and `not`, so a caller validates and retries."""

    def __init__(
        self, resource_type: ResourceType, random: Random, optional_share: float, omitted: Sequence[PropertyPath] = ()
    ) -> None:
        self.resource_type = resource_type
        self.random = random
        self.optional_share = optional_share
        self.omitted = omitted

    def make(self, node: Schema, path: PropertyPath) -> Any:
        if len(path) > DEEPEST:
            raise NoValue(f"{'/'.join(path)} nests without end")
        node = self._flatten(node)
        if "const" in node:
            return node["const"]
        if choices := node.get("enum") or node.get("enumCaseInsensitive"):
            return self.random.choice(choices)
        kind = kind_of(node)
        if kind == "object":
            return self._make_object(node, path)
        if kind == "array":
            return self._make_list(node, path)
        if kind == "boolean":
            return self.random.random() < 0.5
        if kind in ("integer", "number"):
            return self._make_number(node)
        return self._make_text(node, path)

    def is_omitted(self, path: PropertyPath) -> bool:
        """An object is left out too if all of its fields are."""
        if any_covers(self.omitted, path):
            return True
        if not any(omitted[:-1] == path for omitted in self.omitted):
            return False
        fields = self.resource_type.node_at(path).get("properties", {})
        return all(any_covers(self.omitted, (*path, name)) for name in fields)

    def _flatten(self, node: Schema) -> Schema:
        """Merges the node with all of its `allOf`, and with one branch of each choice."""
        node = dict(self.resource_type.resolve(node))
        branches = list(node.pop("allOf", []))
        for keyword in ("oneOf", "anyOf"):
            if keyword in node:
                branches.append(self.random.choice(node.pop(keyword)))
        for keyword in ("requiredXor", "requiredOr"):
            if keyword in node:
                branches.append({"required": [self.random.choice(node.pop(keyword))]})
        for branch in branches:
            branch = self._flatten(branch)
            merged = node | branch
            merged["required"] = [*node.get("required", []), *branch.get("required", [])]
            if "properties" in node:
                merged["properties"] = dict(node["properties"])
                for name, field in branch.get("properties", {}).items():
                    merged["properties"][name] = {"allOf": [node["properties"].get(name, {}), field]}
            node = merged
        return node

    def _make_object(self, node: Schema, path: PropertyPath) -> Properties:
        fields = node.get("properties", {})
        if not fields and not node.get("required"):
            return self._make_map(node, path)
        names = list(node.get("required", []))
        optional = [name for name in fields if name not in names and not self.is_omitted((*path, name))]
        self.random.shuffle(optional)
        # An empty object says nothing, and AWS often leaves one out of its reads.
        fewest = node.get("minProperties", 1 if 0 < len(path) <= OPTIONAL_DEPTH else 0)
        for name in optional:
            wanted = len(path) < OPTIONAL_DEPTH and self.random.random() < self.optional_share
            if (wanted or len(names) < fewest) and len(names) < node.get("maxProperties", math.inf):
                names.append(name)
        for name, needed in (node.get("dependencies", {}) | node.get("dependentRequired", {})).items():
            if name in names and isinstance(needed, list):
                names += needed
        made = {}
        for name in dict.fromkeys(names):
            if not any_covers(self.omitted, (*path, name)):
                made[name] = self.make(fields.get(name, {}), (*path, name))
        return made

    def _make_map(self, node: Schema, path: PropertyPath) -> Properties:
        patterns = node.get("patternProperties", {})
        if not patterns and node.get("additionalProperties") is False:
            return {}
        pattern, values = next(iter(patterns.items()), ("", node.get("additionalProperties")))
        made = {}
        for _ in range(max(node.get("minProperties", 0), 1)):
            key = self._make_text({"pattern": pattern} | node.get("propertyNames", {}), path)
            made[key] = self.make(values if isinstance(values, dict) else {}, (*path, key))
        return made

    def _make_list(self, node: Schema, path: PropertyPath) -> list[Any]:
        # Order can matter only in a list of two or more.
        wanted = 2 if len(path) < 3 else int(len(path) <= OPTIONAL_DEPTH)
        fewest = node.get("minItems", 0)
        leading = node.get("prefixItems", [])
        items: list[Any] = []
        for index in range(min(max(fewest, wanted), node.get("maxItems", math.inf))):
            item = self.make(leading[index] if index < len(leading) else node.get("items", {}), (*path, "*"))
            if item not in items or len(items) < fewest:
                items.append(item)
        return items

    def _make_number(self, node: Schema) -> float:
        lowest = node.get("minimum", node.get("exclusiveMinimum", -math.inf) + 1)
        highest = node.get("maximum", node.get("exclusiveMaximum", math.inf) - 1)
        start = max(lowest, min(1, highest - 1))
        step = node.get("multipleOf", 1)
        first, last = math.ceil(start / step), math.floor(min(highest, start + 1000 * step) / step)
        number: float = self.random.randint(first, last) * step if first <= last else highest
        return int(number) if number == int(number) else number

    def _make_text(self, node: Schema, path: PropertyPath) -> str:
        if "pattern" not in node:
            octet = self.random.randrange(256)
            if node.get("format") == "date-time":
                return f"{2030 + octet}-01-02T03:04:05Z"
            if node.get("format") == "ipv4-network":
                return f"10.{octet}.0.0/16"
        text = make_text(node.get("pattern", ""), node.get("minLength", 0), node.get("maxLength", 2048), self.random)
        if text is None:
            raise NoValue(f"no text was found for the pattern of {'/'.join(path)}")
        return text


def kind_of(node: Schema) -> str:
    """Returns the JSON type of a node, or the first of them if it allows several."""
    kind: str | list[str] | None = node.get("type")
    if kind is not None:
        return kind if isinstance(kind, str) else kind[0]
    if "properties" in node or "patternProperties" in node:
        return "object"
    return "array" if "items" in node else "string"
