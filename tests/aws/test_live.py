"""Runs the live suite against the stand-in, so that it still works when somebody brings an account."""

import subprocess
import sys
import unittest
from pathlib import Path

from standin_client import StandinAccount


class LiveSuite(unittest.TestCase):
    def setUp(self) -> None:
        self.account = StandinAccount("live")

    def run_suite(self, agreed_account: str, *tests: str) -> subprocess.CompletedProcess[str]:
        variables = self.account.variables() | {"CAISSON_LIVE_ACCOUNT": agreed_account}
        command = [sys.executable, str(Path(__file__).with_name("live.py")), *tests]
        return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)

    def test_it_passes_and_leaves_nothing(self) -> None:
        # The stand-in does not read policies, so it has to be told that the log group's is bad.
        refusal = {"effect": "fail", "code": "InvalidRequest", "leave": True}
        self.account.post("faults", operation="CreateResource", type="AWS::Logs::LogGroup", **refusal)
        done = self.run_suite(self.account.id)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("Ran 6 tests", done.stderr)
        self.assertEqual(self.account.get("objects"), [])

    def test_it_cleans_up_after_a_failure(self) -> None:
        done = self.run_suite(self.account.id, "Caisson.test_a_failed_create_leaves_no_orphan")
        self.assertIn("['success'] != ['error']", done.stderr)
        self.assertEqual(self.account.get("objects"), [])

    def test_it_calls_nothing_without_consent(self) -> None:
        done = self.run_suite("")
        self.assertEqual(done.returncode, 1)
        self.assertIn("CAISSON_LIVE_ACCOUNT", done.stderr)
        self.assertEqual(self.account.get("calls"), [])

    def test_it_refuses_another_account(self) -> None:
        done = self.run_suite("000000000000")
        self.assertIn(f"your login is for the account {self.account.id}", done.stderr)
        self.assertEqual([call["operation"] for call in self.account.get("calls")], ["GetCallerIdentity"])
