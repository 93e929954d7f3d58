"""The work: the same objects, described for Caisson and for its peers, with checks that they exist."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from servers import Failure, Variables
from tools import provider_source

NESTED_STACKS = 100
FILES_HEAD = "name: bench\ndrivers:\n  fs: { allow: { write: [out] } }\n"

# By path: the text of each file.
Files = dict[str, str]


@dataclass(frozen=True)
class Work:
    """Input files, and the files that applying them must leave."""

    inputs: Files
    outputs: Files


def numbers(count: int) -> str:
    return json.dumps(f"${{[for number in range({count}): tostring(number)]}}")


def files_block(count: int, folder: str) -> str:
    config = f'{{ path: "{folder}/${{each.key}}.txt", content: "file ${{each.key}}\\n" }}'
    return f"resources:\n  file:\n    type: fs.file\n    forEach: {numbers(count)}\n    config: {config}\n"


def numbered_files(count: int, folder: str) -> Files:
    return {f"{folder}/{number}.txt": f"file {number}\n" for number in range(count)}


def flat(count: int) -> Work:
    return Work({"caisson.yaml": FILES_HEAD + files_block(count, "out")}, numbered_files(count, "out"))


def chain(count: int) -> Work:
    """Each file is a block of its own, and holds the digest of the one before."""
    blocks, outputs, written, content = [], {}, "first", "first"
    for number in range(count):
        path = f"out/{number}.txt"
        blocks.append(f'  f{number}: {{ type: fs.file, config: {{ path: {path}, content: "{written}" }} }}\n')
        outputs[path] = content
        written, content = f"${{f{number}.sha256}}", hashlib.sha256(content.encode()).hexdigest()
    return Work({"caisson.yaml": FILES_HEAD + "resources:\n" + "".join(blocks)}, outputs)


def nested(count: int) -> Work:
    each = count // NESTED_STACKS
    values = '{ folder: "out/${each.key}" }'
    root = f"stacks:\n  part:\n    source: ./part\n    forEach: {numbers(NESTED_STACKS)}\n    values: {values}\n"
    inputs = {"caisson.yaml": FILES_HEAD + root, "part/caisson.yaml": files_block(each, "${values.folder}")}
    parts = (numbered_files(each, f"out/{part}") for part in range(NESTED_STACKS))
    return Work(inputs, {path: text for part in parts for path, text in part.items()})


SHAPES: dict[str, Callable[[int], Work]] = {"flat": flat, "chain": chain, "nested": nested}


def peer_inputs(provider: str, settings: object, resource_type: str, count: int, body: dict[str, object]) -> Files:
    document = {
        "terraform": {"required_providers": {provider: {"source": provider_source(provider)}}},
        "provider": {provider: settings},
        "resource": {resource_type: {"each": {"count": count} | body}},
    }
    return {"main.tf.json": json.dumps(document)}


def peer_flat(count: int) -> Work:
    body: dict[str, object] = {"filename": "out/${count.index}.txt", "content": "file ${count.index}\n"}
    return Work(peer_inputs("local", {}, "local_file", count, body), numbered_files(count, "out"))


def service_inputs(drivers: dict[str, object], resource_type: str, count: int, config: object) -> Files:
    each = {"type": resource_type, "forEach": json.loads(numbers(count)), "config": config}
    variables = [{"name": "PGPASSWORD", "secret": True}] if "postgres" in drivers else []
    document = {"name": "bench", "variables": variables, "drivers": drivers, "resources": {"object": each}}
    return {"caisson.yaml": json.dumps(document)}


def config_maps(server: Variables, prefix: str, count: int) -> Files:
    url = server["TEST_KUBERNETES_URL"]
    driver = {
        "allow": {"http": [url], "httpRead": [{"method": "PATCH", "query": {"dryRun": "All"}}]},
        "credentials": [{"kubeconfig": server["TEST_KUBECONFIG"]}],
    }
    metadata = {"name": prefix + "${each.key}", "namespace": "default"}
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"number": "${each.key}"}}
    return service_inputs({"kubernetes": driver}, "kubernetes.object", count, manifest)


def peer_config_maps(server: Variables, prefix: str, count: int) -> Files:
    metadata = {"name": prefix + "${count.index}", "namespace": "default"}
    body: dict[str, object] = {"metadata": metadata, "data": {"number": "${count.index}"}}
    return peer_inputs(
        "kubernetes", {"config_path": server["TEST_KUBECONFIG"]}, "kubernetes_config_map_v1", count, body
    )


def roles(server: Variables, prefix: str, count: int) -> Files:
    port = int(server["TEST_POSTGRES_PORT"])
    with open(server["TEST_POSTGRES_CA"]) as authority:
        login = {"user": server["TEST_POSTGRES_USER"], "password": "${PGPASSWORD}", "ca": authority.read()}
    driver = {"config": {"host": "127.0.0.1", "port": port} | login, "allow": {"tcp": [f"127.0.0.1:{port}"]}}
    return service_inputs({"postgres": driver}, "postgres.role", count, {"name": prefix + "${each.key}"})


def peer_roles(server: Variables, prefix: str, count: int) -> Files:
    settings = {
        "host": "127.0.0.1",
        "port": int(server["TEST_POSTGRES_PORT"]),
        "username": server["TEST_POSTGRES_USER"],
        "sslmode": "verify-full",
        "sslrootcert": server["TEST_POSTGRES_CA"],
    }
    return peer_inputs("postgresql", settings, "postgresql_role", count, {"name": prefix + "${count.index}"})


def write_files(root: os.PathLike[str], files: Files) -> None:
    for folder in {os.path.dirname(path) for path in files}:
        os.makedirs(os.path.join(root, folder), exist_ok=True)
    for path, text in files.items():
        with open(os.path.join(root, path), "wb", buffering=0) as file:
            file.write(text.encode())


def read_outputs(root: os.PathLike[str]) -> Iterator[tuple[str, str]]:
    start = len(os.fspath(root)) + 1
    for folder, _, names in os.walk(os.path.join(root, "out")):
        for name in names:
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                yield f"{folder[start:]}/{name}", file.read().decode()


def check_outputs(root: os.PathLike[str], expected: Files) -> None:
    if dict(read_outputs(root)) != expected:
        raise Failure(f"the files in {root}/out are not those that were asked for")
