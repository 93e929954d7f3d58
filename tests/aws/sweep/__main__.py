"""Creates, updates, replaces and deletes an object of each type on the stand-in, with an empty plan after each step.

The run fails if a type fails that known_failures.txt does not list, or if a listed type does not fail as listed.
"""

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from random import Random

from standin.registry import find_type, provisionable_types
from standin.values import NoValue

from sweep.batch import Failure, sweep_batch
from sweep.cases import Case, make_case

KNOWN_FAILURES = Path(__file__).with_name("known_failures.txt")
BATCH_SIZE = 100


def main() -> int:
    parser = argparse.ArgumentParser(prog="sweep", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="the types, such as 'AWS::SQS::*' (default: all)")
    parser.add_argument("--sample", type=int, metavar="COUNT", help="take only this many of them")
    parser.add_argument("--seed", type=int, default=0, help="picks the sample")
    parser.add_argument("--variant", type=int, default=0, help="picks the configs; the known failures are those of 0")
    parser.add_argument("--show", action="store_true", help="print the configs, and apply nothing")
    arguments = parser.parse_args()

    known = read_known_failures()
    names = provisionable_types()
    if strangers := known.keys() - names:
        parser.error(f"{KNOWN_FAILURES.name} lists {min(strangers)}, which is not a provisionable type")
    names = [name for name in names if any(fnmatchcase(name, pattern) for pattern in arguments.patterns)]
    if arguments.sample is not None:
        names = sorted(Random(arguments.seed).sample(names, min(arguments.sample, len(names))))
    if not names:
        parser.error("no provisionable type is selected")

    cases, failures = make_cases(names, arguments.variant)
    if arguments.show:
        for case in cases:
            print(case.resource_type.name, *map(json.dumps, (case.created, case.updated, case.replaced)), sep="\n")
        return 0
    batches = [cases[start : start + BATCH_SIZE] for start in range(0, len(cases), BATCH_SIZE)]
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(sweep_batch, batches):
            failures |= found
    return report(names, cases, failures, known, exact=arguments.variant == 0)


def read_known_failures() -> dict[str, str]:
    """Returns the step at which each listed type fails."""
    lines = KNOWN_FAILURES.read_text().splitlines()
    return dict(line.split() for line in lines if line and not line.startswith("#"))


def make_cases(names: list[str], variant: int) -> tuple[list[Case], dict[str, Failure]]:
    cases, failures = [], {}
    for name in names:
        try:
            cases.append(make_case(find_type(name), variant))
        except NoValue as error:
            failures[name] = Failure("config", str(error))
    return cases, failures


def report(
    names: list[str], cases: list[Case], failures: dict[str, Failure], known: dict[str, str], exact: bool
) -> int:
    surprises = 0
    for name in names:
        failure = failures.get(name)
        if failure is not None and failure.step != known.get(name):
            print(f"{name} {failure.step}: {failure.reason}")
            surprises += 1
        elif failure is None and name in known and exact:
            print(f"{name} passes: take it out of {KNOWN_FAILURES.name}")
            surprises += 1
    passed = [case for case in cases if case.resource_type.name not in failures]
    updated = sum(case.updated != case.created for case in passed)
    forced = sum(case.replaced != case.updated for case in passed)
    print(f"{len(passed)} of {len(names)} types passed, and {surprises} did not do as {KNOWN_FAILURES.name} says.")
    print(f"Of those that passed, {updated} had something to update, and {forced} an edit that forces a replacement.")
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())
