"""Starts two OCI registries: an open one, and one that wants a login."""

import json

from launch.installation import CACHE, HELM
from launch.server import Server, Variables, answers, reserve_port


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
