"""Plans one resource from GitHub's OpenAPI document, against a mock on loopback."""

import json
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measuring import Bench, serving
from report import Row, Target, seconds_text
from tools import CAISSON

DOCUMENT = "api.github.com.json"
LABELS = "/repos/shop/site/labels"
STACK = """name: bench
drivers:
  github:
    source: openapi
    config: {{ baseUrl: "{url}", document: '${{file("{document}")}}', overlay: github }}
    allow: {{ http: ["{url}"] }}
resources:
  bug: {{ type: github.repo_label, config: {{ owner: shop, repo: site, name: bug, color: "{colour}" }} }}
"""


@contextmanager
def mock_of_labels() -> Iterator[str]:
    """Gives the URL of a server that can make and read the labels of one repository."""
    labels: dict[str, object] = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            if self.path in labels:
                self.reply(200, labels[self.path])
            elif self.path.partition("?")[0] == LABELS:
                self.reply(200, list(labels.values()))
            else:
                self.reply(404, {"message": "Not Found"})

        def do_POST(self) -> None:
            given = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path = f"{LABELS}/{given['name']}"
            labels[path] = {"id": 1, "node_id": "n", "url": path, "default": False, "description": None} | given
            self.reply(201, labels[path])

        def reply(self, status: int, body: object) -> None:
            encoded = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(encoded)))
            self.end_headers()
            self.wfile.write(encoded)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def measure_openapi(bench: Bench) -> list[Row]:
    tool, peak_file = bench.tools[CAISSON], bench.scratch / "peak"
    folder = bench.scratch / "openapi"
    folder.mkdir()
    with serving(bench, "github") as variables:
        shutil.copyfile(variables["TEST_GITHUB_DOCUMENT"], folder / DOCUMENT)

    def write_stack(url: str, colour: str) -> None:
        (folder / "caisson.yaml").write_text(STACK.format(url=url, document=DOCUMENT, colour=colour))

    def forget_types() -> None:
        shutil.rmtree(Path(tool.variables["CAISSON_CACHE_DIR"]) / "types")

    def measure(work: str, before: Callable[[], None], finds_changes: bool, target: Target | None) -> list[Row]:
        def plan() -> float:
            before()
            return tool.plan(folder, finds_changes=finds_changes)

        seconds = bench.median(plan)
        before()
        tool.with_variables(PEAK_FILE=str(peak_file)).plan(folder, finds_changes=finds_changes)
        # An exit code other than 0 is reported on a line before the figure.
        mib = int(peak_file.read_text().split()[-1]) / 1024
        shown = {CAISSON: f"{seconds_text(seconds)}, {mib:.0f} MiB"}
        return [Row(f"GitHub's document: {work}", shown, seconds * 1000, " ms", target)]

    with mock_of_labels() as url:
        write_stack(url, "ff0000")
        # This compiles the components, which is not what any of these rows is about.
        tool.plan(folder, finds_changes=True)
        rows = measure("first plan", forget_types, True, None)
        rows += measure("plan of a create", lambda: None, True, Target(150, 100))
        tool.apply(folder)
        rows += measure("no-op plan", lambda: None, False, Target(150, 100))
        # An empty plan proves nothing unless the same plan would have seen a change.
        write_stack(url, "00ff00")
        tool.plan(folder, finds_changes=True)
    return rows
