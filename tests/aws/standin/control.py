"""The routes under /_control/KEY/, through which a test looks into an account and disturbs it."""

import dataclasses
import math
from typing import Any

import jsonpatch

from standin.account import Account
from standin.cloud_control import check_desired_state
from standin.faults import Fault
from standin.objects import Objects
from standin.paths import Properties
from standin.registry import find_type


class Control:
    """Each route is a method, and the fields of the request's body are its arguments."""

    def __init__(self, account: Account) -> None:
        self.account = account

    def answer(self, method: str, route: str, body: dict[str, Any]) -> Any:
        self.account.catch_up(self.account.now())
        return getattr(self, f"{method.lower()}_{route}")(**body)

    @property
    def _objects(self) -> Objects:
        return self.account.region(self.account.settings.region or self.account.last_region).objects

    def get_objects(self) -> list[dict[str, Any]]:
        return [{"type": name, "id": key, "properties": value} for name, key, value in self._objects.everything()]

    def post_objects(self, type: str, properties: Properties) -> dict[str, Any]:
        resource_type = find_type(type)
        check_desired_state(resource_type, properties)
        identifier = self._objects.create(resource_type, properties, lag=0)
        return {"type": type, "id": identifier, "properties": self._objects.stored[type][identifier]}

    def post_edit(self, type: str, id: str, patch: list[dict[str, Any]]) -> dict[str, Any]:
        objects = self._objects.stored[type]
        objects[id] = jsonpatch.apply_patch(objects[id], patch)
        return {"type": type, "id": id, "properties": objects[id]}

    def post_remove(self, type: str, id: str) -> dict[str, Any]:
        del self._objects.stored[type][id]
        return {}

    def get_calls(self) -> list[dict[str, Any]]:
        return self.account.calls

    def post_settings(self, **changes: Any) -> dict[str, Any]:
        self.account.settings = dataclasses.replace(self.account.settings, **changes)
        return dataclasses.asdict(self.account.settings) | {"account": self.account.id}

    def post_clock(self, advance: float) -> dict[str, Any]:
        self.account.clock_offset += advance
        return {}

    def post_faults(self, **fields: Any) -> dict[str, Any]:
        self.account.faults.append(Fault(**fields))
        return {}

    def delete_faults(self) -> dict[str, Any]:
        self.account.faults.clear()
        return {}

    def get_hanging(self) -> dict[str, Any]:
        self.account.lock.wait_for(lambda: self.account.hanging > 0, timeout=1)
        return {"hanging": self.account.hanging}

    def post_release(self, finish: bool = True) -> dict[str, Any]:
        self.account.release_hanging_calls()
        if finish:
            self.account.catch_up(math.inf)
        return {}
