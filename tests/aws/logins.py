"""Checks who signs for Caisson against who signs for botocore, and how a login lasts through an apply.

tests/services/aws_logins.rs runs this with the Python that TEST_AWS_PYTHON names, and with the
binary in CAISSON_BINARY. Its arguments are those of unittest.
"""

import json
import os
import re
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from logins_cases import (
    BY_WEB,
    CACHED,
    CASES,
    CONTAINER,
    ENV,
    JWT,
    PAST,
    REFUSED,
    SSO,
    USERS,
    WEB,
    Case,
    P,
    arn,
    role,
    sso_token,
)
from logins_mock import Aws, Refusal, Reply, Request, secret_of
from logins_released import RELEASED_CASES

HERE = Path(__file__).resolve().parent
# None of these may show in any output, or in a file that Caisson writes.
SECRETS = re.compile(
    r"secret/of|session-token-of|claims\.proof|-refresh-token|client-secret|(cached|revoked|plain|file)-token|Signature=\w"
)


class Machine:
    """A home folder and a stack, set up as a case says."""

    def __init__(self, case: Case, aws: Aws, home: Path) -> None:
        self.aws, self.home, self.case = aws, home, case
        self.stack = home / "stack"
        self.entry = json.loads(self.fill_in(json.dumps(case.entry)))
        for name, content in {".aws/config": case.config, ".aws/credentials": case.credentials, **case.files}.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(content if isinstance(content, bytes) else self.fill_in(content).encode())
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "CAISSON_CACHE_DIR": os.environ["CAISSON_CACHE_DIR"],
            "AWS_DEFAULT_REGION": "eu-west-1",
            "AWS_ENDPOINT_URL": aws.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": aws.url,
            # A request that is sent to AWS by mistake ends at the mock.
            "HTTPS_PROXY": aws.url,
            "NO_PROXY": "127.0.0.1,localhost",
            **case.variables,
        }
        self.variables = {name: self.fill_in(value) for name, value in variables.items() if value is not None}
        self.write_stack(objects=1)

    def fill_in(self, text: str) -> str:
        text = text.replace("@PORT@", self.aws.url.rpartition(":")[2])
        return text.replace("@URL@", self.aws.url).replace("@HOME@", str(self.home))

    def write_stack(self, objects: int, in_turn: bool = False) -> None:
        resources: dict[str, object] = {}
        for number in range(objects):
            config = {"bucket": "bucket", "key": f"key{number}", "content": "text"}
            earlier = [f"object{number - 1}"] if in_turn and number else []
            resources[f"object{number}"] = {"type": "aws.s3_object", "config": config, "dependsOn": earlier}
        stack = {"name": "logins", "drivers": {"aws": self.driver()}, "resources": resources}
        self.stack.mkdir(exist_ok=True)
        (self.stack / "caisson.yaml").write_text(json.dumps(stack))

    def driver(self) -> dict[str, object]:
        credential = {"aws": self.entry or True, "allowExec": self.case.allow_exec}
        return {"source": "aws", "allow": {"http": [self.aws.url]}, "credentials": [credential]}

    def run(self, *command: str) -> tuple[int, str]:
        # With no terminal, botocore cannot stop to ask for a code.
        ended = subprocess.run(
            command,
            cwd=self.stack,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
            check=False,
        )
        assert not [request.path for request in self.aws.requests if request.method == "CONNECT"]
        return ended.returncode, ended.stdout + ended.stderr

    def caisson(self, *arguments: str) -> tuple[int, str]:
        """Returns the exit code, and the output on one line."""
        status, output = self.run(os.environ["CAISSON_BINARY"], *arguments)
        assert not SECRETS.search(output), output
        return status, " ".join(output.split())

    def apply(self) -> None:
        status, output = self.caisson("apply", "--yes")
        assert status == 0, output

    def signer(self, status: int) -> str:
        """Returns the one identity that signed, without the usual region."""
        signers = {signer.removesuffix(" in eu-west-1") for signer in self.aws.signers}
        if status != 0 and not signers:
            return REFUSED
        return " and ".join(sorted(signers)) + (f", and then it ended with {status}" if status else "")


@contextmanager
def machine(case: Case, tls: ssl.SSLContext | None = None) -> Iterator[Machine]:
    aws = Aws(tls)
    try:
        with tempfile.TemporaryDirectory() as home:
            yield Machine(case, aws, Path(home))
    finally:
        aws.close()


def compare(case: Case) -> list[str]:
    """Returns what is wrong. Each side has a machine of its own, since a login may rewrite a file."""
    expected, _, error = case.outcome.partition(": ")
    problems = []
    with machine(case) as theirs:
        status, output = theirs.run(sys.executable, str(HERE / "logins_oracle.py"), json.dumps(theirs.entry))
        expected_of_botocore = case.difference[0] if case.difference else expected
        if theirs.signer(status) != expected_of_botocore or "about to reach" in output:
            problems.append(f"{case.name}: botocore gives {theirs.signer(status)}: {output[-300:]}")
    with machine(case) as ours:
        status, output = ours.caisson("plan")
        if ours.signer(status) != expected or error not in output:
            problems.append(f"{case.name}: Caisson gives {ours.signer(status)}: {output}")
    return problems


