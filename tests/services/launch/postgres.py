"""Starts PostgreSQL, and PgBouncer in front of it."""

import os
import secrets
import subprocess

from launch.installation import CACHE, conda, install, run
from launch.server import Server, Variables, reserve_port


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
