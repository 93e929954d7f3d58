"""Kills the binary while it works on examples/aws-service, and checks that the next apply loses nothing.

A seed picks what is under way, the request at which the kill comes, whether the stand-in has acted on that request,
and what is done to the stack before the next apply.
"""

import argparse
import functools
import json
import re
import shutil
import signal
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import Any

import yaml
from project import REPOSITORY, Project, caisson_type, driver_source
from standin_client import StandinAccount

EXAMPLE = REPOSITORY / "examples/aws-service"
MUTATIONS = ("CreateResource", "UpdateResource", "DeleteResource")
# These are the values that each phase applies.
PHASES: dict[str, dict[str, Any]] = {
    "create": {},
    "update": {"team": "payments", "memory": 512, "timeout": 60, "receiptDays": 90},
    "replace": {"name": "purchases", "cidr": "10.50.0.0/16"},
    "destroy": {},
}
# The first edit changes the tags of every resource, and the second replaces most of them.
EDITS: list[dict[str, Any]] = [{"team": "billing"}, {"name": "sales", "cidr": "10.60.0.0/16"}]
SEQUELS = ("same", "same", "edit", "edit", "removal")


class Service:
    """A copy of the example, with an account of its own."""

    def __init__(self, folder: Path) -> None:
        shutil.copy(EXAMPLE / "worker.py", folder)
        self.account = StandinAccount("kills")
        self.account.post("settings", polls=1)
        self.project = Project(folder, self.account.variables())
        # The example's own grants are kept, and only their hosts change.
        text = (EXAMPLE / "caisson.yaml").read_text()
        self.stack = yaml.safe_load(re.sub(r"https://\w+\.\$\{values\.region}\.amazonaws\.com", self.account.url, text))
        self.stack["drivers"]["aws"]["allow"]["http"].remove(self.account.url)
        # Recovery can wait for a lost call's deadline, which is a minute by default.
        self.stack["drivers"]["aws"] |= driver_source() | {"limits": {"timeout": "20s", "readLag": "1s"}}
        self.stack["values"] = {}

    def save(self) -> None:
        self.project.write_stack(json.dumps(self.stack, indent=1))

    def prepare(self, phase: str) -> list[str]:
        """Brings the service to where the phase begins, and returns the phase's command."""
        if phase != "create":
            self.save()
            self.project.succeed("apply", "--yes")
        self.stack["values"] |= PHASES[phase]
        self.save()
        return ["destroy" if phase == "destroy" else "apply", "--yes"]

    def kill_during(self, command: list[str], **fault: Any) -> None:
        self.account.post("faults", **fault)
        with self.project.start(*command) as process:
            while process.poll() is None and not self.account.get("hanging")["hanging"]:
                pass
            process.kill()
        assert process.returncode == -signal.SIGKILL, f"the run ended before the kill, with {process.returncode}"
        self.account.post("release", finish=False)

    def remove_with_dependents(self, name: str) -> None:
        self.stack.pop("outputs", None)
        resources = self.stack["resources"]
        resources.pop(name, None)
        for other, block in list(resources.items()):
            refers = re.search(rf"(\$\{{|: ){name}[.\[]", json.dumps(block.get("config")))
            if other in resources and (refers or name in block.get("dependsOn", [])):
                self.remove_with_dependents(other)

    def describe_mutations(self) -> str:
        lines = []
        for call in self.account.get("calls"):
            if call["operation"] in MUTATIONS:
                parts = (call["operation"], call["type"], call["input"].get("ClientToken"), call["error"])
                lines.append("  " + " ".join(part for part in parts if part))
        return "\n".join(lines)

    def check(self, is_destroyed: bool) -> None:
        # Whatever is still under way in the cloud ends now, so that a late twin would show.
        self.account.post("release")
        live = Counter((caisson_type(found["type"]), found["id"]) for found in self.account.get("objects"))
        recorded = Counter((record["type"], record["id"]) for record in self.project.succeed("state", "list"))
        assert not live - recorded, f"nothing records {list(live - recorded)}"
        assert not recorded - live, f"these records have no object: {list(recorded - live)}"
        wanted: Counter[str] = Counter()
        if not is_destroyed:
            for block in self.stack["resources"].values():
                # Every `forEach` of the example has two keys.
                wanted[block["type"]] += 2 if "forEach" in block else 1
            self.project.succeed("plan", "--detailed-exitcode")
        counts = Counter(type_name for type_name, _ in live.elements())
        assert counts == wanted, f"too many: {dict(counts - wanted)}; too few: {dict(wanted - counts)}"


