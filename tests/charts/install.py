#!/usr/bin/env python3
"""Takes charts through their whole life on the test cluster.

    tests/services/servers.py --only kubernetes -- tests/charts/install.py CHART...

Each CHART is a folder or an archive with its dependencies in it. It is installed and destroyed once,
and a second install is killed midway and finished. After each it must plan empty. It must then
upgrade, report a hand edit at its object, keep its passwords unchanged and unshown, and be destroyed.
The cluster has no nodes, so this script marks each pod as running or finished.
"""

import argparse
import base64
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
# A shorter entry, such as a user's name, also turns up by chance.
SHORTEST_PASSWORD = 8


class Failure(Exception):
    """A chart did not behave as it should."""


def kubectl(*arguments: str) -> str:
    command = ["kubectl", "--kubeconfig", os.environ["TEST_KUBECONFIG"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def listed(namespace: str, *arguments: str) -> list[Any]:
    found = kubectl("get", "-n", namespace, "-o", "json", *arguments)
    return list(json.loads(found)["items"]) if found else []


def set_status(namespace: str, kind: str, name: str, status: object) -> None:
    patch = json.dumps({"status": status})
    kubectl("patch", "-n", namespace, kind, name, "--subresource=status", "--type=merge", "-p", patch)


def act_as_node(namespace: str, stop: threading.Event) -> None:
    while not stop.wait(0.3):
        for pod in listed(namespace, "pods", "--field-selector=status.phase=Pending"):
            is_job = "job-name" in pod["metadata"].get("labels", {})
            set_status(namespace, "pod", pod["metadata"]["name"], {"phase": "Succeeded"} if is_job else READY)


class Release:
    """One chart in a stack of its own."""

    def __init__(self, binary: Path, chart: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.namespace = f"try-{os.getpid()}-{chart.name.split('.')[0]}"[:40].rstrip("-")
        self.printed = ""
        self.block: dict[str, object] = {"chart": str(chart), "namespace": self.namespace, "createNamespace": True}
        self.write()

    def write(self) -> None:
        allow = {
            "http": [os.environ["TEST_KUBERNETES_URL"]],
            "httpRead": [{"method": "PATCH", "query": {"dryRun": "All"}}],
        }
        driver = {"allow": allow, "credentials": [{"kubeconfig": os.environ["TEST_KUBECONFIG"]}]}
        stack = {"name": "charts", "drivers": {"kubernetes": driver}, "stacks": {"app": self.block}}
        (self.folder / "caisson.yaml").write_text(json.dumps(stack, indent=2))

    def run(self, *arguments: str, code: int = 0) -> str:
        done = subprocess.run([self.binary, *arguments], cwd=self.folder, capture_output=True, text=True, check=False)
        self.printed += done.stdout + done.stderr
        if done.returncode != code:
            raise Failure(
                f"`{' '.join(arguments)}` gave {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
            )
        return done.stdout

    def converge(self) -> int:
        """Applies, and returns the number of actions. The next plan must be empty."""
        report = json.loads(self.run("apply", "--yes", "--json"))
        self.run("plan", "--detailed-exitcode")
        return len(report["actions"])

    def destroy(self) -> int:
        """Returns the number of actions."""
        report = json.loads(self.run("destroy", "--yes", "--json"))
        if left := listed(self.namespace, "deployments,statefulsets,daemonsets,services"):
            raise Failure(f"`destroy` has left {left[0]['kind']} {left[0]['metadata']['name']}")
        return len(report["actions"])

    def kill_install(self) -> None:
        """Kills the apply once a quarter of what it planned has been done."""
        planned = len(json.loads(self.run("plan", "--json"))["actions"])
        # In parallel, most objects are made within one batch of progress lines, and the kill comes too late.
        command = [str(self.binary), "apply", "--yes", "--parallelism", "1"]
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as apply:
            done = 0
            for line in apply.stdout or []:
                self.printed += line
                done += ": created" in line
                if done * 4 >= planned:
                    apply.kill()
                    return
        raise Failure(f"the install ended before it could be killed:\n{self.printed[-3000:]}")

    def passwords(self) -> dict[str, str]:
        found = {}
        for secret in listed(self.namespace, "secrets"):
            for key, encoded in secret.get("data", {}).items():
                if "password" in key.lower():
                    found[f"{secret['metadata']['name']}/{key}"] = base64.b64decode(encoded).decode()
        return found

    def edit_by_hand(self) -> str:
        """Changes a workload's image, and returns its address."""
        workload = listed(self.namespace, "deployments,statefulsets")[0]
        kind, name = workload["kind"], workload["metadata"]["name"]
        kubectl("set", "image", "-n", self.namespace, f"{kind}/{name}", "*=edited")
        return f'app/object["{kind}.apps/{self.namespace}/{name}"]'


def try_chart(release: Release, upgrade: dict[str, object]) -> str:
    release.run("plan", "--verbose")
    release.converge()
    release.destroy()
    release.kill_install()
    finished = release.converge()
    if finished == 0:
        raise Failure("the kill came too late to leave anything undone")
    release.run("drift")
    passwords = release.passwords()

    release.block["values"] = upgrade
    release.write()
    upgraded = release.converge()
    if upgraded == 0:
        raise Failure("the new values changed nothing; choose others with --upgrade")

    edited = release.edit_by_hand()
    changes = json.loads(release.run("drift", "--json", code=2))["changes"]
    if [change["resource"] for change in changes] != [edited]:
        raise Failure(f"drift should report `{edited}` alone, and gave {changes}")
    release.converge()

    if release.passwords() != passwords:
        raise Failure("a password has changed")
    for name, password in passwords.items():
        forms = [password, base64.b64encode(password.encode()).decode()]
        if len(password) >= SHORTEST_PASSWORD and any(form in release.printed for form in forms):
            raise Failure(f"{name} was shown")

    destroyed = release.destroy()
    return f"{finished} actions after the kill, {upgraded} to upgrade, {destroyed} to destroy, {len(passwords)} passwords kept"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("charts", nargs="+", type=Path)
    parser.add_argument("--caisson", type=Path, default=REPOSITORY / "target/debug/caisson")
    default = {"commonLabels": {"upgraded": "yes"}}
    parser.add_argument("--upgrade", type=json.loads, default=default, help="the values of the upgrade, as JSON")
    arguments = parser.parse_args()

    failures = 0
    for chart in arguments.charts:
        started, stop = time.monotonic(), threading.Event()
        with tempfile.TemporaryDirectory() as folder:
            release = Release(arguments.caisson.resolve(), chart.resolve(), Path(folder))
            threading.Thread(target=act_as_node, args=(release.namespace, stop), daemon=True).start()
            try:
                print(
                    f"ok {chart.name}: {try_chart(release, arguments.upgrade)} ({time.monotonic() - started:.0f} s)",
                    flush=True,
                )
            except Failure as failure:
                print(f"FAILED {chart.name}: {failure}", flush=True)
                failures += 1
            finally:
                stop.set()
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
