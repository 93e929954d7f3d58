"""Each group of measurements, and the targets that it is held to."""

import shutil
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import servers
import stacks
from aws import measure_queue, measure_s3_state
from catalog import measure_catalog
from charts import measure_charts
from measuring import Bench, apply_afresh, race, serving
from openapi import measure_openapi
from report import FLOOR, Row, Target, seconds_text
from servers import Failure, Variables
from stacks import Files, Work
from tools import CAISSON, OPENTOFU, Tool

SIZES = (1_000, 10_000, 100_000)
SERVICE_OBJECTS = 200
# The peers' default.
SERVICE_PARALLELISM = 10


def check_refresh(tool: Tool, folder: Path) -> None:
    """An empty plan proves nothing unless the same plan would have seen a change."""
    (folder / "out/0.txt").write_text("changed by hand")
    tool.plan(folder, finds_changes=True)


def timed(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def floor(bench: Bench, files: Files) -> tuple[float, float]:
    folders = [bench.scratch / f"floor-{len(files)}-{run}" for run in range(bench.most_runs)]
    written = statistics.median(timed(partial(stacks.write_files, folder, files)) for folder in folders)
    return written, bench.median(partial(timed, partial(stacks.check_outputs, folders[0], files)))


def side_by_side(bench: Bench, count: int) -> tuple[dict[str, float], dict[str, float]]:
    applies, plans = {}, {}
    for name, tool in bench.tools.items():
        work = stacks.flat(count) if name == CAISSON else stacks.peer_flat(count)
        applies[name], plans[name], folder = bench.apply_and_plan(tool, f"files-{count}", work)
        check_refresh(tool, folder)
    applies[FLOOR], plans[FLOOR] = floor(bench, stacks.flat(count).outputs)
    return applies, plans


def thousand_files(bench: Bench) -> list[Row]:
    applies, plans = side_by_side(bench, 1_000)
    return [
        race("No-op plan, 1,000 files", plans, Target(25, 100)),
        race("Apply, 1,000 files", applies, Target(15, 40)),
    ]


def one_file(bench: Bench) -> list[Row]:
    return [race("No-op plan, 1 file", side_by_side(bench, 1)[1], Target(8, 20))]


def scaling(shape: str, bench: Bench) -> list[Row]:
    applies, plans = [], []
    for size in SIZES:
        work = stacks.SHAPES[shape](size)
        applied, planned, _ = bench.apply_and_plan(bench.tools[CAISSON], f"{shape}-{size}", work)
        applies.append(applied)
        plans.append(planned)
    rows = []
    for command, times in (("No-op plan", plans), ("Apply", applies)):
        growth = max(larger / smaller for smaller, larger in pairwise(times))
        title = f"{command}, {shape}: {' / '.join(f'{size:,}' for size in SIZES)}"
        shown = {CAISSON: " / ".join(map(seconds_text, times))}
        rows.append(Row(title, shown, growth, "× per tenfold", Target(12, 10)))
    return rows


def peak_mib(bench: Bench, tool: Tool, work: Work) -> float:
    """The higher of an apply and the plan after it. Of a peer, only its largest process counts."""
    folder, file = bench.prepare(tool, f"memory-{len(work.outputs)}", work.inputs), bench.scratch / "peak"
    watched = tool.with_variables(PEAK_FILE=str(file))
    apply_afresh(watched, folder, work)
    applying = int(file.read_text())
    watched.plan(folder)
    return max(applying, int(file.read_text())) / 1024


def memory(bench: Bench) -> list[Row]:
    small = {
        CAISSON: peak_mib(bench, bench.tools[CAISSON], stacks.flat(1_000)),
        OPENTOFU: peak_mib(bench, bench.tools[OPENTOFU], stacks.peer_flat(1_000)),
    }
    large = {CAISSON: peak_mib(bench, bench.tools[CAISSON], stacks.flat(100_000))}
    return [peak_row("1,000", small, Target(60, 30)), peak_row("100,000", large, Target(1024, 400))]


def peak_row(size: str, peaks: dict[str, float], target: Target) -> Row:
    shown = {name: f"{mib:.0f} MiB" for name, mib in peaks.items()}
    return Row(f"Peak memory, {size} files", shown, peaks[CAISSON], " MiB", target)


def first_run(bench: Bench) -> list[Row]:
    work, cache = stacks.flat(1), bench.scratch / "empty-cache"
    folder = bench.prepare(bench.tools[CAISSON], "first-run", work.inputs)
    tool = bench.tools[CAISSON].with_variables(CAISSON_CACHE_DIR=str(cache))

    def measure() -> float:
        shutil.rmtree(cache, ignore_errors=True)
        return apply_afresh(tool, folder, work)

    seconds = bench.median(measure)
    return [Row("First apply, empty cache", {CAISSON: seconds_text(seconds)}, seconds, " s", Target(3, 1))]


@dataclass(frozen=True)
class Service:
    server: str
    objects: str
    # For each tool: its input files, given the server, a prefix for the names, and a count.
    inputs: dict[str, Callable[[Variables, str, int], Files]]
    list_names: Callable[[Variables], list[str]]


def config_map_names(server: Variables) -> list[str]:
    query = ["get", "configmaps", "--output=jsonpath={.items[*].metadata.name}", "--cache-dir="]
    return servers.run(servers.conda("kubectl"), f"--kubeconfig={server['TEST_KUBECONFIG']}", *query).split()


def role_names(server: Variables) -> list[str]:
    login = f"{server['TEST_POSTGRES_USER']}:{server['TEST_POSTGRES_PASSWORD']}"
    url = f"postgres://{login}@127.0.0.1:{server['TEST_POSTGRES_PORT']}/postgres"
    return servers.run(servers.conda("psql"), "-XAtc", "SELECT rolname FROM pg_roles", url).split()


KUBERNETES = Service(
    "kubernetes", "ConfigMaps", {CAISSON: stacks.config_maps, OPENTOFU: stacks.peer_config_maps}, config_map_names
)
POSTGRES = Service("postgres", "PostgreSQL roles", {CAISSON: stacks.roles, OPENTOFU: stacks.peer_roles}, role_names)


def against(service: Service, bench: Bench) -> list[Row]:
    applies, plans = {}, {}
    with serving(bench, service.server) as server:
        for name, inputs in service.inputs.items():
            tool = bench.tools[name].with_variables(PGPASSWORD=server.get("TEST_POSTGRES_PASSWORD", ""))
            prefix, limit = name.lower(), tool.parallelism(SERVICE_PARALLELISM)
            folder = bench.prepare(tool, service.server, inputs(server, prefix, SERVICE_OBJECTS))
            applies[name] = tool.apply(folder, limit)
            if {f"{prefix}{number}" for number in range(SERVICE_OBJECTS)} - set(service.list_names(server)):
                raise Failure(f"{name} did not make all the {service.objects}")
            plans[name] = bench.median(partial(tool.plan, folder, limit))
    work = f"{SERVICE_OBJECTS} {service.objects}"
    return [race(f"No-op plan, {work}", plans, None), race(f"Apply, {work}", applies, None)]


GROUPS: dict[str, Callable[[Bench], list[Row]]] = {
    "files": thousand_files,
    "one-file": one_file,
    **{shape: partial(scaling, shape) for shape in stacks.SHAPES},
    "memory": memory,
    "first-run": first_run,
    "catalog": lambda bench: measure_catalog(bench.tools[CAISSON], bench.scratch),
    "charts": lambda bench: measure_charts(bench.tools[CAISSON], bench.scratch),
    "kubernetes": partial(against, KUBERNETES),
    "postgres": partial(against, POSTGRES),
    "s3-state": measure_s3_state,
    "aws-queue": measure_queue,
    "openapi": measure_openapi,
}
