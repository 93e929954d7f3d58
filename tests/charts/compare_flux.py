#!/usr/bin/env python3
"""Compares `caisson flux build` with `flux build kustomization --dry-run`, object by object.

    tests/charts/compare_flux.py REPOSITORY PATH...

REPOSITORY is the folder at which each `spec.path` starts. The PATHs lie in it, and must be those of
one cluster. It needs PyYAML, and `flux` on the PATH. It works on a copy, and uses no network.

Flux is run once for each Kustomization, in the form that its parent produced. That form has itself
been compared by then. A dry run does less than a controller, so:

- the variables of `substituteFrom` are handed to it inline;
- what an ArtifactGenerator would copy is copied here;
- `valuesFrom` is merged here, unless an entry has a `targetPath`;
- of an object that is encrypted with SOPS, the keys of its data are compared but not their values.
"""

import argparse
import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

Object = dict[str, Any]
Name = tuple[str, str]

OWNER = "kustomize.toolkit.fluxcd.io/"
DEFAULT_NAMESPACE = "flux-system"


# To Go, a bare `=` is a string, and `1e-08` is a number.
yaml.CSafeLoader.add_constructor("tag:yaml.org,2002:value", lambda _, node: node.value)
yaml.CSafeLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?\d+e[-+]\d+$"), "-0123456789")


def load(text: str) -> list[Object]:
    return [each for each in yaml.load_all(text, yaml.CSafeLoader) if isinstance(each, dict)]


def name_of(item: Object) -> Name:
    return item["metadata"].get("namespace", DEFAULT_NAMESPACE), item["metadata"]["name"]


def label(item: Object) -> str:
    return f"{item['kind']} {'/'.join(name_of(item))}"


def is_kustomization(item: Object) -> bool:
    return item.get("kind") == "Kustomization" and item.get("apiVersion", "").startswith(OWNER)


def owner_of(item: Object) -> Name:
    labels = item["metadata"]["labels"]
    return labels[OWNER + "namespace"], labels[OWNER + "name"]


def written_objects(paths: list[Path]) -> list[Object]:
    objects = []
    for path in paths:
        for file in [path] if path.is_file() else sorted(path.rglob("*.y*ml")):
            try:
                objects += load(file.read_text())
            except yaml.YAMLError:
                continue
    return [item for item in objects if "kind" in item and "name" in (item.get("metadata") or {})]


def merged(lower: Any, upper: Any) -> Any:
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {key: merged(lower.get(key), value) for key, value in upper.items()}


def first_difference(ours: Any, theirs: Any, path: str = "") -> str | None:
    if isinstance(ours, list) and isinstance(theirs, list):
        ours, theirs = dict(enumerate(ours)), dict(enumerate(theirs))
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        is_same = ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)
        return None if is_same else f"{path}: {ours!r:.100}, but Flux has {theirs!r:.100}"
    for key in ours | theirs:
        pair = ours.get(key, "(absent)"), theirs.get(key, "(absent)")
        if difference := first_difference(*pair, f"{path}/{key}"):
            return difference
    return None


