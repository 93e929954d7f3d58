"""Measures Caisson beside OpenTofu and Terraform, and fails if a "must reach" target is missed.

Run it with `make bench`, or `make bench ROWS="files chain"` for some groups of rows. The group
`charts` renders the charts in the folders that CAISSON_BENCH_CHARTS names, beside `helm template`.
"""

import argparse
import os
import platform
import signal
import sys
import tempfile
from pathlib import Path

import report
from measuring import Bench
from rows import GROUPS
from servers import Failure
from tools import find_tools


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--caisson", type=Path, default="target/release/caisson", help="default: %(default)s")
    parser.add_argument("--out", type=Path, default="target/bench", help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=11, help="the most runs for one figure (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=10, help="the time for one figure (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := [group for group in arguments.groups if group not in GROUPS]:
        parser.error(f"no group is called {unknown[0]}; choose from {', '.join(GROUPS)}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def main() -> int:
    arguments = read_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    arguments.out.mkdir(parents=True, exist_ok=True)
    rows: list[report.Row] = []
    loads = []
    # Not in /tmp, which is often held in memory, where a durable journal would cost nothing.
    with tempfile.TemporaryDirectory(prefix="caisson-bench-", dir=os.environ.get("TMPDIR", "/var/tmp")) as scratch:
        os.chmod(scratch, 0o711)
        tools = find_tools(arguments.caisson.resolve(), Path(scratch))
        bench = Bench(tools, Path(scratch), arguments.runs, arguments.seconds)
        versions = ", ".join(f"{name} {tool.version()}" for name, tool in tools.items())
        for group in dict.fromkeys(arguments.groups or GROUPS):
            print(group, file=sys.stderr)
            loads.append(f"{group} {os.getloadavg()[0]:.1f}")
            rows += GROUPS[group](bench)
            machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
            text = (
                f"{report.table(rows)}\n{versions}. {machine}.\nLoad average before each group: {', '.join(loads)}.\n"
            )
            (arguments.out / "results.md").write_text(text)
            (arguments.out / "results.svg").write_text(report.plot(rows))
    print(f"{text}\nThe table and the plot are in {arguments.out}.")
    return int(any(row.falls_short() for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
