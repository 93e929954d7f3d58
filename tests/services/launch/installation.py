"""Installs the servers' programs, once, in a folder that later runs share."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

CONDA_PACKAGES = ["postgresql=18", "etcd", "kubernetes-server=1.34", "kubernetes-client=1.34", "gitea", "minio-server"]
HELM_PACKAGE = "kubernetes-helm=4.2.0"
VAULT_PACKAGE = "vault=2.0.1"
MINISTACK = "ministack==1.5.33"
GITHUB_PACKAGE = "@octokit/openapi@24.0.0"
# Not under $HOME: PostgreSQL and Gitea refuse root, and `nobody` must be able to run them.
CACHE = Path(os.environ.get("CAISSON_SERVICES_CACHE", f"/var/tmp/caisson-services-{os.geteuid()}"))
HELM = CACHE / "helm/bin/helm"
GITHUB_DOCUMENT = CACHE / "github/api.github.com.json"
AWS_TESTS = Path(__file__).resolve().parents[2] / "aws"
AWS_REQUIREMENTS = AWS_TESTS / "requirements.txt"
AWS_PYTHON = CACHE / "aws-python/bin/python"


class Failure(Exception):
    """A server could not be installed or started."""


def run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Failure(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def create_conda_environment(folder: Path, packages: list[str]) -> None:
    if shutil.which("micromamba") is None:
        raise Failure("the test servers come from conda-forge: install micromamba and put it on PATH")
    run("micromamba", "create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", *packages)


def install_conda(folder: Path) -> None:
    create_conda_environment(folder, CONDA_PACKAGES)
    (folder / "clients").mkdir()
    for client in ("psql", "kubectl"):
        (folder / "clients" / client).symlink_to(folder / "bin" / client)


def install_helm(folder: Path) -> None:
    create_conda_environment(folder, [HELM_PACKAGE])


def install_vault(folder: Path) -> None:
    create_conda_environment(folder, [VAULT_PACKAGE])


def install_ministack(folder: Path) -> None:
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", "--no-compile", MINISTACK)


def install_aws_python(folder: Path) -> None:
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", "--no-compile", "--no-deps", "--requirement", AWS_REQUIREMENTS)


def describe_aws_python() -> str:
    digest = hashlib.sha256(AWS_REQUIREMENTS.read_bytes()).hexdigest()
    return f"tests/aws/requirements.txt ({digest[:12]})"


def unpack_debian_packages(folder: Path, packages: list[str]) -> None:
    """Unpacks the packages into the folder, since installing them would start system services."""
    if shutil.which("apt-get") is None:
        raise Failure(f"{packages[0]} comes from Debian's package, which needs apt-get")
    folder.mkdir(exist_ok=True)
    try:
        run("apt-get", "download", *packages, cwd=folder)
    except Failure:
        run("apt-get", "update")
        run("apt-get", "download", *packages, cwd=folder)
    for archive in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", archive, folder)


def install_registry(folder: Path) -> None:
    unpack_debian_packages(folder, ["docker-registry"])


def install_pgbouncer(folder: Path) -> None:
    unpack_debian_packages(folder, ["pgbouncer"])
    # These two libraries are not part of a minimal system, and their packages' names differ between releases.
    dependencies = run("dpkg-deb", "--field", next(folder.glob("pgbouncer_*.deb")), "Depends")
    unpack_debian_packages(folder, re.findall(r"\blib(?:c-?ares|event)[\w.-]*", dependencies))


def install_powerdns(folder: Path) -> None:
    unpack_debian_packages(folder, ["pdns-server", "pdns-backend-sqlite3"])
    # As for PgBouncer, the names of the libraries that a minimal system lacks differ between releases.
    dependencies = run("dpkg-deb", "--field", next(folder.glob("pdns-server_*.deb")), "Depends")
    unpack_debian_packages(folder, re.findall(r"\blib(?:boost|luajit-|sodium)[\w.-]*", dependencies))


def install_github_document(folder: Path) -> None:
    """Keeps one file of the package, which unpacks to 416 MB."""
    if shutil.which("npm") is None:
        raise Failure("GitHub's OpenAPI document comes from npm: install Node.js and put it on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        run("npm", "pack", "--ignore-scripts", "--no-update-notifier", GITHUB_PACKAGE, cwd=Path(scratch))
        with tarfile.open(next(Path(scratch).glob("*.tgz")), "r|gz") as archive:
            for member in archive:
                if member.name == f"package/generated/{GITHUB_DOCUMENT.name}" and (text := archive.extractfile(member)):
                    folder.mkdir()
                    (folder / GITHUB_DOCUMENT.name).write_bytes(text.read())
                    return
    raise Failure(f"{GITHUB_PACKAGE} has no {GITHUB_DOCUMENT.name}")


INSTALLERS: dict[str, tuple[Callable[[Path], None], str]] = {
    "aws-python": (install_aws_python, describe_aws_python()),
    "conda": (install_conda, " ".join(CONDA_PACKAGES)),
    "github": (install_github_document, GITHUB_PACKAGE),
    "helm": (install_helm, HELM_PACKAGE),
    "ministack": (install_ministack, MINISTACK),
    "pgbouncer": (install_pgbouncer, "pgbouncer"),
    "powerdns": (install_powerdns, "pdns-server"),
    "registry": (install_registry, "docker-registry"),
    "vault": (install_vault, VAULT_PACKAGE),
}


def install(name: str) -> None:
    install_once(name, *INSTALLERS[name])


def install_once(name: str, installer: Callable[[Path], None], wanted: str) -> None:
    os.umask(0o022)
    CACHE.mkdir(parents=True, exist_ok=True)
    if CACHE.stat().st_uid != os.geteuid():
        raise Failure(f"{CACHE} belongs to another user: set CAISSON_SERVICES_CACHE to a folder of your own")
    folder = CACHE / name
    stamp = folder / "installed"
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == wanted:
            return
        print(f"installing {wanted} in {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        installer(folder)
        stamp.write_text(wanted)


def conda(program: str) -> Path:
    return CACHE / "conda/bin" / program
