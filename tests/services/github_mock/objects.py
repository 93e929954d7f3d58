"""Keeps what was written, by the path of each object."""

import itertools
import re
from urllib.parse import quote, unquote

from github_mock.document import Document, Json
from github_mock.showing import shown, slug

Answer = tuple[int, Json]

NOT_FOUND: Answer = 404, {"message": "Not Found"}
REPLACED_BY_A_PUT = ("/protection", "/{custom_property_name}", "/{secret_name}")
ORGANISATION_REPOSITORIES = "/orgs/{org}/repos"


class Objects:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.written: dict[str, dict[str, Json]] = {}
        self.numbers = itertools.count(7_000_000)

    def answer(self, method: str, template: str, path: str, body: dict[str, Json]) -> Answer:
        # The names of variables and secrets are not case-sensitive.
        path = re.sub(r"(?<=/variables/).*|(?<=/secrets/).*", lambda name: name[0].upper(), path)
        if method == "post":
            return self.create(template, path, body)
        is_always_there = template == "/orgs/{org}" or "delete" not in self.document.paths[template]
        if method != "put" and path not in self.written and not is_always_there:
            return NOT_FOUND
        if method == "delete":
            del self.written[path]
        elif method == "put" and template.endswith(REPLACED_BY_A_PUT):
            self.written[path] = body
        elif method == "put" and template.endswith(("{ruleset_id}", "{branch_policy_id}")) and path not in self.written:
            return NOT_FOUND
        elif method != "get":
            self.written[path] = self.written.get(path, {}) | body
            path = self.rename(template, path, body.get("new_name", body.get("name")))
        return self.reply(method, template, template, path)

    def item_template(self, collection: str) -> str | None:
        if collection == ORGANISATION_REPOSITORIES:
            return "/repos/{owner}/{repo}"
        pattern = re.escape(collection) + r"/\{\w+\}"
        return next((template for template in self.document.paths if re.fullmatch(pattern, template)), None)

    @staticmethod
    def folder(template: str, path: str) -> str:
        return f"/repos/{path.split('/')[2]}" if template == ORGANISATION_REPOSITORIES else path

    @staticmethod
    def segment(template: str, name: str | None) -> str | None:
        """Returns the last segment of an object's path, if that comes from its name."""
        if name is None or not template.endswith(("{name}", "{repo}", "{team_slug}")):
            return None
        if template.endswith("/variables/{name}"):
            return name.upper()
        return slug(name) if template.endswith("{team_slug}") else quote(name, safe="")

    def create(self, template: str, path: str, body: dict[str, Json]) -> Answer:
        item = self.item_template(template)
        assert item is not None, f"the mock cannot create at {template}"
        number = next(self.numbers)
        path = f"{self.folder(template, path)}/{self.segment(item, body.get('name')) or number}"
        if path in self.written:
            return 422, {"message": "Validation Failed", "errors": [{"code": "already_exists"}]}
        # A milestone's path has its `number`, which is not its `id`.
        ids = {"number": number, "id": next(self.numbers)} if "milestone" in item else {"id": number}
        self.written[path] = body | ids
        return self.reply("post", template, item, path)

    def rename(self, template: str, old: str, name: str | None) -> str:
        segment = self.segment(template, name)
        if segment is None:
            return old
        new = f"{old.rpartition('/')[0]}/{segment}"
        self.written[old] |= {"name": name, "new_name": None}
        for path in list(self.written):
            if path == old or path.startswith(f"{old}/"):
                self.written[new + path.removeprefix(old)] = self.written.pop(path)
        return new

    def reply(self, method: str, template: str, item: str, path: str) -> Answer:
        content = self.document.success(method, template)
        if content.status == 204 or method == "delete":
            return content.status, None
        return content.status, self.show(content.schema, content.example or {}, item, path)

    def show(self, schema: Json, example: dict[str, Json], template: str, path: str) -> dict[str, Json]:
        known = self.document.properties(schema)
        result = dict(example)
        if template == "/repos/{owner}/{repo}" and "owner" in result:
            result["owner"] = result["owner"] | {"login": unquote(path.split("/")[2])}
        for name, value in shown(template, unquote(path.rpartition("/")[2]), self.written.get(path, {})).items():
            if name not in known:
                continue
            if value is None and not self.document.resolve(known[name]).get("nullable"):
                result.pop(name, None)
                continue
            flaws = self.document.flaws(known[name], value, name, is_request=False)
            assert not flaws, f"the mock's reply for {path} breaks the document: {flaws}"
            result[name] = value
        return result

    def page(self, template: str, path: str, number: int) -> Json | None:
        """The first page has the document's examples, and the second what was written. None means no list."""
        content = self.document.success("get", template)
        properties = self.document.properties(content.schema)
        field = next((name for name in properties if name != "total_count"), None)
        item = self.item_template(template)
        if item is None or (content.schema.get("type") != "array" and "total_count" not in properties):
            return None
        schema = self.document.resolve(properties[field]) if field else content.schema
        examples = content.example[field] if field else content.example
        folder = self.folder(template, path)
        children = [child for child in self.written if child.rpartition("/")[0] == folder]
        written = [self.show(schema["items"], examples[0], item, child) for child in children]
        elements = {0: examples + written, 1: examples, 2: written}.get(number, [])
        return {"total_count": len(examples) + len(written), field: elements} if field else elements
