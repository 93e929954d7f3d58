"""Finds operations and examples in the document, and checks values against its schemas."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = Any

PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}


@dataclass
class Content:
    status: int
    schema: Json
    example: Json


class Document:
    def __init__(self, file: Path) -> None:
        self.root: Json = json.loads(file.read_bytes())
        self.paths: dict[str, Json] = self.root["paths"]
        # A literal segment wins over a placeholder.
        ordered = sorted(self.paths, key=lambda template: template.count("{"))
        self.patterns: list[tuple[str, re.Pattern[str]]] = [
            (template, re.compile(self.pattern(template))) for template in ordered
        ]

    @staticmethod
    def pattern(template: str) -> str:
        # The document marks `branch` as `x-multi-segment`.
        return re.sub(r"\{.*?\}", "[^/]+", template.replace("{branch}/protection", ".+/protection"))

    def template(self, method: str, path: str) -> str | None:
        for template, pattern in self.patterns:
            if method in self.paths[template] and pattern.fullmatch(path):
                return template
        return None

    def resolve(self, node: Json) -> Json:
        while "$ref" in node:
            pointer, node = node["$ref"], self.root
            for name in pointer.split("/")[1:]:
                node = node[name]
        return node

    def success(self, method: str, template: str) -> Content:
        replies = self.paths[template][method]["responses"]
        status = min(code for code in replies if code.startswith("2"))
        content = self.resolve(replies[status]).get("content", {}).get("application/json", {})
        examples = [self.resolve(example)["value"] for example in content.get("examples", {}).values()]
        return Content(int(status), self.resolve(content.get("schema", {})), examples[0] if examples else None)

    def request_flaws(self, method: str, template: str, query: list[str], body: Json) -> list[str]:
        operation = self.paths[template][method]
        names = [self.resolve(parameter)["name"] for parameter in operation.get("parameters", [])]
        flaws = [f"there is no parameter {name}" for name in query if name not in names]
        request = self.resolve(operation.get("requestBody", {}))
        if not request:
            return [*flaws, "there must be no body"] if body else flaws
        if body is None and not request.get("required"):
            return flaws
        return flaws + self.flaws(request["content"]["application/json"]["schema"], body, "body", is_request=True)

    def properties(self, schema: Json) -> dict[str, Json]:
        schema = self.resolve(schema)
        found = dict(schema.get("properties", {}))
        for keyword in ("allOf", "oneOf", "anyOf"):
            for part in schema.get(keyword, []):
                found = self.properties(part) | found
        return found

    def flaws(self, schema: Json, value: Json, place: str, is_request: bool, is_part: bool = False) -> list[str]:
        """The document's examples lack some required fields, so only a request must have them all."""
        schema = self.resolve(schema)
        if value is None:
            return [] if schema.get("nullable") else [f"{place} must not be null"]
        if "type" in schema and type(value) not in PYTHON_TYPES[schema["type"]]:
            return [f"{place} must be of the type {schema['type']}"]
        if value not in schema.get("enum", [value]):
            return [f"{place} must be one of {schema['enum']}"]
        if isinstance(value, str) and not re.search(schema.get("pattern", ""), value):
            return [f"{place} must match {schema['pattern']}"]

        flaws = []
        for part in schema.get("allOf", []):
            flaws += self.flaws(part, value, place, is_request, is_part=True)
        branches = schema.get("oneOf", []) + schema.get("anyOf", [])
        if branches and all(self.flaws(branch, value, place, is_request) for branch in branches):
            flaws.append(f"{place} fits none of its alternatives")
        if isinstance(value, list):
            for element in value:
                flaws += self.flaws(schema.get("items", {}), element, f"{place}[]", is_request)
        if isinstance(value, dict):
            known = self.properties(schema)
            for name, inner in value.items():
                if name in schema.get("properties", {}):
                    flaws += self.flaws(known[name], inner, f"{place}.{name}", is_request)
                elif known and name not in known and not is_part:
                    flaws.append(f"there is no {place}.{name}")
            if is_request:
                flaws += [f"{place}.{name} is required" for name in schema.get("required", []) if name not in value]
        return flaws
