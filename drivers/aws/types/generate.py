#!/usr/bin/env python3
"""Makes the aws driver's table of types from the resource schemas that cfn-lint ships.

Run it with a Python that has the pinned cfn-lint. No build runs it. It writes two files beside itself:

- `schemas.jsonl.gz` has one line for each type that Cloud Control can provision. A line is the type's
  resource schema, as `DescribeType` would give it, cut down to structure and marks. The file is a series
  of gzip members, so `zcat` reads all of it while the driver unpacks only the member that it needs.
- `index.tsv` gives the offset of each type's member, or `-` for a type that cannot be provisioned.
"""

import argparse
import gzip
import importlib.metadata
import json
import struct
import sys
import zlib
from pathlib import Path
from typing import Any

CFN_LINT_VERSION = "1.64.0"
FOLDER = Path(__file__).resolve().parent
SCHEMAS_FILE = FOLDER / "schemas.jsonl.gz"
INDEX_FILE = FOLDER / "index.tsv"

# A member ends once it holds this much text. Larger ones make a smaller table, and take longer to unpack.
MEMBER_BYTES = 128 * 1024
# The driver skips exactly these ten bytes. They hold no time or file name, which would differ between runs.
GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\xff"

MARKS = (
    "primaryIdentifier",
    "additionalIdentifiers",
    "readOnlyProperties",
    "writeOnlyProperties",
    "createOnlyProperties",
    "conditionalCreateOnlyProperties",
    "propertyTransform",
    "replacementStrategy",
    "taggable",
    "tagging",
)
# Patterns, formats and bounds are left out, as are cfn-lint's own keywords. Many of them are cfn-lint's
# advice and not AWS's rules, and nothing in the files tells the two apart.
PLAIN_KEYWORDS = ("$ref", "type", "enum", "default", "required", "insertionOrder")
COMBINATORS = ("allOf", "anyOf", "oneOf")
# cfn-lint writes this where AWS wants text and CloudFormation converts anything to it, as in a function's
# environment. Cloud Control has no template to convert from, so the driver has to send text.
WIDENED_TEXT = ["string", "number", "integer", "object", "array", "boolean"]
# cfn-lint requires these properties, each of a type or of one of its definitions, and AWS does not.
NOT_REQUIRED = {
    ("AWS::CloudFormation::Stack", None): ["TemplateURL"],
    ("AWS::MWAA::Environment", "ModuleLoggingConfiguration"): ["Enabled", "LogLevel"],
}
DEFINITIONS = "#/definitions/"

Schema = dict[str, Any]


def load_schemas() -> tuple[dict[str, Schema], str]:
    """Returns the schema of each type in any region, and the day on which cfn-lint fetched them."""
    try:
        distribution = importlib.metadata.distribution("cfn-lint")
    except importlib.metadata.PackageNotFoundError:
        sys.exit(f"cfn-lint is missing: run `pip install cfn-lint=={CFN_LINT_VERSION}`")
    if distribution.version != CFN_LINT_VERSION:
        sys.exit(f"this is cfn-lint {distribution.version}: install {CFN_LINT_VERSION}, or change CFN_LINT_VERSION")
    folder = Path(str(distribution.locate_file("cfnlint/data/schemas")))

    # `sam.json` is no region. Its types are macros, which CloudFormation expands.
    regions = [path for path in (folder / "providers").glob("*.json") if path.stem != "sam"]
    regions.sort(key=lambda path: (path.stem != "us-east-1", path.stem))
    schemas: dict[str, Schema] = {}
    for region in regions:
        for name, digest in read_json(region).items():
            if name.startswith("AWS::") and name not in schemas:
                schemas[name] = read_json(folder / "resources" / f"{digest}.json")
    return schemas, read_json(folder / "version.json")["schema_date"][:10]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def undo_patches(schemas: dict[str, Schema]) -> None:
    for (name, definition), optional in NOT_REQUIRED.items():
        part = schemas[name]["definitions"][definition] if definition else schemas[name]
        part["required"] = [field for field in part["required"] if field not in optional]


def is_provisionable(schema: Schema) -> bool:
    return all(operation in schema.get("handlers", {}) for operation in ("create", "read", "delete"))


