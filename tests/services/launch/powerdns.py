"""Starts PowerDNS's authoritative server, on SQLite."""

import os
import secrets
import sqlite3
from contextlib import closing

from launch.installation import CACHE
from launch.server import Server, Variables, answers, reserve_port

ROOT = CACHE / "powerdns"


def start_powerdns(server: Server) -> Variables:
    port, dns_port = reserve_port(), reserve_port()
    url = f"http://127.0.0.1:{port}"
    key = secrets.token_hex(12)
    database = server.folder / "zones.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(next(ROOT.rglob("schema.sqlite3.sql")).read_text())
    libraries = [*ROOT.glob("usr/lib/*-linux-*"), *ROOT.glob("lib/*-linux-*")]
    server.variables["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, libraries))
    server.serve(
        ROOT / "usr/sbin/pdns_server",
        "--no-config",
        f"--module-dir={next(ROOT.glob('usr/lib/*/pdns'))}",
        "--launch=gsqlite3",
        f"--gsqlite3-database={database}",
        "--gsqlite3-dnssec=yes",
        f"--socket-dir={server.folder}",
        "--local-address=127.0.0.1",
        f"--local-port={dns_port}",
        "--api=yes",
        f"--api-key={key}",
        "--webserver-address=127.0.0.1",
        f"--webserver-port={port}",
        # An empty suffix turns off the check for security updates.
        "--security-poll-suffix=",
        ready=lambda: answers(f"{url}/api/v1/servers", api_key=key),
    )
    return {"TEST_POWERDNS_URL": url, "TEST_POWERDNS_KEY": key, "TEST_POWERDNS_DNS_PORT": str(dns_port)}
