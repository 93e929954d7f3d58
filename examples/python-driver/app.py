"""A Caisson driver in Python. Its one type, `document`, keeps a JSON value in a file."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import files, types

CONFIG_SCHEMA = {
    "type": "object",
    "properties": {
        "path": {"type": "string", "description": "Where the file is.", "x-force-new": True},
        "value": {
            "description": "What it holds. Spacing and the order of keys do not count as drift."
        },
    },
    "required": ["path", "value"],
    "additionalProperties": False,
}
OUTPUTS_SCHEMA = {
    "type": "object",
    "properties": {"size": {"type": "integer", "description": "In bytes."}},
}


class Resources(exports.Resources):
    """The `resources` interface. componentize-py finds it by this name."""

    def describe(self) -> types.Description:
        document_type = types.ResourceType(
            name="document",
            summary="A JSON file.",
            details="",
            config_schema=json.dumps(CONFIG_SCHEMA),
            outputs_schema=json.dumps(OUTPUTS_SCHEMA),
            schema_version=1,
            secret_config=[],
            secret_outputs=[],
            write_only=[],
            derived=[types.Derivation(output=field("size"), inputs=[field("value")])],
            stateful=True,
            upsert=True,
            listable=False,
            # A link fails if the name is taken, and a read sees a write at once.
            repeatable_create=True,
            token_lifetime_ms=None,
            read_lag_ms=0,
            # The id is the file's path, which no other file has.
            id_scope=types.IdScope_Fields([]),
            rehearses_replace=False,
            data_lists_parents=False,
            unchecked="",
        )
        return types.Description(
            name="json",
            version="0.1.0",
            summary="Keeps JSON values in files.",
            config_schema=json.dumps({"type": "object", "additionalProperties": False}),
            secret_config=[],
            types=[document_type],
            grants=[
                types.WantedGrant(kind="write", entry="", reason="the folder that holds the files")
            ],
        )

    def configure(self, config: types.Document) -> None:
        pass

    def target(self) -> str:
        return "local files"

    def diff(
        self, type_name: str, prior: types.Prior | None, config: types.Document
    ) -> types.Difference:
        wanted = json.loads(config.json)
        location = (
            None if is_unknown(config, "path") else resolve(wanted["path"], files.Access.WRITE)
        )
        changes = []
        if prior is not None:
            if location != prior.object.id:
                new = json.dumps(location) if location else None
                changes.append(
                    types.FieldChange(field("path"), json.dumps(prior.object.id), new, True)
                )
            old, new = spell(json.loads(prior.object.config.json)["value"]), spell(wanted["value"])
            if is_unknown(config, "value") or old != new:
                changes.append(types.FieldChange(field("value"), old, new, False))
        outputs = prior.object.outputs if prior is not None and not changes else document({})
        return types.Difference(
            changes=changes,
            outputs=outputs,
            id=location,
            identity=location,
            owns_replace=False,
            secret_config=[],
        )

    def read(self, type_name: str, selector: types.Selector) -> types.Found | None:
        if isinstance(selector, types.Selector_Recorded):
            path = selector.value.object.id
        elif isinstance(selector, types.Selector_ById):
            path = selector.value.id
        else:
            path = json.loads(selector.value.config.json)["path"]
        location = resolve(path, files.Access.READ)
        with TypedErrors(location), suppress(FileNotFoundError):
            return types.Found(load(location), has_token=False)
        return None

    def create(self, type_name: str, config: types.Document, token: str) -> types.Progress:
        # A link, unlike a rename, fails if the name is taken.
        return write(config, token, os.link)

    def update(
        self, type_name: str, prior: types.Prior, config: types.Document, token: str
    ) -> types.Progress:
        return write(config, token, os.replace)

    def delete(self, type_name: str, prior: types.Prior, token: str) -> types.Progress:
        remove(resolve(prior.object.id, files.Access.WRITE))
        return finished(None)

    def poll(self, type_name: str, operation: str) -> types.Progress:
        raise failure(types.ErrorKind.OTHER, "no operation is ever pending")

    def discard(self, type_name: str, config: types.Document, token: str) -> None:
        remove(temporary_name(resolve(json.loads(config.json)["path"], files.Access.WRITE), token))


def field(name: str) -> list[types.Segment]:
    return [types.Segment_Key(name)]


def is_unknown(config: types.Document, name: str) -> bool:
    """An unknown leaf is `null` in the text, so only this list tells it from a real `null`."""
    return any(path[:1] == field(name) for path in config.unknown)


def spell(value: Any) -> str:
    return json.dumps(value, indent=2, sort_keys=True)


def document(value: Any) -> types.Document:
    return types.Document(json.dumps(value), unknown=[], secret=[])


def finished(result: types.Object | None) -> types.Progress:
    return types.Progress_Finished(types.Finished(result, notes=[]))


def failure(kind: types.ErrorKind, message: str) -> Err[types.Error]:
    """With an unknown effect, the host judges whether the call may have changed anything."""
    return Err(
        types.Error(kind, message, path=None, retry_after_ms=None, effect=types.Effect_Unknown())
    )


def resolve(path: str, access: files.Access) -> str:
    try:
        return files.resolve(path, access)
    except Err as fault:
        raise failure(types.ErrorKind.FORBIDDEN, fault.value.value) from None


def load(location: str) -> types.Object:
    with open(location, "rb") as file:
        content = file.read()
    config = document({"path": location, "value": json.loads(content)})
    return types.Object(
        id=location, config=config, outputs=document({"size": len(content)}), data="", link=None
    )


def remove(location: str) -> None:
    with TypedErrors(location), suppress(FileNotFoundError):
        os.remove(location)


def temporary_name(location: str, token: str) -> str:
    return f"{location}.{hashlib.sha256(token.encode()).hexdigest()[:16]}.tmp"


def write(
    config: types.Document, token: str, give_name: Callable[[str, str], None]
) -> types.Progress:
    """Finishes the file under a temporary name first, so that a kill never leaves half of it."""
    wanted = json.loads(config.json)
    location = resolve(wanted["path"], files.Access.WRITE)
    temporary = temporary_name(location, token)
    try:
        with TypedErrors(location):
            remove(temporary)
            with open(temporary, "x", encoding="utf-8") as file:
                file.write(spell(wanted["value"]) + "\n")
            give_name(temporary, location)
            return finished(load(location))
    finally:
        remove(temporary)


class TypedErrors:
    """Any exception but `Err` would trap the component."""

    def __init__(self, location: str) -> None:
        self.location = location

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, FileExistsError):
            raise failure(types.ErrorKind.ALREADY_EXISTS, f"`{self.location}` already exists")
        if isinstance(error, OSError | ValueError):
            raise failure(types.ErrorKind.OTHER, f"`{self.location}`: {error}")
