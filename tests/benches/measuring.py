"""What every group of measurements is made with."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import servers
import stacks
from report import FLOOR, Row, Target, seconds_text
from servers import Variables
from stacks import Files, Work
from tools import CAISSON, Tool


@dataclass(frozen=True)
class Bench:
    tools: dict[str, Tool]
    scratch: Path
    most_runs: int
    seconds_per_figure: float

    def median(self, measure: Callable[[], float]) -> float:
        """Repeats for as long as another run fits in the time for one figure."""
        runs = [measure()]
        while len(runs) < self.most_runs and sum(runs) + runs[-1] <= self.seconds_per_figure:
            runs.append(measure())
        return statistics.median(runs)

    def prepare(self, tool: Tool, label: str, inputs: Files) -> Path:
        folder = self.scratch / f"{tool.name.lower()}-{label}"
        shutil.rmtree(folder, ignore_errors=True)
        stacks.write_files(folder, inputs)
        # Caisson fills its compile cache, and a peer links its provider.
        tool.run(folder, "validate" if tool.name == CAISSON else "init")
        return folder

    def apply_and_plan(self, tool: Tool, label: str, work: Work) -> tuple[float, float, Path]:
        """Times an apply from nothing and the plan after it. Their folder is left as applied."""
        folder = self.prepare(tool, label, work.inputs)
        applied = self.median(partial(apply_afresh, tool, folder, work))
        return applied, self.median(partial(tool.plan, folder)), folder


def apply_afresh(tool: Tool, folder: Path, work: Work) -> float:
    # Moved and not deleted: ext4 is slow to make files for some seconds after many were deleted.
    used = folder.with_name(f"{folder.name}-used-{time.monotonic_ns()}")
    used.mkdir()
    for left in (folder / "out", folder / ".caisson", folder / "terraform.tfstate"):
        if left.exists():
            left.rename(used / left.name)
    subprocess.run(["sync", "--file-system", folder], check=True)
    seconds = tool.apply(folder)
    stacks.check_outputs(folder, work.outputs)
    return seconds


def race(work: str, times: dict[str, float], target: Target | None) -> Row:
    speedup = min(time for name, time in times.items() if name not in (CAISSON, FLOOR)) / times[CAISSON]
    return Row(work, {name: seconds_text(time) for name, time in times.items()}, speedup, "× faster", target, times)


@contextmanager
def serving(bench: Bench, name: str) -> Iterator[Variables]:
    installation, start = servers.SERVERS[name]
    servers.install(installation)
    server = servers.Server(bench.scratch / name)
    try:
        yield start(server)
    finally:
        server.stop()
