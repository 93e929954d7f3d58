#!/usr/bin/env python3
"""Checks that programs written for the last release still build and run. `make compat` runs this.

Every build here goes to the usual target folder, with the features and the profile that `make lint`
or `make test` uses, so that wasmtime is not built again.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "cf3b63d"
SEMVER_CHECKS_VERSION = "0.51.0"

# The crates of each workspace that others build on. The runtime re-exports the four that follow it,
# and cargo-semver-checks does not look through a re-export.
PUBLIC_CRATES = {
    ".": ["caisson_runtime", "caisson_engine", "caisson_model", "caisson_sandbox", "caisson_state"],
    "drivers": ["caisson_sdk"],
}

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TARGET = ROOT / "target"
WORK = TARGET / "compat" / RELEASE
RELEASED = WORK / "tree"
CARGO = os.environ.get("CARGO", "cargo")
WHOLE_WORKSPACE = ["--locked", "--workspace"]
ENVIRONMENT = os.environ | {"CARGO_TARGET_DIR": str(TARGET)}
# Cargo would take the released crates for today's, whose names, versions and relative paths they
# share. It keeps the builds of a workspace's members apart if they have another wrapper.
RELEASED_ENVIRONMENT = ENVIRONMENT | {"RUSTC_WORKSPACE_WRAPPER": str(HERE / "pass-through.sh")}


def run(*command: str | Path, folder: Path = ROOT, env: dict[str, str] = ENVIRONMENT) -> None:
    subprocess.run(command, cwd=folder, env=env, check=True)


def output_of(*command: str | Path) -> bytes:
    return subprocess.check_output(command, cwd=ROOT, env=ENVIRONMENT)


def unpack_release() -> None:
    if RELEASED.exists():
        return
    probe = ["git", "cat-file", "-e", f"{RELEASE}^{{commit}}"]
    if subprocess.run(probe, cwd=ROOT, capture_output=True, check=False).returncode != 0:
        sys.exit(
            f"make compat needs commit {RELEASE}, the last release, which is not here.\n"
            "Use a git clone. If it is a shallow one, run `git fetch --unshallow` first."
        )
    # The tree gets its name last, so that an interrupted run leaves no half of one.
    draft = WORK / "draft"
    draft.mkdir(parents=True, exist_ok=True)
    archive = output_of("git", "archive", RELEASE)
    subprocess.run(["tar", "-x", "-C", draft], input=archive, check=True)
    draft.rename(RELEASED)


def install_semver_checks() -> Path:
    folder = TARGET / "semver-checks"
    program = folder / "bin/cargo-semver-checks"
    if program.exists() and SEMVER_CHECKS_VERSION.encode() in output_of(program, "--version"):
        return program
    crate = f"cargo-semver-checks@{SEMVER_CHECKS_VERSION}"
    # Even its debug profile optimises all dependencies, which takes several times as long.
    unoptimised = ["--debug", '--config=profile.dev.package."*".opt-level=0', "--config=profile.dev.debug=false"]
    run(CARGO, "install", crate, "--locked", *unoptimised, "--root", folder)
    return program


def describe_api(tree: Path, env: dict[str, str], into: Path) -> None:
    """Writes the rustdoc JSON of each public crate."""
    into.mkdir(parents=True, exist_ok=True)
    env = env | {"RUSTDOC": str(HERE / "rustdoc-json.sh")}
    for workspace, crates in PUBLIC_CRATES.items():
        written = [TARGET / "doc" / f"{crate}.json" for crate in crates]
        # Both trees write these files, and one's must never pass for the other's.
        for file in written:
            file.unlink(missing_ok=True)
        run(CARGO, "doc", *WHOLE_WORKSPACE, "--lib", "--no-deps", folder=tree / workspace, env=env)
        for file in written:
            file.rename(into / file.name)


def compare_apis() -> None:
    semver_checks = install_semver_checks()
    crates = [crate for crates in PUBLIC_CRATES.values() for crate in crates]
    # The release never changes, but the JSON's format does, with the compiler.
    compiler_version = output_of("rustc", "--version").decode().split()[1]
    before, now = WORK / f"api-{compiler_version}", WORK / "api-now"
    if not all((before / f"{crate}.json").exists() for crate in crates):
        describe_api(RELEASED, RELEASED_ENVIRONMENT, before)
    describe_api(ROOT, ENVIRONMENT, now)

    broken = []
    for crate in crates:
        print(f"Comparing {crate} with release {RELEASE}", flush=True)
        baseline = f"--baseline-rustdoc={before}/{crate}.json"
        current = f"--current-rustdoc={now}/{crate}.json"
        try:
            # A minor release may add and deprecate, and may not break.
            run(semver_checks, "semver-checks", "--release-type=minor", baseline, current)
        except subprocess.CalledProcessError:
            broken.append(crate)
    if broken:
        sys.exit(f"The API of release {RELEASE} is broken in: {', '.join(broken)}")


def check_low_level_api() -> None:
    """Runs released_api.rs on today's crates, after making sure that it fits the released ones."""
    copy = RELEASED / "host/runtime/tests/released_api.rs"
    copy.parent.mkdir(exist_ok=True)
    shutil.copyfile(HERE / copy.name, copy)
    check = [CARGO, "check", *WHOLE_WORKSPACE, "--test=released_api"]
    run(*check, folder=RELEASED, env=RELEASED_ENVIRONMENT)
    run(CARGO, "test", *WHOLE_WORKSPACE, "--test=engine", "released_api::")