def is_login(request: Request) -> bool:
    return request.method == "POST"


class Table(unittest.TestCase):
    def test_caisson_signs_as_botocore_does(self) -> None:
        # The first run compiles the driver, which the others then share.
        problems = compare(CASES[1])
        cases = [*CASES, *RELEASED_CASES]
        with ThreadPoolExecutor(3) as pool:
            for found in pool.map(compare, cases):
                problems += found
        self.assertFalse(problems, "\n".join(["", *problems]))
        differences = sum(case.difference is not None for case in cases)
        print(f"{len(cases) - differences} set-ups agree with botocore, and {differences} differ on purpose.")

    def test_the_recorded_hosts_are_those_of_botocore(self) -> None:
        fresh = subprocess.check_output([sys.executable, HERE / "logins_hosts.py"], text=True)
        self.assertEqual(fresh, (HERE.parent / "fixtures/aws-hosts.txt").read_text())


BY_ROLE = Case("", "", P, f"[profile p]\n{role('r', 'a')}", USERS)


class Renewal(unittest.TestCase):
    def test_keys_are_renewed_before_they_expire_with_the_token_of_that_time(self) -> None:
        with machine(Case("", "", WEB, files=JWT)) as run:

            def outlast_the_first_keys(request: Request) -> None:
                if request.method == "PUT" and not run.aws.objects:
                    (run.home / "jwt").write_text("rotated")
                    time.sleep(max(0, run.aws.issued[-1].expires - time.time()))

            run.aws.lifetime, run.aws.intercept = 8, outlast_the_first_keys
            run.write_stack(objects=2, in_turn=True)
            run.apply()
            # The mock refuses nothing here, so only the keys' own expiry can have caused this.
            self.assertEqual(run.aws.signers[0], f"{BY_WEB} > ci in eu-west-1")
            self.assertEqual(run.aws.signers[-1], "web(rotated) > ci in eu-west-1")

    def test_a_chain_that_is_called_expired_is_renewed_once_for_many_calls(self) -> None:
        case = Case("", "", P | CONTAINER, f"[profile p]\n{role('r')}credential_source = EcsContainer\n")
        with machine(case) as run:

            def revoke_at_the_first_write(request: Request) -> None:
                if request.method == "PUT":
                    for keys in run.aws.issued[:2]:
                        keys.is_revoked = True
                elif is_login(request):
                    time.sleep(1)

            run.aws.intercept = revoke_at_the_first_write
            run.write_stack(objects=12)
            run.apply()
            self.assertEqual([keys.identity for keys in run.aws.issued], ["container()", "container() > r"] * 2)
            self.assertEqual(len(run.aws.objects), 12)

    def test_keys_that_are_always_called_expired_end_in_an_error(self) -> None:
        with machine(BY_ROLE) as run:
            expired = Refusal(400, "ExpiredToken", "The provided token has expired.").for_s3
            run.aws.intercept = lambda request: None if is_login(request) else expired
            status, output = run.caisson("plan")
            self.assertEqual((status, len(run.aws.issued)), (1, 2), output)
            self.assertIn("token has expired", output)

    def test_a_refreshed_sso_token_is_saved_for_the_next_run(self) -> None:
        files = sso_token("corp", "x", PAST, "good-refresh-token")
        with machine(Case("", "", P, SSO, files=files)) as run:
            run.apply()
            run.apply()
            self.assertEqual(sum(request.route == "/token" for request in run.aws.requests), 1)
            saved = json.loads((run.home / next(iter(files))).read_text())
            self.assertEqual(saved["refreshToken"], "next-refresh-token")


