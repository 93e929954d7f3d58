"""Reports what the `openapi` driver makes of four documents with no overlay. README.md says how to run it."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

import gitea_samples
import powerdns_samples
import vault_samples
from cycle import Cycle, Stack
from sample import Failure, Json, Sample, Samples, Server

# Each of these gives a server, and prepares on it what the samples need.
SERVERS: dict[str, Callable[[], tuple[Server, Samples]]] = {
    "gitea": gitea_samples.prepare,
    "vault": vault_samples.prepare,
    "powerdns": powerdns_samples.prepare,
}
DOCUMENTS = [*SERVERS, "github"]


@dataclass
class Tally:
    listed: int = 0
    # Each of these maps a type's name to a remark.
    not_inferred: dict[str, str] = field(default_factory=dict)
    lookups: dict[str, str] = field(default_factory=dict)
    completed: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    not_tried: dict[str, str] = field(default_factory=dict)


def driver_for(server: Server | None) -> Json:
    config = {"baseUrl": server.base_url if server else "https://github.test", "document": '${file("document")}'}
    if server is None:
        return {"source": "openapi", "config": config}
    credentials = [{"for": server.base_url, "headers": server.headers}]
    return {"source": "openapi", "config": config, "allow": {"http": [server.base_url]}, "credentials": credentials}


def is_only_for_lookups(description: Json) -> bool:
    # The description has no field that says so.
    return "There is no create" in description["details"]


def survey(name: str, arguments: argparse.Namespace, folder: Path) -> Tally:
    server, samples = SERVERS[name]() if name in SERVERS else (None, {})
    document = server.document() if server else Path(os.environ["TEST_GITHUB_DOCUMENT"]).read_text()
    (folder / "document").write_text(document)
    stack = Stack(arguments.binary.resolve(), folder, driver_for(server))
    if arguments.driver:
        shutil.copy(arguments.driver, folder / "openapi.wasm")
        stack.driver["source"] = "./openapi.wasm"
    stack.write()
    types = [entry["type"].removeprefix("api.") for entry in stack.run("types")]
    for unused in sorted(samples.keys() - types):
        print(f"warning: {name} has no type {unused}, so its sample is not used", file=sys.stderr)

    tally = Tally()
    for type_name in types:
        if not any(fnmatch(type_name, pattern) for pattern in arguments.types.split(",")):
            continue
        tally.listed += 1
        stack.write()
        try:
            description = stack.run("types", f"api.{type_name}")
        except Failure as failure:
            tally.not_inferred[type_name] = str(failure)
            continue
        sample = samples.get(type_name, "it has no sample")
        if not isinstance(sample, Sample) and is_only_for_lookups(description):
            tally.lookups[type_name] = ""
        elif server is None or not isinstance(sample, Sample):
            tally.not_tried[type_name] = str(sample) if server else ""
        elif reason := Cycle(stack, server, type_name, sample).run():
            tally.failed[type_name] = reason
        else:
            tally.completed[type_name] = "" if sample.change else "it has no update step"
    return tally


def print_types(name: str, tally: Tally) -> None:
    groups = {
        "complete the cycle": tally.completed,
        "fail": tally.failed,
        "are not tried": tally.not_tried,
        "can only be looked up": tally.lookups,
        "are listed, but cannot be inferred": tally.not_inferred,
    }
    for title, remarks in groups.items():
        if remarks:
            print(f"{name}: {len(remarks)} {title}")
        for type_name, remark in remarks.items():
            print(f"  {type_name}: {remark}" if remark else f"  {type_name}")
    print(flush=True)


def print_table(tallies: dict[str, Tally]) -> None:
    print(
        "| Document | Inferred | Only for lookups | Complete the cycle | Of those, with no update | Fail | Not tried |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, tally in tallies.items():
        without_update = sum(1 for remark in tally.completed.values() if remark)
        counts = [tally.listed - len(tally.not_inferred), len(tally.lookups), len(tally.completed), without_update]
        counts += [len(tally.failed), len(tally.not_tried)]
        print(f"| {name} | {' | '.join(map(str, counts))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", nargs="*", default=DOCUMENTS, help=f"any of {', '.join(DOCUMENTS)}")
    parser.add_argument("--types", default="*", help="patterns for the types' names, separated by commas")
    parser.add_argument("--binary", type=Path, default=Path("target/release/caisson"))
    parser.add_argument("--driver", type=Path, help="a component to use in place of the built-in driver")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.documents if name not in DOCUMENTS]:
        parser.error(f"no document is called {unknown[0]}; choose from {', '.join(DOCUMENTS)}")

    tallies = {}
    for name in arguments.documents:
        with tempfile.TemporaryDirectory(prefix="caisson-survey-") as folder:
            tallies[name] = survey(name, arguments, Path(folder))
        print_types(name, tallies[name])
    print_table(tallies)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
