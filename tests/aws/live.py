"""Checks Caisson, and what it assumes of Cloud Control, against the AWS account of your current login.

It makes a few queues, parameters and log groups, which cost nothing while idle, and deletes them even if a check
fails. Each has a name that starts with `caisson-live-`. To agree to that, set CAISSON_LIVE_ACCOUNT to the account's id.
"""

import json
import os
import secrets
import shutil
import signal
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from project import READ_RULES, Project, caisson_type, driver_source

QUEUE = "AWS::SQS::Queue"
PARAMETER = "AWS::SSM::Parameter"
LOG_GROUP = "AWS::Logs::LogGroup"
# SQS can take a minute to show a change.
PATIENCE_SECONDS = 180

Properties = dict[str, Any]


class LiveTest(unittest.TestCase):
    def setUp(self) -> None:
        self.name = f"caisson-live-{secrets.token_hex(6)}"
        self.cloud = boto3.client("cloudcontrol")
        self.addCleanup(self.cloud.close)
        folder = tempfile.mkdtemp(prefix="caisson-live-")
        self.addCleanup(shutil.rmtree, folder)
        self.project = Project(Path(folder), dict(os.environ))

    def claim(self, type_name: str, identifier: str) -> None:
        """Has boto3 delete the object when the test ends, whatever has become of Caisson's state."""
        self.addCleanup(self.clean_up, type_name, identifier)

    def clean_up(self, type_name: str, identifier: str) -> None:
        event = self.finish(self.cloud.delete_resource(TypeName=type_name, Identifier=identifier))
        if event["OperationStatus"] != "SUCCESS" and event.get("ErrorCode") != "NotFound":
            self.fail(f"delete {type_name} {identifier} by hand: {event.get('StatusMessage')}")

    def queue_url(self, name: str) -> str:
        region = self.cloud.meta.region_name
        suffix = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
        return f"https://sqs.{region}.{suffix}/{os.environ['CAISSON_LIVE_ACCOUNT']}/{name}"

    def declare(self, type_name: str, **config: Any) -> None:
        endpoints = sorted({self.cloud.meta.endpoint_url, boto3.client("sts").meta.endpoint_url})
        driver = driver_source() | {
            "config": {"defaultTags": {"made-by": "caisson-live"}},
            "allow": {"http": endpoints, "httpRead": READ_RULES},
            "credentials": [{"aws": {"region": self.cloud.meta.region_name}, "allowExec": True}],
        }
        resources = {"subject": {"type": caisson_type(type_name), "config": config}}
        self.project.write_stack(json.dumps({"name": "live", "drivers": {"aws": driver}, "resources": resources}))

    def apply(self, type_name: str, **config: Any) -> list[str]:
        """Returns the actions that were taken, once the next plan is seen to be empty."""
        self.declare(type_name, **config)
        report = self.project.succeed("apply", "--yes")
        self.eventually(lambda: self.project.succeed("plan")["actions"], [])
        return [action["action"] for action in report["actions"]]

    def create(self, type_name: str, properties: Properties, **more: str) -> Any:
        return self.cloud.create_resource(TypeName=type_name, DesiredState=json.dumps(properties), **more)

    def patch(self, type_name: str, identifier: str, path: str, value: Any) -> Any:
        document = json.dumps([{"op": "add", "path": path, "value": value}])
        return self.cloud.update_resource(TypeName=type_name, Identifier=identifier, PatchDocument=document)

    def finish(self, reply: Any) -> Any:
        """Returns the last event of the operation that the reply announces."""

        def poll() -> Any:
            token = reply["ProgressEvent"]["RequestToken"]
            return self.cloud.get_resource_request_status(RequestToken=token)["ProgressEvent"]

        self.eventually(lambda: poll()["OperationStatus"] in ("SUCCESS", "FAILED"), True)
        return poll()

    def read(self, type_name: str, identifier: str) -> Properties:
        """An object that does not exist has no properties."""
        try:
            reply = self.cloud.get_resource(TypeName=type_name, Identifier=identifier)
        except self.cloud.exceptions.ResourceNotFoundException:
            return {}
        return dict(json.loads(reply["ResourceDescription"]["Properties"]))

    def eventually(self, look: Callable[[], Any], expected: Any) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (found := look()) != expected and time.monotonic() < deadline:
            time.sleep(2)
        self.assertEqual(found, expected)


