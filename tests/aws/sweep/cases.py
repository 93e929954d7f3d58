"""Makes, from a type's schema alone, the configs that the sweep applies."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from random import Random

from standin import paths
from standin.models import tag_keys
from standin.patching import count_values
from standin.paths import Properties, PropertyPath
from standin.registry import ResourceType
from standin.validation import find_problems
from standin.values import NoValue, ValueMaker

ATTEMPTS = 30


@dataclass(frozen=True)
class Case:
    resource_type: ResourceType
    created: Properties
    # This equals `created` if the type has nothing to update.
    updated: Properties
    # This equals `updated` if no edit forces a replacement. The sweep then uses `--replace`.
    replaced: Properties


def make_case(resource_type: ResourceType, variant: int) -> Case:
    editor = Editor(resource_type, Random(f"{variant} {resource_type.name}"))
    created = editor.make_config()
    updated = editor.make_update(created)
    return Case(resource_type, created, updated, editor.make_replacement(updated))


class Editor:
    def __init__(self, resource_type: ResourceType, random: Random) -> None:
        self.resource_type = resource_type
        self.random = random
        self.writable = [name for name in resource_type.schema["properties"] if not self._maker(0).is_omitted((name,))]

    def make_config(self) -> Properties:
        """Starts with what is required, and adds most of the other properties as far as the schema allows."""
        config = self._make_smallest()
        for name in self.writable:
            if name not in config and self.random.random() < 0.8:
                config = self._try(config, partial(self._set, location=(name,)), attempts=3)
        return config

    def make_update(self, config: Properties) -> Properties:
        """Changes two values, adds a property and takes one away, where each can be done in place."""
        resource_type = self.resource_type
        if "update" not in resource_type.handlers:
            return config
        fixed = resource_type.create_only + resource_type.conditional_create_only + resource_type.identifier
        if resource_type.tag_property and resource_type.tagging.get("tagUpdatable") is False:
            fixed.append((resource_type.tag_property,))
        updated = config
        for edit in (self._remove_one, self._add_one, self._change_one, self._change_one):
            updated = self._try(updated, edit, lambda draft: not self._differ(fixed, config, draft))
        return updated

    def make_replacement(self, config: Properties) -> Properties:
        fixed = self.resource_type.create_only
        if "update" not in self.resource_type.handlers:
            fixed = [(name,) for name in self.writable]

        def change_fixed(draft: Properties) -> None:
            present = [location for path in fixed for location, _ in paths.find(draft, path)]
            if choices := present or [path for path in fixed if len(path) == 1]:
                self._set(draft, self.random.choice(choices))

        return self._try(config, change_fixed, lambda draft: self._differ(fixed, config, draft))

    def _make_smallest(self) -> Properties:
        reason = ""
        for attempt in range(10 * ATTEMPTS):
            # Some rules, such as "one of these lists must not be empty", need optional properties.
            share = 0 if attempt < ATTEMPTS else self.random.random() / 2
            try:
                config: Properties = self._maker(share).make(self.resource_type.schema, ())
            except NoValue as error:
                reason = str(error)
                continue
            problems = self._problems(config)
            if not problems:
                return config
            reason = problems[0]
        raise NoValue(reason)

    def _try(
        self,
        config: Properties,
        edit: Callable[[Properties], None],
        accepts: Callable[[Properties], bool] = lambda _: True,
        attempts: int = ATTEMPTS,
    ) -> Properties:
        """Returns the config after a valid edit, or unchanged if none was found."""
        whole: list[PropertyPath] = [()]
        for _ in range(attempts):
            draft = deepcopy(config)
            try:
                edit(draft)
            except NoValue:
                continue
            if accepts(draft) and self._differ(whole, config, draft) and not self._problems(draft):
                return draft
        return config

    def _change_one(self, draft: Properties) -> None:
        location: paths.Location = ()
        value = draft
        while isinstance(value, dict | list) and value and (not location or self.random.random() < 0.7):
            step = self.random.choice(list(value) if isinstance(value, dict) else range(len(value)))
            location = (*location, step)
            value = value[step]
        if location:
            self._set(draft, location)

    def _add_one(self, draft: Properties) -> None:
        if absent := [name for name in self.writable if name not in draft]:
            self._set(draft, (self.random.choice(absent),))

    def _remove_one(self, draft: Properties) -> None:
        if draft:
            del draft[self.random.choice(list(draft))]

    def _set(self, draft: Properties, location: paths.Location) -> None:
        path = tuple("*" if isinstance(step, int) else step for step in location)
        paths.put(draft, location, self._maker(0.3).make(self.resource_type.node_at(location), path))

    def _maker(self, optional_share: float) -> ValueMaker:
        return ValueMaker(self.resource_type, self.random, optional_share, omitted=self.resource_type.read_only)

    def _differ(self, marked: list[PropertyPath], one: Properties, other: Properties) -> bool:
        return any(
            count_values(self.resource_type, path, one) != count_values(self.resource_type, path, other)
            for path in marked
        )

    def _problems(self, config: Properties) -> list[str]:
        problems = find_problems(self.resource_type, config)
        keys = tag_keys(self.resource_type, config)
        if len(set(keys)) < len(keys) or any(key.lower().startswith("aws:") for key in keys):
            problems.append("AWS would refuse these tags")
        if any("|" in str(paths.get(config, path)) for path in self.resource_type.identifier):
            problems.append("a part of the identifier holds its separator")
        return problems
