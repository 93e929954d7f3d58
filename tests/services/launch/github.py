"""Starts the mock that GitHub's OpenAPI document drives. Nothing ever calls GitHub."""

import sys
from pathlib import Path

from launch.installation import GITHUB_DOCUMENT
from launch.server import Server, Variables, answers, reserve_port


def start_github(server: Server) -> Variables:
    port = str(reserve_port())
    url = f"http://127.0.0.1:{port}"
    server.variables["PYTHONPATH"] = str(Path(__file__).resolve().parents[1])
    server.serve(sys.executable, "-m", "github_mock", GITHUB_DOCUMENT, port, ready=lambda: answers(f"{url}/_refused"))
    return {"TEST_GITHUB_DOCUMENT": str(GITHUB_DOCUMENT), "TEST_GITHUB_URL": url}