class Trimmer:
    """Cuts down the parts of one type's schema, and collects the definitions that they still refer to."""

    def __init__(self, schema: Schema) -> None:
        self.stated_definitions: dict[str, Schema] = schema.get("definitions", {})
        self.definitions: dict[str, Schema] = {}

    def trim(self, part: Schema) -> Schema:
        reference = part.get("$ref", "")
        if reference.startswith(DEFINITIONS):
            return self.follow(reference)

        trimmed = {keyword: part[keyword] for keyword in PLAIN_KEYWORDS if keyword in part}
        if trimmed.get("type") == WIDENED_TEXT:
            trimmed["type"] = "string"
        # cfn-lint also offers JSON text where AWS wants an object, and then gives it this format.
        if trimmed.get("type") == ["object", "string"] and part.get("format") == "json":
            trimmed["type"] = "object"
        if "enumCaseInsensitive" in part:
            trimmed.pop("enum", None)
        if "properties" in part:
            trimmed["properties"] = {name: self.trim(field) for name, field in part["properties"].items()}
        if "patternProperties" in part:
            trimmed["patternProperties"] = {key: self.trim(entry) for key, entry in part["patternProperties"].items()}
        for keyword in ("items", "additionalProperties"):
            if keyword in part:
                inner = part[keyword]
                trimmed[keyword] = self.trim(inner) if isinstance(inner, dict) else inner
        for keyword in COMBINATORS:
            variants = [self.trim(variant) for variant in part.get(keyword, [])]
            if any(variants):
                trimmed[keyword] = variants
        return trimmed

    def follow(self, reference: str) -> Schema:
        """Keeps a reference, unless it leads to nothing but a type, which is shorter to repeat."""
        name = reference.removeprefix(DEFINITIONS)
        if name not in self.definitions:
            # This entry ends the recursion of a definition that holds itself.
            self.definitions[name] = {"$ref": reference}
            self.definitions[name] = self.trim(self.stated_definitions[name])
        return self.definitions[name] if is_bare_type(self.definitions[name]) else {"$ref": reference}


def is_bare_type(part: Schema) -> bool:
    return part.keys() <= {"type"}


def trim_handler(handler: Schema) -> Schema:
    trimmed: Schema = {key: handler[key] for key in ("permissions", "timeoutInMinutes") if key in handler}
    if "handlerSchema" in handler:
        model = handler["handlerSchema"]
        kept: Schema = {"properties": {name: {} for name in model["properties"]}}
        if "required" in model:
            kept["required"] = model["required"]
        for keyword in COMBINATORS:
            if keyword in model:
                kept[keyword] = [{"required": variant.get("required", [])} for variant in model[keyword]]
        trimmed["handlerSchema"] = kept
    return trimmed


def table_line(name: str, schema: Schema) -> bytes:
    trimmer = Trimmer(schema)
    trimmed = trimmer.trim(schema)
    trimmed["definitions"] = {key: part for key, part in trimmer.definitions.items() if not is_bare_type(part)}
    trimmed["handlers"] = {operation: trim_handler(handler) for operation, handler in schema["handlers"].items()}
    trimmed.update({mark: schema[mark] for mark in MARKS if mark in schema})
    text = json.dumps(trimmed, sort_keys=True, separators=(",", ":"))
    # The name comes first, so that the driver finds a line without parsing its neighbours.
    return f'{{"typeName":"{name}",{text[1:]}\n'.encode()


def gzip_member(text: bytes) -> bytes:
    compressor = zlib.compressobj(level=9, wbits=-zlib.MAX_WBITS, memLevel=9)
    deflated = compressor.compress(text) + compressor.flush()
    return GZIP_HEADER + deflated + struct.pack("<II", zlib.crc32(text), len(text))


def make_table(schemas: dict[str, Schema], day: str) -> tuple[bytes, str]:
    index = [
        f"# @generated by generate.py from the schemas of {day} in cfn-lint {CFN_LINT_VERSION}. Do not edit.",
        "# cfn-lint is copyright Amazon.com, Inc. or its affiliates, under the MIT No Attribution licence.",
    ]
    packed, pending = b"", b""
    for name, schema in sorted(schemas.items()):
        short_name = name.removeprefix("AWS::").replace("::", ".")
        if not is_provisionable(schema):
            index.append(f"{short_name}\t-")
            continue
        line = table_line(name, schema)
        if pending and len(pending) + len(line) > MEMBER_BYTES:
            packed += gzip_member(pending)
            pending = b""
        index.append(f"{short_name}\t{len(packed)}")
        pending += line
    return packed + gzip_member(pending), "\n".join(index) + "\n"


def is_current(packed: bytes, index: str) -> bool:
    """Compares what the files say. Their bytes and offsets depend on the build of zlib."""

    def without_offsets(text: str) -> list[str]:
        return [line.rstrip("0123456789") for line in text.splitlines()]

    if gzip.decompress(SCHEMAS_FILE.read_bytes()) != gzip.decompress(packed):
        return False
    return without_offsets(INDEX_FILE.read_text(encoding="utf-8")) == without_offsets(index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the table would change")
    arguments = parser.parse_args()

    schemas, day = load_schemas()
    undo_patches(schemas)
    packed, index = make_table(schemas, day)
    if arguments.check:
        if not is_current(packed, index):
            sys.exit("the table is not what this script makes: run it without --check")
        return
    SCHEMAS_FILE.write_bytes(packed)
    INDEX_FILE.write_bytes(index.encode())
    provisionable = sum(is_provisionable(schema) for schema in schemas.values())
    print(f"{provisionable} of {len(schemas)} types can be provisioned, and take {len(packed)} bytes")


if __name__ == "__main__":
    main()
