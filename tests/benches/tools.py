"""The programs under test, and how one run of them is measured."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import servers
from servers import Failure

PEER_PACKAGES = [
    "opentofu=1.11.5",
    "terraform=1.15.5",
    "terraform-provider-local=2.9.0",
    "terraform-provider-kubernetes=3.1.0",
    "terraform-provider-postgresql=1.26.0",
    "time",
]
PEERS = servers.CACHE / "peers"
CAISSON, OPENTOFU, TERRAFORM = "Caisson", "OpenTofu", "Terraform"


def install_peers(folder: Path) -> None:
    servers.create_conda_environment(folder, PEER_PACKAGES)
    write_mirror_settings(folder)


def write_mirror_settings(folder: Path) -> None:
    """Makes a settings file under which a peer finds providers in this folder and nowhere else."""
    mirror = f'provider_installation {{\n  filesystem_mirror {{ path = "{folder}/plugins" }}\n}}\n'
    (folder / "offline.tfrc").write_text("disable_checkpoint = true\n" + mirror)


def provider_source(name: str) -> str:
    return f"{next((PEERS / 'plugins').iterdir()).name}/hashicorp/{name}"


@dataclass(frozen=True)
class Tool:
    name: str
    program: Path
    variables: dict[str, str]

    def apply(self, folder: Path, *flags: str) -> float:
        consent = ["--yes"] if self.name == CAISSON else ["-auto-approve"]
        return self.run(folder, "apply", *consent, *flags)

    def plan(self, folder: Path, *flags: str, finds_changes: bool = False) -> float:
        """Fails unless the plan is empty, or is not, as expected."""
        flag = "--detailed-exitcode" if self.name == CAISSON else "-detailed-exitcode"
        return self.run(folder, "plan", flag, *flags, expected=2 if finds_changes else 0)

    def parallelism(self, calls: int) -> str:
        return f"--parallelism={calls}" if self.name == CAISSON else f"-parallelism={calls}"

    def version(self) -> str:
        return servers.run(self.program, "--version").split()[1].lstrip("v")

    def run(self, folder: Path, *arguments: str, expected: int = 0) -> float:
        """Gives the seconds from start to exit. Output goes to a file, as in CI."""
        command: list[str | Path] = [self.program, *arguments]
        if "PEAK_FILE" in self.variables:
            # A child's peak would include that of this script, from which it is forked.
            command = [PEERS / "bin/time", "--format=%M", f"--output={self.variables['PEAK_FILE']}", *command]
        log = folder.with_suffix(".log")
        with log.open("wb") as output:
            start = time.perf_counter()
            code = subprocess.call(
                command, cwd=folder, env=self.variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            seconds = time.perf_counter() - start
        if code != expected:
            said = log.read_text(errors="replace")[-3000:]
            raise Failure(f"{self.name} {arguments[0]} exited with {code}, not {expected}:\n{said}")
        print(f"  {folder.name} {arguments[0]}: {seconds:.3f} s", file=sys.stderr)
        return seconds

    def with_variables(self, **variables: str) -> "Tool":
        return Tool(self.name, self.program, self.variables | variables)


def find_tools(caisson: Path, home: Path) -> dict[str, Tool]:
    servers.install_once("peers", install_peers, " ".join(PEER_PACKAGES))
    os.environ["CHECKPOINT_DISABLE"] = "1"
    os.environ["TF_CLI_CONFIG_FILE"] = str(PEERS / "offline.tfrc")
    variables = {name: os.environ[name] for name in ("PATH", "CHECKPOINT_DISABLE", "TF_CLI_CONFIG_FILE")}
    variables |= {"HOME": str(home), "CAISSON_CACHE_DIR": str(home / "cache"), "AWS_EC2_METADATA_DISABLED": "true"}
    programs = {CAISSON: caisson, OPENTOFU: PEERS / "bin/tofu", TERRAFORM: PEERS / "bin/terraform"}
    return {name: Tool(name, program, variables) for name, program in programs.items()}
