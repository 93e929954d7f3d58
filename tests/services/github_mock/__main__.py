"""Serves the mock on loopback: python -m github_mock DOCUMENT PORT. `/_refused` lists the bad requests so far."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from github_mock.document import Document, Json
from github_mock.objects import Answer, Objects

DOCUMENT = Document(Path(sys.argv[1]))
OBJECTS = Objects(DOCUMENT)
REFUSED: list[str] = []
LOCK = threading.Lock()


class Handler(BaseHTTPRequestHandler):
    def handle_any(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        headers = {"content-type": "application/json"}
        with LOCK:
            try:
                status, reply = self.answer(body, headers)
            except AssertionError as refusal:
                REFUSED.append(f"{self.command} {self.path}: {refusal}")
                status, reply = 422, {"message": str(refusal)}
        text = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"content-length": str(len(text))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    def answer(self, body: Json, headers: dict[str, str]) -> Answer:
        method, url = self.command.lower(), urlsplit(self.path)
        if url.path == "/_refused":
            return 200, REFUSED
        query = dict(parse_qsl(url.query))
        template = DOCUMENT.template(method, url.path)
        assert template is not None, "the document has no such operation"
        flaws = DOCUMENT.request_flaws(method, template, list(query), body)
        assert not flaws, "; ".join(flaws)

        if method == "get":
            has_pages = not DOCUMENT.request_flaws(method, template, ["page"], None)
            number = int(query.get("page", 1)) if has_pages else 0
            if (page := OBJECTS.page(template, url.path, number)) is not None:
                if number == 1:
                    following = urlencode(query | {"page": "2"})
                    headers["link"] = f'<http://{self.headers["host"]}{url.path}?{following}>; rel="next"'
                return 200, page
        status, reply = OBJECTS.answer(method, template, url.path, body or {})
        is_team_repository = template.endswith("/{team_slug}/repos/{owner}/{repo}")
        if status == 200 and is_team_repository and "v3.repository+json" not in self.headers.get("accept", ""):
            return 204, None
        return status, reply


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