class Assumptions(LiveTest):
    """If one of these fails, AWS differs from the stand-in on something that the driver relies on."""

    def test_a_token_is_replayed_and_is_bound_to_its_parameters(self) -> None:
        self.claim(PARAMETER, self.name)
        properties = {"Name": self.name, "Type": "String", "Value": "one"}
        first = self.finish(self.create(PARAMETER, properties, ClientToken=self.name))
        again = self.finish(self.create(PARAMETER, properties, ClientToken=self.name))
        self.assertEqual((again["RequestToken"], again["OperationStatus"]), (first["RequestToken"], "SUCCESS"))
        with self.assertRaises(self.cloud.exceptions.ClientTokenConflictException):
            self.create(PARAMETER, properties | {"Value": "two"}, ClientToken=self.name)

    def test_refusals_have_the_codes_that_the_driver_knows(self) -> None:
        self.claim(PARAMETER, self.name)
        missing = self.finish(self.cloud.delete_resource(TypeName=PARAMETER, Identifier=self.name))
        self.assertEqual(missing.get("ErrorCode"), "NotFound")
        properties = {"Name": self.name, "Type": "String", "Value": "one"}
        self.assertEqual(self.finish(self.create(PARAMETER, properties))["OperationStatus"], "SUCCESS")
        self.assertEqual(self.finish(self.create(PARAMETER, properties)).get("ErrorCode"), "AlreadyExists")
        with self.assertRaises(self.cloud.exceptions.NotUpdatableException):
            self.patch(PARAMETER, self.name, "/Name", self.name + "-renamed")


class Caisson(LiveTest):
    def test_a_queue_is_created_updated_repaired_replaced_and_deleted(self) -> None:
        first, second = self.queue_url(self.name), self.queue_url(self.name + "-2")
        self.claim(QUEUE, first)
        self.claim(QUEUE, second)
        self.assertEqual(self.apply(QUEUE, QueueName=self.name, DelaySeconds=1), ["create"])
        self.assertIn({"Key": "made-by", "Value": "caisson-live"}, self.read(QUEUE, first)["Tags"])
        self.assertEqual(self.apply(QUEUE, QueueName=self.name, DelaySeconds=2), ["update"])
        self.eventually(lambda: self.read(QUEUE, first)["DelaySeconds"], 2)

        self.finish(self.patch(QUEUE, first, "/DelaySeconds", 3))
        self.eventually(lambda: self.project.run("drift").exit_code, 2)
        self.assertEqual(self.apply(QUEUE, QueueName=self.name, DelaySeconds=2), ["update"])

        self.assertEqual(self.apply(QUEUE, QueueName=self.name + "-2"), ["replace"])
        self.eventually(lambda: self.read(QUEUE, first), {})
        self.project.succeed("destroy", "--yes")
        self.eventually(lambda: self.read(QUEUE, second), {})

    def test_a_write_only_value_survives_an_update_of_another(self) -> None:
        self.claim(PARAMETER, self.name)
        ssm = boto3.client("ssm")
        self.addCleanup(ssm.close)

        def descriptions() -> list[str]:
            named = [{"Key": "Name", "Option": "Equals", "Values": [self.name]}]
            return [one.get("Description") for one in ssm.describe_parameters(ParameterFilters=named)["Parameters"]]

        for value, description in (("one", "first"), ("two", "first"), ("two", "second")):
            self.apply(PARAMETER, Name=self.name, Type="String", Value=value, Description=description)
            self.assertEqual(self.read(PARAMETER, self.name)["Value"], value)
            self.eventually(descriptions, [description])

    def test_an_object_of_somebody_else_is_left_alone(self) -> None:
        self.claim(PARAMETER, self.name)
        self.finish(self.create(PARAMETER, {"Name": self.name, "Type": "String", "Value": "theirs"}))
        self.declare(PARAMETER, Name=self.name, Type="String", Value="ours")
        self.assertEqual(self.project.run("apply", "--yes").exit_code, 1)
        self.project.succeed("destroy", "--yes")
        self.assertEqual(self.read(PARAMETER, self.name)["Value"], "theirs")

    def test_a_failed_create_leaves_no_orphan(self) -> None:
        self.claim(LOG_GROUP, self.name)
        # The schema admits this policy. The service sees it only once the group exists.
        self.declare(LOG_GROUP, LogGroupName=self.name, DataProtectionPolicy={"Version": "none"})
        outcome = self.project.run("apply", "--yes")
        self.assertEqual([action["status"] for action in outcome.document["actions"]], ["error"], outcome)
        if self.read(LOG_GROUP, self.name):
            self.assertEqual([record["id"] for record in self.project.succeed("state", "list")], [self.name])
        self.project.succeed("destroy", "--yes")
        self.eventually(lambda: self.read(LOG_GROUP, self.name), {})


def check_consent() -> None:
    agreed = os.environ.get("CAISSON_LIVE_ACCOUNT")
    if not agreed:
        sys.exit(__doc__)
    # boto3 knows only the older of the two variables.
    if "AWS_REGION" in os.environ:
        os.environ["AWS_DEFAULT_REGION"] = os.environ["AWS_REGION"]
    if boto3.Session().region_name is None:
        sys.exit("error: there is no region: set AWS_REGION, or give your profile one")
    try:
        account = boto3.client("sts").get_caller_identity()["Account"]
    except (BotoCoreError, ClientError) as error:
        sys.exit(f"error: your login does not work: {error}")
    if account != agreed:
        sys.exit(f"error: your login is for the account {account}, but CAISSON_LIVE_ACCOUNT is {agreed}")


if __name__ == "__main__":
    check_consent()
    # With `catchbreak`, the first Ctrl-C lets the running test finish and clean up.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    unittest.main(verbosity=2, catchbreak=True)
