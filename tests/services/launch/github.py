"""GitHub's OpenAPI document. Nothing is started, and nothing ever calls GitHub."""

from launch.installation import GITHUB_DOCUMENT
from launch.server import Server, Variables


def start_github(_server: Server) -> Variables:
    return {"TEST_GITHUB_DOCUMENT": str(GITHUB_DOCUMENT)}