class Comparison:
    def __init__(self, root: Path, built: Object, written: list[Object]) -> None:
        self.root = root
        self.objects: list[Object] = built["objects"]
        self.errors = [each["message"] for each in built["diagnostics"] if each["severity"] == "error"]
        self.known = {label(item): item for item in written + self.objects}
        self.counts: Counter[str] = Counter()

    def data(self, reference: Object, namespace: str) -> dict[str, str]:
        item = self.known.get(f"{reference['kind']} {namespace}/{reference['name']}", {})
        data = {}
        for key, value in (item.get("data") or {}).items():
            is_encoded = item["kind"] == "Secret" and not value.startswith(("..", "ENC["))
            data[key] = base64.b64decode(value).decode() if is_encoded else value
        data |= item.get("stringData") or {}
        return {
            key: f"..PLACEHOLDER_{key}.." if str(value).startswith("ENC[") else value for key, value in data.items()
        }

    def with_inline_variables(self, kustomization: Object) -> Object:
        post_build = kustomization["spec"].get("postBuild") or {}
        variables: dict[str, str] = {}
        for reference in post_build.get("substituteFrom") or []:
            variables |= self.data(reference, name_of(kustomization)[0])
        variables |= post_build.get("substitute") or {}
        spec = kustomization["spec"] | {"postBuild": {"substitute": variables}}
        return kustomization | {"spec": spec}

    def source_folder(self, kustomization: Object, scratch: Path) -> Path:
        source = kustomization["spec"]["sourceRef"]
        if source["kind"] != "ExternalArtifact":
            return self.root
        generators = [item for item in self.known.values() if item["kind"] == "ArtifactGenerator"]
        artifacts = [each for item in generators for each in item["spec"]["artifacts"]]
        artifact = next(each for each in artifacts if each["name"] == source["name"])
        for copy in artifact["copy"]:
            start, end = (copy[key].split("/", 1)[1] for key in ("from", "to"))
            origin, target = self.root / start.removesuffix("/**"), scratch / "artifact" / end
            if not start.endswith("/**") and (origin.is_dir() or end.endswith("/")):
                target /= origin.name
            target.parent.mkdir(parents=True, exist_ok=True)
            if origin.is_dir():
                shutil.copytree(origin, target, dirs_exist_ok=True)
            else:
                shutil.copy(origin, target)
        return scratch / "artifact"

    def run_flux(self, kustomization: Object) -> list[Object] | str:
        namespace, name = name_of(kustomization)
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "kustomization.json")
            file.write_text(json.dumps(self.with_inline_variables(kustomization)))
            source = self.source_folder(kustomization, Path(scratch))
            folder = source / kustomization["spec"].get("path", "").lstrip("/")
            command = ["flux", "build", "kustomization", name, "--namespace", namespace]
            command += ["--path", str(folder), "--kustomization-file", str(file), "--dry-run"]
            environment = os.environ | {"KUBECONFIG": os.devnull}
            run = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
        return load(run.stdout) if run.returncode == 0 else run.stderr.strip()

    def resolve_values(self, ours: Object, theirs: Object) -> None:
        references = theirs["spec"].pop("valuesFrom")
        values: Object = {}
        for reference in references:
            data = self.data(reference, name_of(theirs)[0])
            text = data.get(reference.get("valuesKey", "values.yaml"), "")
            if "targetPath" in reference or "ENC[" in text or "..PLACEHOLDER_" in text:
                self.counts["releases whose values were not compared"] += 1
                theirs["spec"]["values"] = ours["spec"]["values"]
                return
            values = merged(values, json.loads(json.dumps(next(iter(load(text)), {}))))
        theirs["spec"]["values"] = merged(values, theirs["spec"].get("values") or {})

    def difference(self, ours: Object, theirs: Object) -> str | None:
        if theirs["kind"] == "HelmRelease" and theirs["spec"].get("valuesFrom"):
            self.resolve_values(ours, theirs)
        if "sops" in theirs or "KipTT1BTKio" in json.dumps(theirs) or "**SOPS**" in str(theirs):
            self.counts["encrypted objects"] += 1
            ours, theirs = dict(ours), dict(theirs)
            for item in (ours, theirs):
                item.pop("sops", None)
                for field in {"data", "stringData"} & item.keys():
                    item[field] = sorted(item[field])
        return first_difference(ours, theirs)

    def is_reported(self, item: Object, words: str = "") -> bool:
        return any(label(item) + ":" in error and words in error for error in self.errors)

    def compare(self, kustomization: Object) -> list[str]:
        # Flux would go to the network for these.
        if any(self.is_reported(kustomization, words) for words in ("its source,", "is a remote")):
            self.counts["Kustomizations with a source elsewhere"] += 1
            return []
        owned = [item for item in self.objects if owner_of(item) == name_of(kustomization)]
        ours = {(label(item), item["apiVersion"]): item for item in owned}
        built = self.run_flux(kustomization)
        if isinstance(built, str):
            self.counts["Kustomizations that Flux refuses"] += 1
            return [] if self.is_reported(kustomization) else [f"only Flux fails: {built:.300}"]
        self.counts["Kustomizations compared"] += 1
        differences = []
        for theirs in built:
            item = ours.pop((label(theirs), theirs["apiVersion"]), None)
            if item is None and self.is_reported(theirs, "was not found"):
                self.counts["releases reported as unresolved"] += 1
            elif item is None:
                differences.append(f"{label(theirs)} is missing")
            elif difference := self.difference(item, theirs):
                differences.append(f"{label(theirs)} {difference}")
            else:
                self.counts["equal objects"] += 1
        return differences + [f"Flux has no {name}" for name, _ in ours]


def main() -> int:
    parser = argparse.ArgumentParser(description="Compares `caisson flux build` with Flux.")
    parser.add_argument("repository", type=Path)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--caisson", default="caisson", help="the binary to run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Flux writes into the folders that it builds.
        root = Path(scratch, "repository")
        shutil.copytree(arguments.repository, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        paths = [root / path for path in arguments.paths]
        command = [arguments.caisson, "flux", "build", "--json", "--show-secrets", *paths]
        built = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        comparison = Comparison(root, built, written_objects(paths))
        kustomizations = [item for item in comparison.known.values() if is_kustomization(item)]
        owners = {owner_of(item) for item in comparison.objects}
        # One that is written with no namespace is known by the name that it is produced with.
        produced = {item["metadata"]["name"] for item in built["objects"] if is_kustomization(item)}
        differences = []
        for item in kustomizations:
            if item in built["objects"] or name_of(item)[1] not in produced:
                owners.discard(name_of(item))
                differences += [f"{label(item)}: {each}" for each in comparison.compare(item)]
    differences += [f"Kustomization {'/'.join(name)} was not compared" for name in owners]
    if not comparison.counts["equal objects"]:
        differences.append("no object was found equal, so the comparison shows nothing")
    print(*differences, sep="\n", end="\n" if differences else "")
    for what, count in sorted(comparison.counts.items()):
        print(f"{count:6} {what}")
    print(f"{len(differences):6} differences")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