@functools.cache
def calls_of(phase: str) -> list[tuple[str, str]]:
    """Returns the operation and the type of each call that the phase makes when nothing disturbs it."""
    with tempfile.TemporaryDirectory(prefix="caisson-kills-") as folder:
        service = Service(Path(folder))
        command = service.prepare(phase)
        earlier = len(service.account.get("calls"))
        service.project.succeed(*command)
        calls = service.account.get("calls")[earlier:]
        service.check(is_destroyed=phase == "destroy")
    return sorted((call["operation"], call["type"]) for call in calls if call["type"])


def choose_moment(phase: str, random: Random) -> dict[str, Any]:
    """Counts among the calls of one kind, since the order of all calls differs from run to run."""
    calls = calls_of(phase)
    mutations = [call for call in calls if call[0] in MUTATIONS]
    operation, type_name = random.choice(mutations if random.random() < 0.7 else calls)
    count = calls.count((operation, type_name))
    if operation == "GetResourceRequestStatus":
        # On a slow machine an operation is over by its first poll, so only that one is sure to come.
        count = sum(mutated == type_name for _, mutated in mutations)
    effect = random.choice(["hang_before", "hang_after", "hang_after"])
    return {"effect": effect, "operation": operation, "type": type_name, "skip": random.randrange(count)}


def run_trial(seed: int) -> bool:
    random = Random(seed)
    phase = list(PHASES)[seed % len(PHASES)]
    sequel = SEQUELS[seed % len(SEQUELS)]
    moment = choose_moment(phase, random)
    title = f"seed {seed}: {phase}, {' '.join(map(str, moment.values()))}, then {sequel}"
    with tempfile.TemporaryDirectory(prefix="caisson-kills-") as folder:
        service = Service(Path(folder))
        try:
            command = service.prepare(phase)
            service.kill_during(command, **moment)
            if sequel != "same":
                command = ["apply", "--yes"]
            if sequel == "edit":
                service.stack["values"] |= random.choice(EDITS)
            if sequel == "removal":
                for name, block in list(service.stack["resources"].items()):
                    if block["type"] == caisson_type(moment["type"]):
                        service.remove_with_dependents(name)
            service.save()
            service.project.succeed(*command)
            service.check(is_destroyed=command[0] == "destroy")
            service.project.succeed("destroy", "--yes")
            service.check(is_destroyed=True)
        except AssertionError as failure:
            print(f"FAILED {title}\n{failure}\n{service.describe_mutations()}\n", end="", flush=True)
            return False
    print(f"passed {title}\n", end="", flush=True)
    return True


def parse_seeds(text: str) -> range:
    first, _, end = text.partition("..")
    return range(int(first), int(end or int(first) + 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=parse_seeds, nargs="?", default="0..100", help="a seed, or FIRST..END")
    seeds = parser.parse_args().seeds
    if not seeds:
        parser.error("that range has no seed in it")
    # Trials spend most of their time waiting.
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(calls_of, {list(PHASES)[seed % len(PHASES)] for seed in seeds}))
        passed = sum(pool.map(run_trial, seeds))
    print(f"{passed} of {len(seeds)} kills left no duplicate and no orphan.")
    return 0 if passed == len(seeds) else 1


if __name__ == "__main__":
    sys.exit(main())
