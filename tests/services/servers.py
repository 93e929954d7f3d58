#!/usr/bin/env python3
"""Runs a command beside real servers on loopback, installing them first if need be.

    tests/services/servers.py [--only postgres,minio] [-- COMMAND...]

With no command it only installs. The command finds the servers through the
`TEST_*` variables that each `start_*` function in `launch/` returns, and
`psql` and `kubectl` on its PATH. CAISSON_SERVICES_CACHE moves the installation.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from launch.aws import start_cloud_control, start_minio, start_ministack, start_moto
from launch.gitea import start_gitea
from launch.github import start_github
from launch.installation import CACHE, HELM, Failure, conda, create_conda_environment, install, install_once, run
from launch.kubernetes import start_kubernetes
from launch.postgres import start_postgres
from launch.powerdns import start_powerdns
from launch.registry import start_registry
from launch.server import Server, Variables
from launch.vault import start_vault

# The benchmarks start servers through these.
__all__ = [
    "CACHE",
    "HELM",
    "SERVERS",
    "Failure",
    "Server",
    "Variables",
    "conda",
    "create_conda_environment",
    "install",
    "install_once",
    "run",
]

# Each server's installer and how it starts.
SERVERS: dict[str, tuple[str, Callable[[Server], Variables]]] = {
    "postgres": ("conda", start_postgres),
    "kubernetes": ("conda", start_kubernetes),
    "gitea": ("conda", start_gitea),
    "minio": ("conda", start_minio),
    "ministack": ("ministack", start_ministack),
    "moto": ("aws-python", start_moto),
    "cloudcontrol": ("aws-python", start_cloud_control),
    "registry": ("registry", start_registry),
    "vault": ("vault", start_vault),
    "powerdns": ("powerdns", start_powerdns),
    "github": ("github", start_github),
}


def run_beside(names: list[str], command: list[str]) -> int:
    variables = os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}
    variables["PATH"] = f"{CACHE / 'conda/clients'}{os.pathsep}{variables['PATH']}"
    with tempfile.TemporaryDirectory(prefix="caisson-services-") as scratch, ThreadPoolExecutor(len(SERVERS)) as pool:
        os.chmod(scratch, 0o711)
        servers = {name: Server(Path(scratch, name)) for name in names}
        starts = [pool.submit(SERVERS[name][1], server) for name, server in servers.items()]
        try:
            for start in starts:
                variables |= start.result()
            with subprocess.Popen(command, env=variables) as child:
                try:
                    return child.wait()
                finally:
                    child.terminate()
        finally:
            # A start that is still under way would spawn its server after the stop.
            for start in starts:
                start.exception()
            list(pool.map(Server.stop, servers.values()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default=",".join(SERVERS), help="which servers (default: %(default)s)")
    parser.add_argument("command", nargs="*")
    arguments = parser.parse_args()
    names = list(dict.fromkeys(arguments.only.split(",")))
    if unknown := [name for name in names if name not in SERVERS]:
        parser.error(f"no server is called {unknown[0]}; choose from {', '.join(SERVERS)}")

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    installations = {SERVERS[name][0] for name in names}
    if "postgres" in names:
        installations.add("pgbouncer")
    if "registry" in names:
        installations.add("helm")
    with ThreadPoolExecutor() as pool:
        list(pool.map(install, installations))
    return run_beside(names, arguments.command) if arguments.command else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
