"""Takes one object through its life with no overlay, and checks each step through the server's own API."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from sample import Failure, Json, Sample, Server


@dataclass(frozen=True)
class Stack:
    """A folder whose stack has one driver, `api`, and at most one resource, `it`."""

    binary: Path
    folder: Path
    driver: Json

    def write(self, resource: Json = None) -> None:
        resources = {} if resource is None else {"it": resource}
        stack = {"name": "survey", "drivers": {"api": self.driver}, "resources": resources}
        (self.folder / "caisson.yaml").write_text(json.dumps(stack, indent=2))

    def run(self, *arguments: str, code: int = 0) -> Json:
        command = [str(self.binary), *arguments, "--json"]
        finished = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        try:
            report = json.loads(finished.stdout)
        except ValueError:
            raise Failure(f"`{arguments[0]}` printed no JSON: {finished.stderr}") from None
        if finished.returncode != code:
            raise Failure(complaint(report) or f"`{arguments[0]}` exited with {finished.returncode}, not {code}")
        return report

    def forget_all(self) -> None:
        shutil.rmtree(self.folder / ".caisson", ignore_errors=True)


def complaint(report: Json) -> str:
    for key, text in [("errors", "error"), ("failed", "reason"), ("diagnostics", "message")]:
        if report.get(key):
            return str(report[key][0][text])
    return str(report.get("error", ""))


def describe(actions: list[Json]) -> str:
    words = [
        " ".join([action["action"], *(change["path"] for change in action.get("changes", []))]) for action in actions
    ]
    return ", ".join(words) or "nothing"


def holds(live: Json, expected: Json) -> bool:
    """A map may have more keys than are expected."""
    if isinstance(expected, dict):
        return isinstance(live, dict) and all(holds(live.get(key), value) for key, value in expected.items())
    return bool(live == expected)


class Cycle:
    def __init__(self, stack: Stack, server: Server, type_name: str, sample: Sample) -> None:
        self.stack = stack
        self.server = server
        self.sample = sample
        self.config = dict(sample.config)
        self.resource = {"type": f"api.{type_name}", "config": self.config}
        self.id = ""
        if sample.change:
            self.config[sample.change.setting] = sample.change.first
        self.first_config = dict(self.config)

    def run(self) -> str | None:
        """Gives the step that failed, with the reason."""
        steps = {
            "create": self.create,
            "empty plan": self.expect_empty_plan,
            "update": self.update,
            "drift": self.drift,
            "import": self.take_over,
            "destroy": self.destroy,
        }
        self.stack.forget_all()
        for name, step in steps.items():
            try:
                step()
            except Failure as failure:
                return f"{name}: {' '.join(str(failure).split())}"
        return None

    def create(self) -> None:
        self.apply("create")

    def update(self) -> None:
        if self.sample.change:
            self.config[self.sample.change.setting] = self.sample.change.second
            self.apply("update")
            self.expect_empty_plan()

    def drift(self) -> None:
        method, _, path = self.sample.by_hand.partition(" ")
        path = (path or self.sample.path).replace("{id}", self.id)
        self.server.call(method, path, None if method == "DELETE" else self.first_config | self.sample.by_hand_also)
        if self.is_as_configured(self.live()):
            raise Failure("the survey's own request changed nothing")
        self.stack.run("drift", code=2)
        self.apply("create" if self.live() is None else "update")
        self.expect_empty_plan()

    def take_over(self) -> None:
        self.stack.forget_all()
        self.stack.write(self.resource | {"import": self.id})
        actions = self.stack.run("plan")["actions"]
        for action in actions:
            changed = {change["path"] for change in action["changes"]}
            if action["action"] not in ("import", "update") or not changed <= set(self.sample.write_only):
                raise Failure(f"it plans {describe(actions)}")
        self.stack.run("apply", "--yes")
        self.expect_empty_plan()
        self.expect_as_configured()

    def destroy(self) -> None:
        self.stack.run("destroy", "--yes")
        if not self.sample.is_permanent and self.live() is not None:
            raise Failure("the object is still on the server")

    def apply(self, expected: str) -> None:
        self.stack.write(self.resource)
        actions = self.stack.run("apply", "--yes")["actions"]
        if [action["action"] for action in actions] != [expected]:
            raise Failure(f"it did {describe(actions)}, not {expected}")
        self.id = self.stack.run("state", "list")[0]["id"]
        self.expect_as_configured()

    def expect_empty_plan(self) -> None:
        if actions := self.stack.run("plan")["actions"]:
            raise Failure(f"the next plan has {describe(actions)}")

    def live(self) -> Json:
        reply = self.server.call("GET", self.sample.path.replace("{id}", self.id))
        if self.sample.when_gone is not None and holds(reply, self.sample.when_gone):
            return None
        if reply is None or self.sample.among is None:
            return reply
        elements = reply.values() if isinstance(reply, dict) else reply
        found = [element for element in elements if holds(element, self.sample.among)]
        if len(found) > 1:
            raise Failure("the object exists twice")
        return found[0] if found else None

    def is_as_configured(self, live: Json) -> bool:
        change = self.sample.change
        if live is None or change is None:
            return live is not None
        if change.shown_as is not None:
            live = live.get(change.shown_as) if change.shown_as else live
        else:
            live = live.get(change.setting)
        return holds(live, self.config[change.setting])

    def expect_as_configured(self) -> None:
        live = self.live()
        if not self.is_as_configured(live):
            raise Failure("the server has no such object" if live is None else "the server has another value")
