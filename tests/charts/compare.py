"""Compares what Helm and Caisson render from every chart in some folders.

    python3 tests/charts/compare.py ~/src/helm-charts/charts ~/src/ingress-nginx/charts

Each chart is rendered with its default values, and with each `ci/*values.yaml`. Both the objects and the text must
agree, but for what differs between two of Helm's own renderings. A dependency that `charts/` lacks is taken from the
other charts that were found. It needs `helm` on the PATH, contacts no server, and exits with 1 if anything differs.
"""

import argparse
import base64
import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "trial"
NAMESPACE = "proving-ground"
AGREES, DIFFERS, BOTH_FAIL, HELM_FAILS = "agrees", "differs", "both refuse it", "only Helm refuses it"

# Helm itself turns its documents into JSON, so that no third reader of YAML has a say.
CONVERTER = """\
{{- range $path, $_ := .Files.Glob "documents/*" }}
# {{ $.Files.Get $path | fromYaml | toJson | b64enc }}
{{- end }}
"""


@dataclass(frozen=True)
class Tools:
    helm: str
    caisson: str
    cache: Path


@dataclass(frozen=True)
class Rendering:
    """`error` is empty if it succeeded."""

    text: str
    objects: list[Any]
    error: str


def run(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    # The proxy is a port that we hold and never listen on, so that Helm cannot download what a schema refers to.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        settings = {"KUBECONFIG": os.devnull, "TZ": "UTC", "NO_COLOR": "1", "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
        variables = {**os.environ, **settings}
        return subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=False, timeout=300
        )


def error_of(result: subprocess.CompletedProcess[bytes]) -> str:
    lines = result.stderr.decode(errors="replace").strip().splitlines()
    first = next((number for number, line in enumerate(lines) if line.lower().startswith("error")), 0)
    return " ".join(" ".join(lines[first:]).split())[:400] or f"exit code {result.returncode}"


def find_charts(folder: Path) -> list[Path]:
    if (folder / "Chart.yaml").is_file():
        return [folder]
    inside = [entry for entry in sorted(folder.iterdir()) if entry.is_dir() and not entry.is_symlink()]
    return [chart for entry in inside for chart in find_charts(entry)]


def dependency_names(chart: Path) -> set[str]:
    files = [chart / "Chart.yaml", chart / "requirements.yaml"]
    text = "\n".join(file.read_text(errors="replace") for file in files if file.is_file())
    section = re.search(r"^dependencies:.*\n((?:[ #-].*\n|\n)*)", text + "\n", re.MULTILINE)
    return set(re.findall(r"^[ -]+name: *[\"']?([\w.-]+)", section[1] if section else "", re.MULTILINE))


def broken_links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if not Path(folder, name).exists()]


def copy_with_dependencies(chart: Path, copy: Path, charts: list[Path], above: tuple[Path, ...] = ()) -> None:
    shutil.copytree(chart, copy, ignore=broken_links)
    for name in dependency_names(chart):
        if (copy / "charts" / name).exists() or any((copy / "charts").glob(f"{name}-[0-9v]*.tgz")):
            continue
        candidates = [other for other in charts if other.name == name and other not in (chart, *above)]
        if candidates:
            nearest = max(candidates, key=lambda other: len(os.path.commonpath([other, chart])))
            copy_with_dependencies(nearest, copy / "charts" / name, charts, (chart, *above))


