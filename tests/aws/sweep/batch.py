"""Takes many types through their lives in one stack, since starting the binary costs more than a resource does."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from project import READ_RULES, Outcome, Project, caisson_type, driver_source
from standin.paths import Properties
from standin_client import StandinAccount

from sweep.cases import Case
from sweep.expectations import DEFAULT_TAGS, find_mismatch

MUTATIONS = ("CreateResource", "UpdateResource", "DeleteResource")
FIRST_RESOURCE_LINE = 5


@dataclass(frozen=True)
class Failure:
    step: str
    reason: str


class UnattributedFailure(Exception):
    """A command failed, and did not say for which resource."""


def sweep_batch(cases: list[Case]) -> dict[str, Failure]:
    """Returns the failures by the names of their types."""
    with tempfile.TemporaryDirectory(prefix="caisson-sweep-") as folder:
        batch = Batch(cases, Path(folder))
        try:
            batch.run()
        except UnattributedFailure as failure:
            remaining = list(batch.cases.values())
            if len(remaining) == 1:
                return batch.failures | {remaining[0].resource_type.name: Failure(batch.step, str(failure))}
            middle = len(remaining) // 2
            return batch.failures | sweep_batch(remaining[:middle]) | sweep_batch(remaining[middle:])
        return batch.failures


class Batch:
    """A type that fails a step is forgotten by the stack, and the others go on."""

    def __init__(self, cases: list[Case], folder: Path) -> None:
        self.account = StandinAccount("sweep")
        self.project = Project(folder, self.account.variables())
        # These are keyed by the resources' addresses.
        self.cases = {case.resource_type.name.replace("::", "_"): case for case in cases}
        self.configs: dict[str, Properties] = {}
        self.forgotten: list[str] = []
        self.failures: dict[str, Failure] = {}
        self.step = ""
        self.calls_seen = 0

    def run(self) -> None:
        self._apply("create", lambda case: case.created, lambda _: [["CreateResource"]])
        self._apply("update", lambda case: case.updated, _calls_of_update)
        self._apply("replace", lambda case: case.replaced, lambda _: [["CreateResource", "DeleteResource"]])
        self.step = "delete"
        self._run("destroy", "--yes")
        objects = self._objects()
        for address, case in list(self.cases.items()):
            if objects.get(case.resource_type.name):
                self._fail(address, "the object is still there")

    def _apply(
        self, step: str, config_of: Callable[[Case], Properties], allowed_calls: Callable[[Case], list[list[str]]]
    ) -> None:
        self.step = step
        self.configs = {address: config_of(case) for address, case in self.cases.items()}
        self._run("apply", "--yes")
        objects, calls = self._objects(), self._new_mutations()
        for address, case in list(self.cases.items()):
            found = objects.get(case.resource_type.name, [])
            made = sorted(calls.get(case.resource_type.name, []))
            # Where a type cannot be tagged at birth, the default tags follow in an update.
            if "CreateResource" in made and case.resource_type.tagging.get("tagOnCreate") is False:
                made = [call for call in made if call != "UpdateResource"]
            if len(found) != 1:
                self._fail(address, f"there are {len(found)} objects")
            elif made not in allowed_calls(case):
                self._fail(address, f"the calls were {made}")
            elif mismatch := find_mismatch(case.resource_type, self.configs[address], found[0]):
                self._fail(address, mismatch)
        self.step = f"plan-after-{step}"
        for action in self._run("plan").document.get("actions", []):
            changed = ", ".join(change["path"] for change in action["changes"])
            self._fail(action["resource"], f"the plan would {action['action']} it: {changed}")

    def _run(self, *arguments: str) -> Outcome:
        """Runs the command until it has dealt with every resource that has not failed."""
        while self.cases:
            addresses = self._write_stack()
            unforced = [address for address, case in self.cases.items() if case.replaced == case.updated]
            flags = [f"--replace={address}" for address in unforced if self.step == "replace"]
            outcome = self.project.run(*arguments, *flags)
            blamed = {address: why for address, why in _blame(outcome, addresses).items() if address in self.cases}
            if outcome.exit_code != 0 and not blamed:
                raise UnattributedFailure(outcome.document.get("error", outcome.messages))
            for address, reason in blamed.items():
                self._fail(address, reason)
            if outcome.exit_code == 0 or any("status" in action for action in outcome.document.get("actions", [])):
                return outcome
        return Outcome(0, {}, "")

    def _write_stack(self) -> list[str]:
        """Gives each resource one line, so that a diagnostic's line tells which it is about."""
        driver = driver_source() | {
            "config": {"defaultTags": DEFAULT_TAGS},
            "allow": {"http": [self.account.url], "httpRead": READ_RULES},
            "credentials": [{"aws": True}],
        }
        lines = ["name: sweep", f"drivers: {json.dumps({'aws': driver})}", f"removed: {json.dumps(self.forgotten)}"]
        lines.append("resources:")
        for address, case in self.cases.items():
            config = json.dumps(self.configs[address], ensure_ascii=False)
            lines.append(f"  {address}: {{ type: {caisson_type(case.resource_type.name)}, config: !raw {config} }}")
        self.project.write_stack("\n".join(lines) + "\n")
        return list(self.cases)

    def _objects(self) -> dict[str, list[Properties]]:
        by_type: dict[str, list[Properties]] = {}
        for found in self.account.get("objects"):
            by_type.setdefault(found["type"], []).append(found["properties"])
        return by_type

    def _new_mutations(self) -> dict[str, list[str]]:
        calls = self.account.get("calls")
        by_type: dict[str, list[str]] = {}
        for call in calls[self.calls_seen :]:
            if call["operation"] in MUTATIONS:
                by_type.setdefault(call["type"], []).append(call["operation"])
        self.calls_seen = len(calls)
        return by_type

    def _fail(self, address: str, reason: str) -> None:
        if case := self.cases.pop(address, None):
            self.failures[case.resource_type.name] = Failure(self.step, reason)
            self.forgotten.append(address)


def _calls_of_update(case: Case) -> list[list[str]]:
    if case.updated == case.created:
        return [[]]
    return [["UpdateResource"]]


def _blame(outcome: Outcome, addresses: list[str]) -> dict[str, str]:
    document: dict[str, Any] = outcome.document
    reasons = {}
    for diagnostic in document.get("diagnostics", []):
        index = (diagnostic.get("line") or 0) - FIRST_RESOURCE_LINE
        if diagnostic["severity"] == "error" and 0 <= index < len(addresses):
            reasons[addresses[index]] = diagnostic["message"]
    for field in ("deferred", "failed", "not_converged", "errors"):
        for entry in document.get(field, []):
            reasons[entry["resource"]] = entry.get("error") or f"{field}: {entry.get('reason') or entry.get('changes')}"
    return reasons
