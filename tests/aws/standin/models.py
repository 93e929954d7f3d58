"""Turns what a client sent into the stored object, and that into what a read shows."""

import json
import uuid
from copy import deepcopy
from random import Random
from typing import Any

from standin import paths
from standin.paths import Properties, PropertyPath
from standin.registry import ResourceType, Schema
from standin.services import habits_of
from standin.validation import find_problems
from standin.values import NoValue, ValueMaker, kind_of

SYSTEM_TAG = ("aws:standin:created-by", "cloudcontrol")


def identifier_of(resource_type: ResourceType, properties: Properties) -> str | None:
    parts = [paths.get(properties, path) for path in resource_type.identifier]
    if None in parts:
        return None
    return "|".join(part if isinstance(part, str) else json.dumps(part) for part in parts)


def lowercased_properties(resource_type: ResourceType) -> list[str]:
    """Returns the properties that the schema says the service stores in lower case."""
    transforms = resource_type.schema.get("propertyTransform", {})
    properties = resource_type.schema["properties"]
    return [name for name in properties if transforms.get(f"/properties/{name}") == f"$lowercase({name})"]


def with_defaults(resource_type: ResourceType, desired: Properties) -> Properties:
    """Fills in defaults and respells values, unless that would break a rule of the schema."""
    filled = deepcopy(habits_of(resource_type.name).defaults | desired)
    _fill_defaults(resource_type, resource_type.schema, filled, ())
    for name in lowercased_properties(resource_type):
        if isinstance(filled.get(name), str):
            filled[name] = filled[name].lower()
    if filled != desired and find_problems(resource_type, filled):
        return deepcopy(desired)
    return filled


def _fill_defaults(resource_type: ResourceType, node: Schema, value: Any, location: paths.Location) -> None:
    if isinstance(value, list):
        for index, item in enumerate(value):
            _fill_defaults(resource_type, resource_type.child(node, index), item, (*location, index))
    elif isinstance(value, dict):
        unseen = resource_type.read_only + resource_type.write_only
        for name in node.get("properties", {}):
            field = resource_type.child(node, name)
            if name in value:
                _fill_defaults(resource_type, field, value[name], (*location, name))
            elif field.get("default") is not None and not paths.any_covers(unseen, (*location, name)):
                value[name] = deepcopy(field["default"])


class Minter:
    """Makes the names, ids and other values that a service chooses."""

    def __init__(self, account: str, region: str, random: Random) -> None:
        self.account = account
        self.region = region
        self.random = random

    def complete(self, resource_type: ResourceType, properties: Properties) -> None:
        """Adds whatever of those values the properties lack."""
        habits = habits_of(resource_type.name)
        named = resource_type.identifier + ([(habits.name,)] if habits.name else [])
        for path in named:
            if paths.get(properties, path) is None and not paths.any_covers(resource_type.read_only, path):
                paths.put(properties, path, self._make(resource_type, path))
        self._fill_templates(habits.minted, properties)
        for path in resource_type.read_only + resource_type.identifier:
            if path in resource_type.identifier and paths.get(properties, path[:-1]) is None:
                paths.put(properties, path[:-1], {})
            for parent in paths.values_at(properties, path[:-1]):
                if isinstance(parent, dict) and path[-1] not in (*parent, "*") and resource_type.node_at(path):
                    parent[path[-1]] = self._make(resource_type, path)

    def _fill_templates(self, templates: Properties, properties: Properties) -> None:
        words = {"account": self.account, "region": self.region, "hex": self._hex(), "uuid": self.make_uuid()}
        for name, template in templates.items():
            try:
                value = template.format_map(properties | words) if isinstance(template, str) else deepcopy(template)
            except KeyError:
                continue
            properties.setdefault(name, value)

    def _make(self, resource_type: ResourceType, path: PropertyPath) -> Any:
        node = resource_type.node_at(path)
        _, service, kind = resource_type.name.lower().split("::")
        if kind_of(node) == "string" and path[-1].lower().endswith("arn") and "pattern" not in node:
            return f"arn:aws:{service}:{self.region}:{self.account}:{kind}/{self._hex()}"
        for _ in range(10):
            try:
                value = ValueMaker(resource_type, self.random, optional_share=0.3).make(node, path)
            except NoValue:
                continue
            # Identifiers are joined with this character, so no service puts it in one.
            if "|" not in str(value):
                return value
        return f"{kind}-{self._hex()}"

    def _hex(self) -> str:
        return f"{self.random.getrandbits(64):017x}"

    def make_uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))


def read_model(resource_type: ResourceType, stored: Properties, random: Random) -> Properties:
    """Returns what a read shows, in an order that differs from one read to the next."""
    model = paths.without(stored, resource_type.write_only)
    _add_system_tag(resource_type, model)
    shown: Properties = _respell(resource_type, resource_type.schema, model, random)
    return shown


def _respell(resource_type: ResourceType, node: Schema, value: Any, random: Random) -> Any:
    if isinstance(value, dict):
        fields = list(value.items())
        random.shuffle(fields)
        return {key: _respell(resource_type, resource_type.child(node, key), item, random) for key, item in fields}
    if isinstance(value, list):
        items = [_respell(resource_type, resource_type.child(node, "*"), item, random) for item in value]
        if node.get("insertionOrder") is False:
            random.shuffle(items)
        return items
    # A policy that was sent as text is read back as an object.
    if isinstance(value, str) and value.startswith("{") and node.get("type") == ["object", "string"]:
        try:
            return json.loads(value)
        except ValueError:
            return value
    return value


def _add_system_tag(resource_type: ResourceType, model: Properties) -> None:
    name = resource_type.tag_property
    if name is None or paths.any_covers(resource_type.write_only, (name,)):
        return
    key, value = SYSTEM_TAG
    node = resource_type.node_at((name,))
    if kind_of(node) == "array" and {"Key", "Value"} <= resource_type.child(node, "*").get("properties", {}).keys():
        model.setdefault(name, []).append({"Key": key, "Value": value})
    elif kind_of(node) == "object" and "properties" not in node and isinstance(model.get(name, {}), dict):
        model.setdefault(name, {})[key] = value


def without_system_tag(resource_type: ResourceType, model: Properties) -> Properties:
    name = resource_type.tag_property
    if name is None:
        return model
    key, value = SYSTEM_TAG
    tags = model.get(name)
    if isinstance(tags, list):
        kept: Any = [tag for tag in tags if tag != {"Key": key, "Value": value}]
    elif isinstance(tags, dict):
        kept = {other: text for other, text in tags.items() if (other, text) != SYSTEM_TAG}
    else:
        return model
    if kept or kept == tags:
        return model | {name: kept}
    return paths.without(model, [(name,)])


def tag_keys(resource_type: ResourceType, properties: Properties) -> list[str]:
    tags = properties.get(resource_type.tag_property or "")
    if isinstance(tags, list):
        return [str(tag["Key"]) for tag in tags if isinstance(tag, dict) and "Key" in tag]
    return list(tags) if isinstance(tags, dict) else []


def canonical(resource_type: ResourceType, node: Schema, value: Any) -> Any:
    """Sorts the unordered lists in a value, so that values which mean the same are equal."""
    if isinstance(value, dict):
        return {key: canonical(resource_type, resource_type.child(node, key), item) for key, item in value.items()}
    if isinstance(value, list):
        items = [canonical(resource_type, resource_type.child(node, "*"), item) for item in value]
        if node.get("insertionOrder") is False:
            items.sort(key=lambda item: json.dumps(item, sort_keys=True))
        return items
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