class BadDays(unittest.TestCase):
    def test_a_throttling_sts_is_tried_again(self) -> None:
        with machine(BY_ROLE) as run:
            faults = [Refusal(400, "Throttling", "Rate exceeded").for_sts, Reply(503, "<html>Busy")] * 2
            run.aws.intercept = lambda request: faults.pop() if faults and is_login(request) else None
            run.apply()
            self.assertEqual((faults, len(run.aws.issued)), ([], 1))

    def test_a_silent_sts_is_given_up_on(self) -> None:
        with machine(BY_ROLE) as run:
            ended = threading.Event()

            def leave_the_first_unanswered(request: Request) -> Reply | None:
                if request is run.aws.requests[0]:
                    ended.wait()
                    return Reply(500)
                return None

            run.aws.intercept = leave_the_first_unanswered
            try:
                run.apply()
                self.assertEqual(set(run.aws.signers), {"A > r in eu-west-1"})
            finally:
                ended.set()

    def test_a_refreshed_token_that_cannot_be_saved_is_named(self) -> None:
        files = sso_token("corp", "x", PAST, "good-refresh-token")
        with machine(Case("", "", P, SSO, files=files)) as run:

            def put_a_file_in_place_of_the_cache(_: Request) -> None:
                (run.home / ".aws/sso").rename(run.home / "moved")
                (run.home / ".aws/sso").touch()

            run.aws.intercept = put_a_file_in_place_of_the_cache
            self.assertIn("the refreshed token cannot be saved", run.caisson("plan")[1])

    def test_a_refusal_does_not_repeat_the_token(self) -> None:
        for case in [
            Case("", "", WEB | {"AWS_ROLE_ARN": arn("forbidden")}, files=JWT),
            Case("", "", {}, f"{SSO}[default]\n{role('forbidden', 'p')}", files=CACHED),
        ]:
            with machine(case) as run:
                status, output = run.caisson("plan")
                self.assertEqual((status, run.aws.signers), (1, []))
                self.assertIn("Not for you", output)

    def test_a_private_authority_is_trusted_once_it_is_named(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            tls = make_server_context(Path(folder))
            with machine(BY_ROLE, tls) as run:
                status, output = run.caisson("plan")
                self.assertEqual((status, run.aws.requests), (1, []))
                self.assertIn("AWS_CA_BUNDLE", output)
                run.variables["AWS_CA_BUNDLE"] = f"{folder}/server.key"
                self.assertIn("holds no PEM certificate", run.caisson("plan")[1])
                run.variables["AWS_CA_BUNDLE"] = f"{folder}/ca.crt"
                run.apply()
            with machine(Case("", "", ENV, f"[default]\nca_bundle = {folder}/ca.crt\n"), tls) as run:
                run.apply()


def make_server_context(folder: Path) -> ssl.SSLContext:
    """Makes an authority in ca.crt, and a certificate from it for the mock."""
    new = ["openssl", "req", "-x509", "-days", "2", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    authority = ["-subj", "/CN=Authority", "-keyout", "ca.key", "-out", "ca.crt"]
    server = ["-subj", "/CN=mock", "-keyout", "server.key", "-out", "server.crt", "-CA", "ca.crt", "-CAkey", "ca.key"]
    server += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:false"]
    for arguments in (authority, server):
        subprocess.run(new + arguments, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.crt", folder / "server.key")
    return context


class Stacks(unittest.TestCase):
    def test_an_entry_assumes_a_role_on_top_of_the_login_and_only_as_the_policy_says(self) -> None:
        assumed = {"roleArn": arn("prod"), "sessionName": "me", "externalId": "x1", "durationSeconds": 900}
        entry: dict[str, object] = {
            "assumeRole": assumed,
            "endpoint": "@URL@/at/stack",
            "endpoints": {"sts": "@URL@/at/stack"},
        }
        with machine(Case("", "", WEB, files=JWT, entry=entry)) as run:
            policy = run.home / "policy.yaml"
            policy.write_text(json.dumps({"drivers": [run.driver()]}))
            status, output = run.caisson("plan", "--policy", str(policy))
            self.assertEqual(run.signer(status), f"{BY_WEB} > ci > prod(me, x1, 900) in eu-west-1 at stack", output)
            run.aws.requests.clear()
            run.entry["assumeRole"]["roleArn"] = arn("admin")
            run.write_stack(objects=1)
            self.assertIn("not one that the policy spells out", run.caisson("plan", "--policy", str(policy))[1])
            self.assertEqual(run.aws.requests, [])

    def test_a_stack_s_own_keys_assume_a_role_at_its_own_endpoint(self) -> None:
        entry: dict[str, object] = {"accessKeyId": "OWN", "secretAccessKey": secret_of("OWN")}
        entry |= {"assumeRole": {"roleArn": arn("r")}, "endpoint": "@URL@/at/stack"}
        with machine(Case("", "", ENV, entry=entry)) as run:
            status, output = run.caisson("plan")
            self.assertEqual(run.signer(status), "OWN > r at stack in eu-west-1 at stack", output)

    def test_a_folder_beside_the_stack_never_stands_for_a_missing_home(self) -> None:
        files: dict[str, str | bytes] = {"stack/~/.aws/credentials": USERS}
        with machine(Case("", "", {"HOME": None}, files=files)) as run:
            self.assertIn("no AWS keys", run.caisson("plan")[1])

    def test_no_login_is_made_to_validate_or_to_test(self) -> None:
        with machine(Case("", "", P)) as run:
            (run.stack / "a.test.yaml").write_text("steps: [{ name: makes it, apply: true }]")
            for command in ("validate", "test"):
                status, output = run.caisson(command)
                self.assertEqual((status, run.aws.requests), (0, []), output)

    def test_no_secret_is_in_a_saved_plan_or_the_state(self) -> None:
        with machine(Case("", "", WEB, files=JWT)) as run:
            for command in (["plan", "--out", "saved"], ["apply", "saved"]):
                status, output = run.caisson(*command)
                self.assertEqual(status, 0, output)
            self.assertEqual(len(run.aws.objects), 1)
            for path in filter(Path.is_file, run.stack.rglob("*")):
                self.assertIsNone(SECRETS.search(path.read_text("latin-1")), path)


if __name__ == "__main__":
    unittest.main()
