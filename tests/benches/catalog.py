"""Shows that a plan pays only for the types that it uses."""

import shutil
import statistics
from pathlib import Path

from report import Row, Target, seconds_text
from tools import CAISSON, Tool

# `make guests` builds this test driver. Its config says how many types it has.
DRIVER = Path("target/components/catalog.wasm")
FEW, MANY = 1, 5_000
RUNS = 41
STACK = """name: bench
drivers:
  shop:
    source: ./catalog.wasm
    config: {{ folder: {shelves}, types: {types} }}
    allow: {{ write: [{shelves}] }}
resources:
  one: {{ type: shop.t{last}, config: {{ name: a, value: 1 }} }}
"""


def write_stack(folder: Path, types: int, shelves: str) -> None:
    text = STACK.format(shelves=shelves, types=types, last=types - 1)
    (folder / "caisson.yaml").write_text(text)


def ratio_row(work: str, times: dict[int, list[float]]) -> Row:
    few, many = statistics.median(times[FEW]), statistics.median(times[MANY])
    shown = {CAISSON: f"{seconds_text(few)} / {seconds_text(many)}"}
    title = f"{work}: a driver of {FEW} / {MANY:,} types"
    return Row(title, shown, many / few, "× as long", Target(1.2, 1.1))


def measure_catalog(tool: Tool, scratch: Path) -> list[Row]:
    """The two drivers take turns, so that a change in the machine's load slows both alike."""
    folders = {types: scratch / f"catalog-{types}" for types in (FEW, MANY)}
    for folder in folders.values():
        folder.mkdir()
        shutil.copyfile(DRIVER, folder / DRIVER.name)

    first_plans: dict[int, list[float]] = {FEW: [], MANY: []}
    for run in range(RUNS):
        for types, folder in folders.items():
            # Schemas are cached for each config, so a new config has to ask the driver.
            write_stack(folder, types, f"shelves-{run}")
            first_plans[types].append(tool.plan(folder, finds_changes=True))

    for folder in folders.values():
        tool.apply(folder)
    later_plans: dict[int, list[float]] = {FEW: [], MANY: []}
    for _ in range(RUNS):
        for types, folder in folders.items():
            later_plans[types].append(tool.plan(folder))
    return [ratio_row("First plan", first_plans), ratio_row("No-op plan", later_plans)]
