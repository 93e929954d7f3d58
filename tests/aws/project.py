"""A stack in a folder of its own, and the real binary to run on it."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CAISSON_BINARY", REPOSITORY / "target/debug/caisson")).resolve()
SERVICE = "x-caisson-aws-service"
# These rules let a plan read through Cloud Control.
READ_RULES = [
    {"method": "POST", "header": {SERVICE: "cloudcontrolapi", "x-amz-target": "CloudApiService.GetResource"}},
    {"method": "POST", "header": {SERVICE: "cloudcontrolapi", "x-amz-target": "CloudApiService.ListResources"}},
    {"method": "POST", "header": {SERVICE: "sts"}, "form": {"Action": "GetCallerIdentity"}},
]


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    # This is what `--json` printed.
    document: Any
    messages: str

    def __str__(self) -> str:
        return f"exit code {self.exit_code}\n{self.messages}{json.dumps(self.document, indent=1)[:4000]}"


class Project:
    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        if not BINARY.is_file():
            raise SystemExit(f"{BINARY} does not exist: build it, or name another in CAISSON_BINARY")
        self.folder = folder
        # The state must be this folder's own, whatever the user's shell says.
        foreign = ("CAISSON_STATE", "CAISSON_KEY", "CAISSON_POLICY")
        self.variables = {name: value for name, value in variables.items() if name not in foreign}
        self.variables.setdefault("CAISSON_CACHE_DIR", str(REPOSITORY / "target/tmp/cache"))

    def write_stack(self, text: str) -> None:
        (self.folder / "caisson.yaml").write_text(text, encoding="utf-8")

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        """What the process prints goes to files, so that it never waits for a reader."""
        with (self.folder / "stdout").open("w") as output, (self.folder / "stderr").open("w") as messages:
            return subprocess.Popen(
                [BINARY, "--json", *arguments],
                cwd=self.folder,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=messages,
                text=True,
            )

    def run(self, *arguments: str) -> Outcome:
        with self.start(*arguments) as process:
            exit_code = process.wait()
        output, messages = ((self.folder / name).read_text(encoding="utf-8") for name in ("stdout", "stderr"))
        return Outcome(exit_code, json.loads(output or "{}"), messages)

    def succeed(self, *arguments: str) -> Any:
        outcome = self.run(*arguments)
        if outcome.exit_code != 0:
            raise AssertionError(f"`caisson {' '.join(arguments)}` ended with {outcome}")
        return outcome.document


def driver_source() -> dict[str, str]:
    """CAISSON_AWS_DRIVER names a component to test in place of the built-in one, which saves building the host."""
    path = os.environ.get("CAISSON_AWS_DRIVER")
    return {"source": str(Path(path).resolve())} if path else {}


def caisson_type(type_name: str) -> str:
    """Turns `AWS::SQS::Queue` into `aws.SQS.Queue`."""
    return "aws." + type_name.removeprefix("AWS::").replace("::", ".")
