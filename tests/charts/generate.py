"""Makes up templates and values from a seed, and compares what Helm and Caisson render from them.

    python3 tests/charts/generate.py --seed 1 --count 2000
    python3 tests/charts/generate.py --record

It needs `helm` on the PATH, and contacts no server. A case agrees if both give the same text, or if both fail.
Each case that differs is printed as a line for a file in `recorded/`, and the script then exits with 1.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from cases import Cases
from probe import HERE, Case, Outcome, render

# Caisson says this when it fails through a fault of its own, which never counts as agreement.
SIGNS_OF_A_BUG = ("bug in Caisson", "panicked")


def find_program(name: str) -> str:
    program = shutil.which(name)
    if program is None:
        sys.exit(f"cannot find the program {name}")
    return str(Path(program).resolve())


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    return {"error": True} if outcome.text is None else {"expect": outcome.text}


def case_json(case: Case, outcome: Outcome) -> dict[str, Any]:
    line: dict[str, Any] = {"template": case.template}
    if case.values is not None:
        line["values"] = case.values
    if case.flags:
        line["flags"] = case.flags
    return line | outcome_json(outcome)


def record(file: Path, helm: list[str]) -> None:
    """Rewrites only `expect` and `error` in each line, so no case is ever dropped."""
    lines = [json.loads(line) for line in file.read_bytes().splitlines()]
    cases = [Case(line["template"], line.get("values"), tuple(line.get("flags", ()))) for line in lines]
    written = []
    for line, case, outcome in zip(lines, cases, render(helm, cases), strict=True):
        notes = {key: line[key] for key in ("differs", "caisson") if key in line}
        written.append(json.dumps(case_json(case, outcome) | notes) + "\n")
    file.write_text("".join(written))
    print(f"{file.name}: {len(cases)} cases")


def compare(cases: list[Case], helm: list[str], caisson: list[str]) -> bool:
    differing = both_failed = 0
    for case, theirs, ours in zip(cases, render(helm, cases), render(caisson, cases), strict=True):
        if theirs.text != ours.text or any(sign in ours.message for sign in SIGNS_OF_A_BUG):
            differing += 1
            print(json.dumps(case_json(case, theirs) | {"caisson": outcome_json(ours)}))
        elif theirs.text is None:
            both_failed += 1
    agreed = len(cases) - differing
    print(f"{agreed} of {len(cases)} cases agree, and in {both_failed} of those both fail", file=sys.stderr)
    return differing == 0


def main() -> None:
    families = list(Cases(0).families)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--only", choices=families, nargs="+", default=families, help="the families of cases")
    parser.add_argument("--caisson", default=str(HERE / "../../target/release/caisson"), help="the binary")
    parser.add_argument("--record", type=Path, nargs="*", metavar="FILE", help="record these files again, or all")
    arguments = parser.parse_args()

    helm = [find_program("helm"), "template"]
    if arguments.record is not None:
        for file in arguments.record or sorted(HERE.glob("recorded/*.jsonl")):
            record(file, helm)
        return
    source = Cases(arguments.seed)
    cases = [source.next(arguments.only) for _ in range(arguments.count)]
    if not compare(cases, helm, [find_program(arguments.caisson), "chart", "render"]):
        sys.exit(1)


if __name__ == "__main__":
    main()
