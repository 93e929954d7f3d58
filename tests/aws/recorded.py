#!/usr/bin/env python3
"""Measures how the aws driver compares configs with replies that were recorded from AWS.

Each line of the corpus is a JSON object: the name of a `case`, its `type` and `id`, the properties
that were `declared`, the `live` ones that Cloud Control returned, and the declared paths that had
really `drifted`. A server on loopback repeats the recorded reply. It accepts every update and
changes nothing, so a real drift has to outlast an apply, and a false difference must not.
"""

import argparse
import fnmatch
import json
import os
import re
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from project import READ_RULES, Outcome, Project, caisson_type, driver_source

# At most this share of the imports may show a false difference or an error.
MOST_FALSE_IMPORTS = 0.08

FALSE_ON_IMPORT = "import: false difference or error"
FALSE_AFTER_IMPORT = "after the import's apply: false difference or error"
FALSE_AFTER_CREATE = "after a create: false difference or error"
MISSED_ON_IMPORT = "import: real drift missed"
MISSED_AFTER_IMPORT = "after an ignored update: real drift missed"


@dataclass(frozen=True)
class Case:
    name: str
    type_name: str
    identifier: str
    declared: dict[str, Any]
    live: dict[str, Any]
    drifted: list[str]


@dataclass
class Account:
    """Holds the object of one case. The access key id of a request says whose account it is."""

    case: Case
    has_object: bool


@dataclass
class Findings:
    """Gives, for each check that was made, the reason why it failed, or no text if it passed."""

    reasons: dict[str, str] = field(default_factory=dict)

    def judge(self, case: Case, shown: dict[str, str], false_check: str, missed_check: str | None) -> None:
        false = [text for path, text in shown.items() if not any(overlap(path, real) for real in case.drifted)]
        self.reasons[false_check] = "; ".join(false)
        if missed_check and case.drifted:
            missed = [real for real in case.drifted if not any(overlap(path, real) for path in shown)]
            self.reasons[missed_check] = ", ".join(missed)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.accounts: dict[str, Account] = {}


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        signer = re.search(r"Credential=([^/]+)/", self.headers.get("Authorization", ""))
        operation = self.headers.get("X-Amz-Target", "").removeprefix("CloudApiService.")
        if signer and operation:
            status, reply = answer(self.server.accounts[signer[1]], operation, json.loads(body))
        else:
            status, reply = 400, {"__type": "InvalidRequestException", "Message": "not a signed Cloud Control call"}
        encoded = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/x-amz-json-1.0")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def answer(account: Account, operation: str, request: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    case = account.case
    description = {"Identifier": case.identifier, "Properties": json.dumps(case.live)}
    event = {"TypeName": case.type_name, "Identifier": case.identifier, "RequestToken": "request"}
    match operation:
        case "GetResource" if account.has_object and request["Identifier"] == case.identifier:
            return 200, {"TypeName": case.type_name, "ResourceDescription": description}
        case "GetResource":
            return 400, {"__type": "ResourceNotFoundException", "Message": "there is no such object"}
        case "ListResources":
            listed = [description] if account.has_object else []
            return 200, {"TypeName": case.type_name, "ResourceDescriptions": listed}
        case "CreateResource" | "UpdateResource":
            account.has_object = True
            return 200, {"ProgressEvent": event | {"OperationStatus": "IN_PROGRESS"}}
        case "GetResourceRequestStatus":
            return 200, {"ProgressEvent": event | {"OperationStatus": "SUCCESS"}}
    return 400, {"__type": "InvalidRequestException", "Message": f"{operation} was not expected"}


def overlap(left: str, right: str) -> bool:
    """Says whether one of two paths leads into the other."""
    short, long = sorted((left, right), key=len)
    return long == short or long.startswith((short + ".", short + "["))