def digest_of(chart: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(chart.rglob("*")):
        if file.is_file():
            digest.update(str(file.relative_to(chart)).encode() + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def flattened(document: Any) -> list[Any]:
    if isinstance(document, dict) and str(document.get("kind")).endswith("List") and "items" in document:
        return [inner for item in document["items"] or [] for inner in flattened(item)]
    return [document] if document else []


def objects_in(text: str, helm: str) -> list[Any]:
    with tempfile.TemporaryDirectory() as scratch:
        chart = Path(scratch)
        (chart / "templates").mkdir()
        (chart / "documents").mkdir()
        (chart / "Chart.yaml").write_text("apiVersion: v2\nname: converter\nversion: 1.0.0\n")
        (chart / "templates/all.yaml").write_text(CONVERTER)
        for number, document in enumerate(re.split(r"^---(?=\s)", text, flags=re.MULTILINE)):
            (chart / f"documents/{number:06}").write_bytes(document.encode())
        result = run([helm, "template", scratch])
    result.check_returncode()
    lines = re.findall(rb"^# ([\w+/=]+)$", result.stdout, re.MULTILINE)
    return [item for line in lines for item in flattened(json.loads(base64.b64decode(line)))]


def render_with_helm(tools: Tools, arguments: list[str], key: str) -> Rendering:
    cached = tools.cache / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
    if cached.is_file():
        return Rendering(**json.loads(cached.read_bytes()))
    result = run([tools.helm, "template", RELEASE, *arguments])
    if result.returncode == 0:
        text = result.stdout.decode(errors="replace")
        rendering = Rendering(text, objects_in(text, tools.helm), "")
    else:
        rendering = Rendering("", [], error_of(result))
    cached.write_text(json.dumps(vars(rendering)))
    return rendering


def render_with_caisson(tools: Tools, arguments: list[str]) -> Rendering:
    command = [tools.caisson, "chart", "render", *arguments, "--release", RELEASE]
    text = run(command)
    if text.returncode != 0:
        return Rendering("", [], error_of(text))
    objects = run([*command, "--json"])
    if objects.returncode != 0:
        return Rendering("", [], error_of(objects))
    return Rendering(text.stdout.decode(errors="replace"), json.loads(objects.stdout), "")


def first_difference(ours: Any, helms: Any, again: Any, path: str) -> str | None:
    """Where Helm's two renderings differ, ours need only be of the same type."""
    if isinstance(helms, dict) and isinstance(ours, dict) and isinstance(again, dict) and helms.keys() == again.keys():
        if ours.keys() != helms.keys():
            return f"{path}: only one has {sorted(ours.keys() ^ helms.keys())}"
        parts = [(ours[key], helms[key], again[key], f"{path}.{key}") for key in helms]
    elif isinstance(helms, list) and isinstance(ours, list) and isinstance(again, list) and len(helms) == len(again):
        if len(ours) != len(helms):
            return f"{path}: {len(ours)} items, and Helm has {len(helms)}"
        parts = [(*items, f"{path}[{at}]") for at, items in enumerate(zip(ours, helms, again, strict=True))]
    else:
        is_same = ours == helms and isinstance(ours, bool) == isinstance(helms, bool)
        is_drawn = helms != again and type(ours) is type(helms)
        return None if is_same or is_drawn else f"{path}: {ours!r:.200}, and Helm has {helms!r:.200}"
    return next(filter(None, (first_difference(*part) for part in parts)), None)


def difference(ours: Rendering, helms: Rendering, again: Rendering) -> str | None:
    found = first_difference(ours.objects, helms.objects, again.objects, "objects")
    lines = [rendering.text.split("\n") for rendering in (ours, helms, again)]
    # A key or a certificate does not always take the same number of lines.
    if found or (helms.text != again.text and len({len(text) for text in lines}) > 1):
        return found
    return first_difference(lines[0], lines[1], lines[2], "line")


def compare(tools: Tools, arguments: list[str], key: str) -> tuple[str, str]:
    """Returns the verdict, and the reason for it."""
    helms = render_with_helm(tools, arguments, key)
    ours = render_with_caisson(tools, arguments)
    if helms.error:
        return (BOTH_FAIL if ours.error else HELM_FAILS), helms.error
    if ours.error:
        return DIFFERS, ours.error
    if difference(ours, helms, helms) is None:
        return AGREES, ""
    # The pause makes a time in seconds differ too.
    time.sleep(1)
    found = difference(ours, helms, render_with_helm(tools, arguments, key + " again"))
    return (DIFFERS, found) if found else (AGREES, "")


def cases_of(chart: Path) -> dict[str, list[str]]:
    cases = {"default values": ["--include-crds"]}
    for values in sorted(chart.glob("ci/*values.yaml")):
        cases[f"ci/{values.name}"] = ["-f", str(values)]
    return cases


def compare_chart(tools: Tools, chart: Path, charts: list[Path], helm_version: str) -> list[str]:
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / chart.name
        copy_with_dependencies(chart, copy, charts)
        digest = digest_of(copy)
        for name, flags in cases_of(copy).items():
            arguments = [str(copy), "--namespace", NAMESPACE, *flags]
            verdict, reason = compare(tools, arguments, f"{helm_version} {digest} {name}")
            if verdict != AGREES:
                print(f"{verdict}: {chart} with {name}\n    {reason}", flush=True)
            verdicts.append(verdict)
    return verdicts


def record(helm: str, chart: Path) -> None:
    """Writes what Helm prints to the chart's `recorded/`, for the tests that run without Helm."""
    (chart / "recorded").mkdir(exist_ok=True)
    for name, flags in cases_of(chart).items():
        result = run([helm, "template", RELEASE, str(chart), "--namespace", NAMESPACE, *flags])
        if result.returncode != 0:
            sys.exit(f"{chart} with {name}: {error_of(result)}")
        (chart / "recorded" / f"{Path(name).stem.replace(' ', '-')}.txt").write_bytes(result.stdout)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="charts, or folders that hold them at any depth")
    parser.add_argument("--only", default="", help="compare only the charts whose path matches this expression")
    parser.add_argument("--helm", default="helm")
    parser.add_argument("--caisson", default=str(ROOT / "target/debug/caisson"))
    parser.add_argument("--cache", type=Path, default=ROOT / "target/helm-renderings", help="keeps Helm's results")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--record", action="store_true", help="only write what Helm prints into each chart")
    options = parser.parse_args()

    for tool in [options.helm] if options.record else [options.helm, options.caisson]:
        if shutil.which(tool) is None:
            parser.error(f"cannot find `{tool}`")
    for folder in options.folders:
        if not folder.is_dir():
            parser.error(f"`{folder}` is not a folder")
    charts = [chart for folder in options.folders for chart in find_charts(folder.resolve())]
    chosen = [chart for chart in charts if re.search(options.only, str(chart))]
    if not chosen:
        parser.error("there is no chart to compare")
    if options.record:
        for chart in chosen:
            record(options.helm, chart)
        return 0

    tools = Tools(options.helm, options.caisson, options.cache)
    tools.cache.mkdir(parents=True, exist_ok=True)
    version = run([tools.helm, "version"]).stdout.decode()
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = pool.map(lambda chart: compare_chart(tools, chart, charts, version), chosen)
        counts = Counter(verdict for of_chart in verdicts for verdict in of_chart)
    print(f"{len(chosen)} charts:", ", ".join(f"{verdict}: {count}" for verdict, count in sorted(counts.items())))
    return 1 if counts[DIFFERS] else 0


if __name__ == "__main__":
    sys.exit(main())
