"""One server's folder, ports and processes."""

import os
import signal
import socket
import ssl
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from launch.installation import Failure, run

NOBODY = 65534 if os.geteuid() == 0 else None
START_SECONDS = 240

Variables = dict[str, str]

RESERVATIONS: list[socket.socket] = []


def reserve_port() -> int:
    """Returns a port that the system gives to nobody else for as long as this process lives.

    The socket stays bound and never listens. Linux lets a server bind and listen beside it,
    because both set SO_REUSEADDR.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    RESERVATIONS.append(reservation)
    port: int = reservation.getsockname()[1]
    return port


def answers(url: str, ca: Path | None = None, token: str | None = None, api_key: str | None = None) -> bool:
    context = ssl.create_default_context(cafile=ca) if ca else None
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    if api_key:
        headers["X-API-Key"] = api_key
    try:
        with opener.open(urllib.request.Request(url, headers=headers), timeout=5):
            return True
    except OSError:
        return False


class Server:
    """One server's folder and processes."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.user: int | None = None
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}
        self.processes: list[subprocess.Popen[bytes]] = []

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def certify(self, name: str, subject: str, *extensions: str) -> None:
        """Writes NAME.key and NAME.crt, signed by ca.crt unless that is what is being made."""
        issuer = [] if name == "ca" else ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
        added = [word for extension in extensions for word in ("-addext", extension)]
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        output = ["-days", "2", "-subj", subject, "-out", f"{name}.crt"]
        run("openssl", "req", "-x509", *key, *output, *issuer, *added, cwd=self.folder)

    def certify_loopback(self) -> None:
        self.certify("ca", "/CN=test-ca", "keyUsage=keyCertSign")
        self.certify("server", "/CN=localhost", "subjectAltName=IP:127.0.0.1,DNS:localhost")

    def leave_root(self) -> None:
        if NOBODY is not None:
            for path in [self.folder, *self.folder.rglob("*")]:
                os.chown(path, NOBODY, NOBODY)
            self.user = NOBODY
        self.variables["USER"] = "nobody"

    def spawn(self, *command: str | Path) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                user=self.user,
                group=self.user,
                extra_groups=None if self.user is None else [],
            )
        self.processes.append(process)
        return process

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def prepare(self, *command: str | Path) -> None:
        if self.spawn(*command).wait() != 0:
            raise Failure(f"{command[0]} failed:\n{self.log()[-4000:]}")

    def serve(self, *command: str | Path, ready: Callable[[], bool]) -> None:
        process = self.spawn(*command)
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"{command[0]} did not start:\n{self.log()[-4000:]}")
            time.sleep(0.25)

    def stop(self) -> None:
        for process in reversed(self.processes):
            process.send_signal(signal.SIGINT)
            try:
                process.wait(timeout=3)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
