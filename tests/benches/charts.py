"""Renders the caller's charts with Caisson and with Helm."""

import os
import statistics
import sys
from pathlib import Path

import servers
from report import Row, Target, seconds_text
from servers import Failure
from tools import CAISSON, Tool

HELM = "Helm"
# It holds folders with `:` between them. Each is a chart, or has charts directly below it.
VARIABLE = "CAISSON_BENCH_CHARTS"
RUNS = 21


def find_charts(folders: str) -> list[Path]:
    charts = []
    for name in folders.split(os.pathsep):
        folder = Path(name).resolve()
        files = list(folder.glob("Chart.yaml")) or sorted(folder.glob("*/Chart.yaml"))
        if not files:
            raise Failure(f"{VARIABLE} names {folder}, which holds no chart")
        charts += [file.parent for file in files]
    return charts


def count_templates(folder: Path) -> int:
    """Reads the output of the last run in the folder."""
    return folder.with_suffix(".log").read_text(errors="replace").count("\n# Source: ")


def measure_chart(chart: Path, caisson: Tool, helm: Tool, folder: Path) -> Row:
    """The two tools take turns, so that a change in the machine's load slows both alike."""
    commands = [(caisson, ["chart", "render", str(chart)]), (helm, ["template", str(chart)])]
    # This first run fills the caches, and shows that both do the same work.
    counts = []
    for tool, arguments in commands:
        tool.run(folder, *arguments)
        counts.append(count_templates(folder))
    if counts[0] != counts[1]:
        raise Failure(f"{chart.name} gives {counts[0]} documents with {CAISSON}, and {counts[1]} with {HELM}")

    times: dict[str, list[float]] = {CAISSON: [], HELM: []}
    for _ in range(RUNS):
        for tool, arguments in commands:
            times[tool.name].append(tool.run(folder, *arguments))
    seconds = {name: statistics.median(runs) for name, runs in times.items()}
    title = f"Render {chart.name}; Helm takes {seconds_text(seconds[HELM])}"
    shown = {CAISSON: seconds_text(seconds[CAISSON])}
    return Row(title, shown, seconds[HELM] / seconds[CAISSON], "× as fast", Target(1, 1.5), seconds)


def measure_charts(caisson: Tool, scratch: Path) -> list[Row]:
    folders = os.environ.get(VARIABLE)
    if not folders:
        print(f"  no chart is measured, since {VARIABLE} names no folder", file=sys.stderr)
        return []
    charts = find_charts(folders)
    servers.install("helm")
    helm = Tool(HELM, servers.HELM, caisson.variables)
    folder = scratch / "charts"
    folder.mkdir()
    return [measure_chart(chart, caisson, helm, folder) for chart in charts]
