#!/usr/bin/env python3
"""Runs a command beside real servers on loopback, installing them first if need be.

    tests/services/servers.py [--only postgres,minio] [-- COMMAND...]

With no command it only installs. The command finds the servers through the
`TEST_*` variables that each `start_*` function returns, and `psql` and
`kubectl` on its PATH. CAISSON_SERVICES_CACHE moves the installation.
"""

import argparse
import fcntl
import json
import os
import re
import secrets
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONDA_PACKAGES = ["postgresql=18", "etcd", "kubernetes-server=1.34", "kubernetes-client=1.34", "gitea", "minio-server"]
HELM_PACKAGE = "kubernetes-helm=4.2.0"
MINISTACK = "ministack==1.5.33"
# Not under $HOME: PostgreSQL and Gitea refuse root, and `nobody` must be able to run them.
CACHE = Path(os.environ.get("CAISSON_SERVICES_CACHE", f"/var/tmp/caisson-services-{os.geteuid()}"))
HELM = CACHE / "helm/bin/helm"
NOBODY = 65534 if os.geteuid() == 0 else None
START_SECONDS = 240

Variables = dict[str, str]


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


def install_ministack(folder: Path) -> None:
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", "--no-compile", MINISTACK)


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


INSTALLERS: dict[str, tuple[Callable[[Path], None], str]] = {
    "conda": (install_conda, " ".join(CONDA_PACKAGES)),
    "helm": (install_helm, HELM_PACKAGE),
    "ministack": (install_ministack, MINISTACK),
    "pgbouncer": (install_pgbouncer, "pgbouncer"),
    "registry": (install_registry, "docker-registry"),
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


def answers(url: str, ca: Path | None = None, token: str | None = None) -> bool:
    context = ssl.create_default_context(cafile=ca) if ca else None
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    headers = {"Authorization": f"Bearer {token}"} if token else {}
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


def postgres_answers(port: str) -> bool:
    return subprocess.call([conda("pg_isready"), "--quiet", "-h", "127.0.0.1", "-p", port]) == 0


# Each PgBouncer in front of PostgreSQL, and how it differs from the others. Its port is in TEST_PGBOUNCER_NAME_PORT.
POOLERS: dict[str, Variables] = {
    "session": {"pool_mode": "session"},
    "transaction": {"pool_mode": "transaction"},
    "statement": {"pool_mode": "statement"},
    "rotating": {"pool_mode": "transaction", "server_round_robin": "1"},
    # Every client of these two gets the one session, just as the client before left it.
    "single_session": {"pool_mode": "session", "default_pool_size": "1", "server_reset_query": ""},
    "single_transaction": {"pool_mode": "transaction", "default_pool_size": "1"},
    "self_signed": {"client_tls_cert_file": "self-signed.crt"},
    "misnamed": {"client_tls_cert_file": "misnamed.crt", "client_tls_key_file": "misnamed.key"},
    "plain": {"client_tls_cert_file": "plain.crt"},
    "plain_tls12": {"client_tls_cert_file": "plain.crt", "client_tls_protocols": "tlsv1.2"},
}


def certify_by_hand(server: Server) -> None:
    """Makes the kinds of certificate that database servers often have, and that the rules of the web refuse."""
    server.certify("misnamed", "/CN=other", "subjectAltName=DNS:db.internal.test")
    # These two have only a common name. The first is marked as an authority's, and the second has no extensions.
    subject = ["-key", "server.key", "-subj", "/CN=localhost"]
    run("openssl", "req", "-x509", "-days", "2", *subject, "-out", "self-signed.crt", cwd=server.folder)
    run("openssl", "req", "-new", *subject, "-out", "plain.csr", cwd=server.folder)
    issuer = ["-CA", "ca.crt", "-CAkey", "ca.key", "-CAcreateserial"]
    run("openssl", "x509", "-req", "-days", "2", "-in", "plain.csr", *issuer, "-out", "plain.crt", cwd=server.folder)


def start_pgbouncer(server: Server, name: str, postgres_port: str) -> str:
    port = str(reserve_port())
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "scram-sha-256",
        "auth_file": "pooler-logins",
        "admin_users": "hosted",
        "client_tls_sslmode": "require",
        "client_tls_cert_file": "server.crt",
        "client_tls_key_file": "server.key",
        "server_tls_sslmode": "verify-ca",
        "server_tls_ca_file": "ca.crt",
        "max_client_conn": "400",
    }
    lines = ["[databases]", f"* = host=127.0.0.1 port={postgres_port}", "[pgbouncer]"]
    lines += [f"{key} = {value}" for key, value in (settings | POOLERS[name]).items()]
    file = server.write(f"{name}.ini", "\n".join(lines) + "\n")
    libraries = os.pathsep.join(str(folder) for folder in (CACHE / "pgbouncer").glob("usr/lib/*-linux-*"))
    command = ["env", f"LD_LIBRARY_PATH={libraries}", str(CACHE / "pgbouncer/usr/sbin/pgbouncer")]
    server.serve(*command, file, ready=lambda: postgres_answers(port))
    return port


