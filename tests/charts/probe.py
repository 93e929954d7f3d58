"""Renders small cases with Helm or with Caisson, many in one run."""

import base64
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BATCH_SIZE = 60
CHART = "apiVersion: v2\nname: probe\nversion: 1.0.0\n"
OBJECT = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: probe\ndata:\n"


@dataclass(frozen=True)
class Case:
    """A template for a chart whose defaults are in `probe-values.yaml`. It must leave those as they are."""

    template: str
    values: str | None = None
    flags: tuple[str, ...] = ()

    def runs_alone(self) -> bool:
        return self.values is not None or bool(self.flags)


@dataclass(frozen=True)
class Outcome:
    """`text` is None if the rendering failed."""

    text: str | None
    message: str = ""


def write_chart(chart: Path, cases: dict[int, Case]) -> list[str]:
    """Returns the flags for the run. Each result is printed in base64, so that it need not be YAML."""
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text(CHART)
    (chart / "values.yaml").write_bytes((HERE / "probe-values.yaml").read_bytes())
    lines, flags = [OBJECT], []
    for number, case in cases.items():
        name = f"templates/_case-{number}.tpl"
        (chart / name).write_bytes(case.template.encode())
        lines.append(f'  c{number}: "@@{number}:{{{{ include "probe/{name}" . | b64enc }}}}@@"\n')
        if case.values is not None:
            (chart.parent / "given.yaml").write_bytes(case.values.encode())
            flags += ["-f", "given.yaml"]
        flags += case.flags
    (chart / "templates/all.yaml").write_text("".join(lines))
    return flags


def run_once(command: list[str], cases: dict[int, Case]) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        flags = write_chart(Path(scratch) / "probe", cases)
        return subprocess.run(
            [*command, "./probe", *flags],
            cwd=scratch,
            env={**os.environ, "KUBECONFIG": os.devnull, "TZ": "UTC", "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
            timeout=120,
        )


def run_batch(command: list[str], cases: dict[int, Case], outcomes: dict[int, Outcome]) -> None:
    """A failure ends a whole run. So the case that it names is taken out, and the rest run again."""
    while cases:
        done = run_once(command, cases)
        if done.returncode == 0:
            for number, encoded in re.findall(rb"@@(\d+):([A-Za-z0-9+/=]*)@@", done.stdout):
                outcomes[int(number)] = Outcome(base64.b64decode(encoded).decode(errors="replace"))
            return
        message = done.stderr.decode(errors="replace")
        numbers = list(cases)
        named = {int(number) for number in re.findall(r"_case-(\d+)\.tpl", message)} & set(numbers)
        if len(named) == 1 or len(numbers) == 1:
            culprit = named.pop() if named else numbers[0]
            outcomes[culprit] = Outcome(None, message)
            del cases[culprit]
        else:
            half = {number: cases.pop(number) for number in numbers[: len(numbers) // 2]}
            run_batch(command, half, outcomes)


def render(command: list[str], cases: list[Case]) -> list[Outcome]:
    """`command` is `helm template` or `caisson chart render`."""
    outcomes: dict[int, Outcome] = {}
    run_batch(command, {0: Case("works")}, outcomes)
    if outcomes.pop(0).text != "works":
        sys.exit(f"`{' '.join(command)}` cannot render the simplest chart")
    shared = []
    for number, case in enumerate(cases):
        if case.runs_alone():
            run_batch(command, {number: case}, outcomes)
        else:
            shared.append((number, case))
    for start in range(0, len(shared), BATCH_SIZE):
        run_batch(command, dict(shared[start : start + BATCH_SIZE]), outcomes)
    return [outcomes[number] for number in range(len(cases))]
