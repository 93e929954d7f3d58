"""Starts Vault, which keeps everything in memory."""

import secrets

from launch.installation import CACHE
from launch.server import Server, Variables, answers, reserve_port


def start_vault(server: Server) -> Variables:
    address = f"127.0.0.1:{reserve_port()}"
    url = f"http://{address}"
    token = secrets.token_hex(12)
    # Vault would otherwise open the next port too, for the other members of its cluster.
    settings = server.write("vault.hcl", "disable_clustering = true\n")
    server.serve(
        CACHE / "vault/bin/vault",
        "server",
        f"-config={settings}",
        "-dev",
        "-dev-no-store-token",
        f"-dev-root-token-id={token}",
        f"-dev-listen-address={address}",
        # The token works only once the server has finished setting itself up.
        ready=lambda: answers(f"{url}/v1/secret/config", token=token),
    )
    return {"TEST_VAULT_URL": url, "TEST_VAULT_TOKEN": token}