def start_postgres(server: Server) -> Variables:
    install("pgbouncer")
    port, password, hosted_password = str(reserve_port()), secrets.token_hex(12), secrets.token_hex(12)
    server.certify_loopback()
    certify_by_hand(server)
    server.write("password", password)
    server.write("pooler-logins", f'"admin" "{password}"\n"hosted" "{hosted_password}"\n')
    server.leave_root()
    login = ["-U", "admin", "--pwfile=password", "-A", "scram-sha-256"]
    server.prepare(conda("initdb"), "-D", "data", *login, "--no-sync", "-E", "UTF8", "--locale=C")
    server.write("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256\n")
    settings = {
        "listen_addresses": "127.0.0.1",
        "port": port,
        "unix_socket_directories": "",
        "ssl": "on",
        "ssl_cert_file": server.folder / "server.crt",
        "ssl_key_file": server.folder / "server.key",
        "fsync": "off",
        # The poolers keep idle connections to every database that a test has used.
        "max_connections": "500",
    }
    flags = [f"--{name}={value}" for name, value in settings.items()]
    server.serve(conda("postgres"), "-D", "data", *flags, ready=lambda: postgres_answers(port))

    # Hosted services give their customers a login like this one, and no superuser.
    hosted = f"CREATE ROLE hosted LOGIN CREATEROLE CREATEDB PASSWORD '{hosted_password}';"
    hosted += "ALTER ROLE hosted SET createrole_self_grant = 'set, inherit'"
    server.prepare(conda("psql"), "-Xqc", hosted, f"postgres://admin:{password}@127.0.0.1:{port}/postgres")
    variables = {
        "TEST_POSTGRES_PORT": port,
        "TEST_POSTGRES_USER": "admin",
        "TEST_POSTGRES_PASSWORD": password,
        "TEST_POSTGRES_HOSTED_USER": "hosted",
        "TEST_POSTGRES_HOSTED_PASSWORD": hosted_password,
        "TEST_POSTGRES_CA": str(server.folder / "ca.crt"),
        "TEST_PGBOUNCER_SELF_SIGNED_CERTIFICATE": str(server.folder / "self-signed.crt"),
    }
    for name in POOLERS:
        variables[f"TEST_PGBOUNCER_{name.upper()}_PORT"] = start_pgbouncer(server, name, port)
    return variables


def start_etcd(server: Server) -> str:
    clients, peers = (f"http://127.0.0.1:{reserve_port()}" for _ in range(2))
    server.serve(
        conda("etcd"),
        "--data-dir=etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        ready=lambda: answers(f"{clients}/health"),
    )
    return clients


CONTROLLERS = [
    "clusterrole-aggregation",
    "deployment",
    "garbagecollector",
    "job",
    "namespace",
    "pv-protection",
    "pvc-protection",
    "replicaset",
    "resourcequota",
    "serviceaccount",
    "statefulset",
]


def start_controllers(server: Server, kubeconfig: Path, ready: Callable[[], bool]) -> None:
    """There is no scheduler and no kubelet, so pods are made but stay Pending."""
    server.serve(
        conda("kube-controller-manager"),
        f"--kubeconfig={kubeconfig}",
        f"--controllers={','.join(CONTROLLERS)}",
        "--leader-elect=false",
        "--bind-address=127.0.0.1",
        "--secure-port=0",
        ready=ready,
    )


def start_kubernetes(server: Server) -> Variables:
    port, token = reserve_port(), secrets.token_hex(16)
    url, ca = f"https://127.0.0.1:{port}", server.folder / "ca.crt"
    server.certify_loopback()
    server.certify("client", "/O=system:masters/CN=certified", "extendedKeyUsage=clientAuth")
    run("openssl", "genrsa", "-out", server.folder / "accounts.key", "2048")
    server.write("tokens.csv", f"{token},admin,1,system:masters\n")
    server.serve(
        conda("kube-apiserver"),
        f"--etcd-servers={start_etcd(server)}",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--tls-cert-file=server.crt",
        "--tls-private-key-file=server.key",
        "--client-ca-file=ca.crt",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.0.0.0/24",
        f"--service-account-issuer={url}",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--disable-admission-plugins=ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
        ready=lambda: answers(f"{url}/readyz", ca, token),
    )
    certificate, key = str(server.folder / "client.crt"), str(server.folder / "client.key")
    users = {"token": {"token": token}, "certificate": {"client-certificate": certificate, "client-key": key}}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "token",
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(ca)}}],
        "users": [{"name": name, "user": user} for name, user in users.items()],
        "contexts": [{"name": name, "context": {"cluster": "test", "user": name}} for name in users],
    }
    kubeconfig_file = server.write("kubeconfig", json.dumps(kubeconfig))
    # The controllers have no port to ask. This account exists once they have begun to work.
    account = f"{url}/api/v1/namespaces/default/serviceaccounts/default"
    start_controllers(server, kubeconfig_file, ready=lambda: answers(account, ca, token))
    return {
        "TEST_KUBERNETES_URL": url,
        "TEST_KUBERNETES_TOKEN": token,
        "TEST_KUBERNETES_CA": str(ca),
        # It has two contexts, `token` and `certificate`.
        "TEST_KUBECONFIG": str(kubeconfig_file),
    }


