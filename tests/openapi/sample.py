"""A server's own API, and what the survey is told of one type."""

import json
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from typing import Any

Json = Any


class Failure(Exception):
    """A step did not end as it should."""


@dataclass(frozen=True)
class Server:
    base_url: str
    document_url: str
    headers: dict[str, str]
    # The server wraps each object in this field.
    envelope: str | None = None
    # Besides 404, a refusal with one of these texts says that an object is not there.
    absent: tuple[str, ...] = ()

    def send(self, method: str, url: str, body: Json = None) -> tuple[int, str]:
        headers = self.headers | {"Accept": "application/json", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(urllib.request.Request(url, data, headers, method=method), timeout=60) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def document(self) -> str:
        status, text = self.send("GET", self.document_url)
        if status != 200:
            raise Failure(f"{self.document_url} answered {status}")
        return text

    def call(self, method: str, path: str, body: Json = None) -> Json:
        """Gives the object in the reply, or None if a GET finds nothing."""
        status, text = self.send(method, self.base_url + path, body)
        is_absent = status == 404 or (status >= 400 and any(words in text for words in self.absent))
        if method == "GET" and is_absent:
            return None
        if status >= 300:
            raise Failure(f"the survey's own {method} {path} got {status}: {text.strip()}")
        reply = json.loads(text) if text.strip() else {}
        return reply.get(self.envelope, reply) if self.envelope else reply


@dataclass(frozen=True)
class Change:
    """One setting, with its value at the create and its value after the update."""

    setting: str
    first: Json
    second: Json
    # The server shows the setting in this field, if not under its own name. "" is the whole object.
    shown_as: str | None = None


@dataclass(frozen=True)
class Sample:
    """In each path, `{id}` stands for the id that Caisson recorded."""

    config: dict[str, Json]
    # A GET of this path shows the object.
    path: str
    # This is None only if the server can change nothing of such an object but its name.
    change: Change | None = None
    # This request makes the object drift. It is a method, and a path if that is not `path`. Its body is
    # the first config, and `by_hand_also`.
    by_hand: str = "DELETE"
    by_hand_also: dict[str, Json] = field(default_factory=dict)
    # The GET gives a list or a map of objects, and this is the one that has these values.
    among: dict[str, Json] | None = None
    # The object is a page of settings, which no delete takes away.
    is_permanent: bool = False
    # No read shows these settings, so an import may write them.
    write_only: tuple[str, ...] = ()
    # The GET gives this once the object is deleted, in place of a 404.
    when_gone: Json = None


# Each type has a sample, or the reason why it has none.
Samples = dict[str, Sample | str]
