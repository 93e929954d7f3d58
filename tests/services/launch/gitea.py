"""Starts Gitea."""

import secrets
from pathlib import Path

from launch.installation import conda
from launch.server import Server, Variables, answers, reserve_port

# The tests manage webhooks, which stay inactive. Should one ever fire, it can reach only loopback.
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
[webhook]
ALLOWED_HOST_LIST=loopback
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