GITEA_SETTINGS = """[server]
HTTP_ADDR=127.0.0.1
HTTP_PORT={port}
DISABLE_SSH=true
OFFLINE_MODE=true
[database]
DB_TYPE=sqlite3
SQLITE_JOURNAL_MODE=WAL
[security]
INSTALL_LOCK=true
DISABLE_WEBHOOKS=true
[cron.update_checker]
ENABLED=false
[mirror]
ENABLED=false
"""


def start_gitea(server: Server) -> Variables:
    port = reserve_port()
    url = f"http://127.0.0.1:{port}"
    settings = server.write("app.ini", GITEA_SETTINGS.format(port=port))
    server.leave_root()
    gitea: list[str | Path] = [conda("gitea"), "-w", server.folder, "-c", settings]
    server.prepare(*gitea, "migrate")
    account = ["--username=tester", f"--password={secrets.token_hex(12)}", "--email=tester@example.test"]
    server.prepare(*gitea, "admin", "user", "create", "--admin", "--must-change-password=false", *account)
    server.prepare(*gitea, "admin", "user", "generate-access-token", "-u", "tester", "--scopes=all", "--raw")
    token = server.log().split()[-1]
    server.serve(*gitea, "web", ready=lambda: answers(f"{url}/api/healthz"))
    return {"TEST_GITEA_URL": url, "TEST_GITEA_TOKEN": token}


def start_minio(server: Server) -> Variables:
    address, key, secret = f"127.0.0.1:{reserve_port()}", "tester", secrets.token_hex(20)
    server.variables |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    server.variables |= {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": secret}
    command = ["server", "data", "--address", address, "--certs-dir", "certs"]
    server.serve(conda("minio"), *command, ready=lambda: answers(f"http://{address}/minio/health/cluster"))
    return {"TEST_MINIO_URL": f"http://{address}", "TEST_MINIO_KEY": key, "TEST_MINIO_SECRET": secret}


def start_ministack(server: Server) -> Variables:
    port = reserve_port()
    url = f"http://127.0.0.1:{port}"
    server.variables |= {"BIND_HOST": "127.0.0.1", "GATEWAY_PORT": str(port), "AWS_EC2_METADATA_DISABLED": "true"}
    server.variables |= {"SFTP_ENABLED": "0", "IOT_MTLS_ENABLED": "0"}
    # A socket that does not exist keeps it away from a real Docker engine.
    server.variables["DOCKER_HOST"] = f"unix://{server.folder}/none.sock"
    server.serve(CACHE / "ministack/bin/ministack", ready=lambda: answers(f"{url}/_ministack/health"))
    return {"TEST_MINISTACK_URL": url}


def start_registry(server: Server) -> Variables:
    address = f"127.0.0.1:{reserve_port()}"
    settings = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": "data"}}, "http": {"addr": address}}
    command = ["serve", str(server.write("config.yml", json.dumps(settings)))]
    server.serve(CACHE / "registry/usr/bin/docker-registry", *command, ready=lambda: answers(f"http://{address}/v2/"))
    return {"TEST_REGISTRY": address, "TEST_HELM": str(HELM)} | start_private_registry(server)


def start_private_registry(server: Server) -> Variables:
    """Starts a second registry, which wants a login for every request."""
    address = f"127.0.0.1:{reserve_port()}"
    # The registry takes only bcrypt, which Python's library lacks. This is the hash of `test-password`.
    logins = server.write("htpasswd", "tester:$2b$04$abcdefghijklmnopqrstuuobFaEJANklW4I6zZpcLRbXjrME4Qa2m\n")
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": "private-data"}},
        "http": {"addr": address, "relativeurls": True},
        "auth": {"htpasswd": {"realm": "test", "path": str(logins)}},
    }
    command = ["serve", str(server.write("private.yml", json.dumps(settings)))]
    server.serve(CACHE / "registry/usr/bin/docker-registry", *command, ready=lambda: answers(f"http://{address}/"))
    return {"TEST_PRIVATE_REGISTRY": address, "TEST_PRIVATE_REGISTRY_PASSWORD": "test-password"}


# Each server's installer and how it starts.
SERVERS: dict[str, tuple[str, Callable[[Server], Variables]]] = {
    "postgres": ("conda", start_postgres),
    "kubernetes": ("conda", start_kubernetes),
    "gitea": ("conda", start_gitea),
    "minio": ("conda", start_minio),
    "ministack": ("ministack", start_ministack),
    "registry": ("registry", start_registry),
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