def open_project(server: Server, folder: Path, account: Account) -> Project:
    """Writes a stack that imports the account's object, or creates it if it is not there yet."""
    key = f"KEY{id(account)}"
    server.accounts[key] = account
    folder.mkdir()
    # Nothing of the user's own AWS set-up may reach the binary.
    variables = {name: value for name, value in os.environ.items() if name == "PATH" or name.startswith("CAISSON_")}
    variables |= {
        "HOME": str(folder),
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": "recorded-secret",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": server.url,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    driver = driver_source() | {
        "allow": {"http": [server.url], "httpRead": READ_RULES},
        "credentials": [{"aws": True}],
        "limits": {"readLag": "0s"},
    }
    case = account.case
    lines = ["name: recorded", f"drivers: {json.dumps({'aws': driver})}", "resources:", "  it:"]
    lines.append(f"    type: {caisson_type(case.type_name)}")
    lines.append(f"    config: !raw {json.dumps(case.declared, ensure_ascii=False)}")
    if account.has_object:
        lines.append(f"    import: !raw {json.dumps(case.identifier, ensure_ascii=False)}")
    project = Project(folder, variables)
    project.write_stack("\n".join(lines) + "\n")
    return project


def errors_of(outcome: Outcome) -> dict[str, str]:
    """Gives an error the empty path, which overlaps no real drift."""
    document = outcome.document
    messages = [item["message"] for item in document.get("diagnostics", []) if item["severity"] == "error"]
    messages += [item["error"] for item in document.get("errors", [])]
    messages += [item["reason"] for name in ("failed", "incomplete_stacks") for item in document.get(name, [])]
    if not messages and not document:
        messages.append(outcome.messages or f"exit code {outcome.exit_code}")
    if not messages and "error" in document and not document.get("not_converged"):
        messages.append(document["error"])
    return {"": "error: " + "; ".join(dict.fromkeys(messages))} if messages else {}


def describe(change: dict[str, Any]) -> str:
    old, new = (json.dumps(change.get(side), ensure_ascii=False)[:120] for side in ("old", "new"))
    return f"{change['path']}: {old} -> {new}"


def planned(project: Project) -> dict[str, str]:
    """Gives a line of text for each path that a plan would change."""
    outcome = project.run("plan")
    shown = errors_of(outcome)
    for action in outcome.document.get("actions", []):
        if action["action"] != "import" and (action["action"] != "update" or not action["changes"]):
            shown[""] = f"the plan has a {action['action']}"
        shown |= {change["path"]: describe(change) for change in action["changes"]}
    return shown


def drifted(project: Project) -> dict[str, str]:
    outcome = project.run("drift")
    shown = errors_of(outcome)
    for change in outcome.document.get("changes", []):
        if change["change"] != "modified":
            shown[""] = f"drift says that the object was {change['change']}"
        shown |= {item["path"]: describe(item) for item in change["fields"]}
    return shown


def shown_after_apply(project: Project) -> dict[str, str]:
    if errors := errors_of(project.run("apply", "--yes")):
        return errors
    in_plan, in_drift = planned(project), drifted(project)
    if in_plan.keys() != in_drift.keys():
        return {"": f"the plan shows {list(in_plan.values())}, but drift shows {list(in_drift.values())}"}
    return in_plan


def check_case(server: Server, case: Case) -> Findings:
    findings = Findings()
    with tempfile.TemporaryDirectory(prefix="caisson-recorded-") as folder:
        project = open_project(server, Path(folder, "import"), Account(case, has_object=True))
        shown = planned(project)
        findings.judge(case, shown, FALSE_ON_IMPORT, MISSED_ON_IMPORT)
        # An import that is refused has been counted, and cannot be applied.
        if "" not in shown:
            findings.judge(case, shown_after_apply(project), FALSE_AFTER_IMPORT, MISSED_AFTER_IMPORT)
        # The reply of a drifted case is not the one that its create got.
        if not case.drifted:
            project = open_project(server, Path(folder, "create"), Account(case, has_object=False))
            # A config that breaks its schema has been counted too, and cannot be created.
            if "" not in shown or not errors_of(project.run("validate")):
                findings.judge(case, shown_after_apply(project), FALSE_AFTER_CREATE, None)
    return findings


def read_cases(path: Path) -> list[Case]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise SystemExit(f"cannot read {path}: {error}") from None
    cases = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            cases.append(Case(*(entry[name] for name in ("case", "type", "id", "declared", "live", "drifted"))))
        except (ValueError, KeyError, TypeError) as error:
            raise SystemExit(f"{path}:{number} is not a case ({error!r}); --help gives the format") from None
    return cases


def report(results: list[Findings]) -> bool:
    """Prints the rates, and says whether they are good enough."""
    is_good = True
    for check in (FALSE_ON_IMPORT, FALSE_AFTER_IMPORT, FALSE_AFTER_CREATE, MISSED_ON_IMPORT, MISSED_AFTER_IMPORT):
        reasons = [findings.reasons[check] for findings in results if check in findings.reasons]
        failures = sum(1 for reason in reasons if reason)
        rate = failures / max(len(reasons), 1)
        print(f"{failures:4} of {len(reasons):4} ({rate:5.1%})  {check}")
        is_good &= rate <= (MOST_FALSE_IMPORTS if check == FALSE_ON_IMPORT else 0)
    return is_good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a file with one case on each line")
    parser.add_argument("patterns", nargs="*", default=["*"], help="run only the cases whose names match")
    parser.add_argument("--jobs", type=int, default=4, help="how many cases run at once")
    arguments = parser.parse_args()
    cases = read_cases(arguments.corpus)
    cases = [case for case in cases if any(fnmatch.fnmatch(case.name, it) for it in arguments.patterns)]
    if not cases:
        raise SystemExit(f"{arguments.corpus} has no case that matches")

    results = []
    with Server() as server, ThreadPoolExecutor(max(arguments.jobs, 1)) as pool:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # The first case runs alone, so that the driver is compiled only once.
        first = pool.submit(check_case, server, cases[0])
        first.result()
        futures = [first, *(pool.submit(check_case, server, case) for case in cases[1:])]
        try:
            for case, future in zip(cases, futures, strict=True):
                results.append(future.result())
                for check, reason in results[-1].reasons.items():
                    if reason:
                        print(f"{case.name}\n    {check}\n    {ascii(reason)[1:-1]}", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
            server.shutdown()
    return 0 if report(results) else 1


if __name__ == "__main__":
    sys.exit(main())