def build_embedding_example() -> Path:
    """Links the released example with the libraries that today's tests use.

    A Cargo package of its own would get other features, and so build every dependency again.
    """
    build = [CARGO, "test", *WHOLE_WORKSPACE, "--test=engine", "--no-run"]
    messages = output_of(*build, "--message-format=json")
    flags = set()
    for line in messages.splitlines():
        message = json.loads(line)
        if message["reason"] != "compiler-artifact" or message["executable"]:
            continue
        for file in map(Path, message["filenames"]):
            if message["target"]["name"] == "caisson_runtime" and file.suffix == ".rlib":
                flags.add(f"--extern=caisson_runtime={file}")
            flags.add(f"-Ldependency={file.parent}")
    program = WORK / "audit"
    source = RELEASED / "host/runtime/examples/audit.rs"
    run("rustc", "--edition=2024", "--allow=deprecated", *sorted(flags), source, "-o", program)
    return program


def build_driver(name: str, sdk_tree: Path) -> Path:
    """Builds the released `fs` driver on the SDK of the given tree, in a workspace of its own."""
    workspace = WORK / name
    shutil.copytree(RELEASED / "drivers/fs", workspace / "fs", dirs_exist_ok=True)
    # Under its own name it would overwrite today's component.
    package = workspace / "fs/Cargo.toml"
    package.write_text(package.read_text().replace('"caisson-fs"', f'"{name}"'))
    manifest = (RELEASED / "drivers/Cargo.toml").read_text()
    manifest = re.sub(r"members = \[.*?\]", 'members = ["fs"]', manifest, flags=re.DOTALL)
    manifest = manifest.replace('"../guest-sdk"', json.dumps(str(sdk_tree / "guest-sdk")))
    (workspace / "Cargo.toml").write_text(manifest)
    # Cargo keeps these versions, and only drops what the other drivers need.
    shutil.copyfile(sdk_tree / "drivers/Cargo.lock", workspace / "Cargo.lock")
    run(CARGO, "build", "--release", "--target=wasm32-wasip2", folder=workspace)
    return TARGET / f"wasm32-wasip2/release/{name}.wasm"


def apply_with(program: Path, driver: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copyfile(HERE / "caisson.yaml", folder / "caisson.yaml")
        shutil.copyfile(driver, folder / "fs.wasm")
        # The user's own state, key or policy must play no part.
        env = {key: value for key, value in ENVIRONMENT.items() if not key.startswith("CAISSON_")}
        env["CAISSON_CACHE_DIR"] = ENVIRONMENT.get("CAISSON_CACHE_DIR", str(TARGET / "tmp/cache"))
        run(program, folder=folder, env=env)
        written = (folder / "out/greeting").read_text()
        if written != "hello":
            sys.exit(f"The released example and driver wrote {written!r}, and not 'hello'.")


def main() -> None:
    try:
        unpack_release()
        compare_apis()
        check_low_level_api()
        example = build_embedding_example()
        apply_with(example, build_driver("fs_on_released_sdk", RELEASED))
        apply_with(example, build_driver("fs_on_todays_sdk", ROOT))
    except subprocess.CalledProcessError as error:
        sys.exit(f"make compat stopped, as this failed: {' '.join(map(str, error.cmd))}")
    print(f"Programs written for release {RELEASE} still build and run.")


if __name__ == "__main__":
    main()
