"""Judges whether the stand-in's object is what a config asked for."""

from typing import Any

from standin import paths
from standin.models import lowercased_properties, tag_keys
from standin.paths import Location, Properties
from standin.registry import ResourceType, Schema
from standin.services import habits_of
from standin.validation import find_problems
from standin.values import kind_of

DEFAULT_TAGS = {"team": "platform"}


def find_mismatch(resource_type: ResourceType, config: Properties, stored: Properties) -> str | None:
    """Every value of the config must be there, write-only ones too, and nothing else but what the service chose."""
    if _lacks_default_tags(resource_type, stored):
        return "the default tags are missing"
    habits = habits_of(resource_type.name)
    stored = _without_default_tags(resource_type, config, paths.without(stored, resource_type.read_only))
    for name in [habits.name, *(path[0] for path in resource_type.identifier)]:
        if name is not None and name not in config:
            stored.pop(name, None)
    for name, default in habits.defaults.items():
        if name not in config and stored.get(name) == default:
            del stored[name]
    for name in lowercased_properties(resource_type):
        if name in config and stored.get(name) == str(config[name]).lower():
            stored[name] = config[name]
    return _compare(resource_type, resource_type.schema, config, stored, ())


def _without_default_tags(resource_type: ResourceType, config: Properties, stored: Properties) -> Properties:
    for name, value in list(stored.items()):
        if "tag" not in name.lower():
            continue
        if isinstance(value, list):
            stored[name] = [tag for tag in value if not _is_default_tag(tag)]
        elif isinstance(value, dict):
            stored[name] = {key: text for key, text in value.items() if (key, text) not in DEFAULT_TAGS.items()}
        if name not in config and stored[name] in ([], {}):
            del stored[name]
    return stored


def _is_default_tag(tag: Any) -> bool:
    """Types differ in what they call a tag's key and value."""
    return isinstance(tag, dict) and any({*pair} <= {*map(str, tag.values())} for pair in DEFAULT_TAGS.items())


def _lacks_default_tags(resource_type: ResourceType, stored: Properties) -> bool:
    """Asks for them only where the tags have one of the two usual forms, and the schema has room for more."""
    name = resource_type.tag_property
    if (
        name is None
        or not resource_type.tagging.get("taggable")
        or set(tag_keys(resource_type, stored)) >= {*DEFAULT_TAGS}
    ):
        return False
    node = resource_type.node_at((name,))
    if kind_of(node) == "array" and "Key" in resource_type.child(node, "*").get("properties", {}):
        tagged = [*stored.get(name, []), *({"Key": key, "Value": value} for key, value in DEFAULT_TAGS.items())]
    elif kind_of(node) == "object" and "properties" not in node:
        tagged = stored.get(name, {}) | DEFAULT_TAGS
    else:
        return False
    return not find_problems(resource_type, paths.without(stored, resource_type.read_only) | {name: tagged})


def _compare(resource_type: ResourceType, node: Schema, wanted: Any, found: Any, location: Location) -> str | None:
    place = "/".join(map(str, location))
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key in wanted | found:
            field = resource_type.child(node, key)
            if key not in found:
                return f"{place}/{key} is missing".lstrip("/")
            if key not in wanted:
                if found[key] != field.get("default"):
                    return f"{place}/{key} is there, but not in the config".lstrip("/")
            elif mismatch := _compare(resource_type, field, wanted[key], found[key], (*location, key)):
                return mismatch
        return None
    if isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        item_node = resource_type.child(node, "*")
        unmatched = list(found)
        for index, item in enumerate(wanted):
            candidates = unmatched if node.get("insertionOrder") is False else unmatched[:1]
            mismatches = [_compare(resource_type, item_node, item, one, (*location, index)) for one in candidates]
            if None not in mismatches:
                return mismatches[0]
            del unmatched[mismatches.index(None)]
        return None
    return None if wanted == found else f"{place} is {found!r:.100}, and not {wanted!r:.100}"
