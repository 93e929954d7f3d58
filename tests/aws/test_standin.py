"""Checks the stand-in through boto3, so that AWS's own client vouches for its wire format."""

import json
import threading
import unittest
from datetime import datetime
from typing import Any

import boto3
import botocore
from botocore.config import Config
from botocore.exceptions import ClientError, ConnectionClosedError
from standin.signatures import SECRET
from standin_client import REGION, StandinAccount

QUEUE = "AWS::SQS::Queue"
VPC = "AWS::EC2::VPC"
SUBNET = "AWS::EC2::Subnet"
WIDGET = "Example::Shop::Widget"
TICKET = "Example::Shop::Ticket"
HOUR = 3600
SESSION = boto3.Session()

Message = dict[str, Any]


class StandinTest(unittest.TestCase):
    def setUp(self) -> None:
        self.account = StandinAccount("boto3")
        # Only polls end operations here, so that no test depends on the machine's speed.
        self.account.post("settings", seconds=HOUR)
        self.client = self.connect("cloudcontrol")

    def connect(self, service: str, secret: str = SECRET, region: str = REGION, **options: Any) -> Any:
        config = Config(retries={"total_max_attempts": 1}, proxies={}, **options)
        login = {"aws_access_key_id": self.account.key, "aws_secret_access_key": secret}
        client = SESSION.client(service, region, endpoint_url=self.account.url, config=config, **login)
        self.addCleanup(client.close)
        return client

    def poll(self, event: Message) -> Message:
        polled: Message = self.client.get_resource_request_status(RequestToken=event["RequestToken"])["ProgressEvent"]
        return polled

    def start_create(self, type_name: str, properties: Message, **more: str) -> Message:
        reply = self.client.create_resource(TypeName=type_name, DesiredState=json.dumps(properties), **more)
        return dict(reply["ProgressEvent"])

    def create(self, type_name: str, **properties: Any) -> str:
        event = self.poll(self.start_create(type_name, properties))
        self.assertEqual(event["OperationStatus"], "SUCCESS", event)
        return str(event["Identifier"])

    def update(self, type_name: str, identifier: str, *patch: Message) -> Message:
        reply = self.client.update_resource(TypeName=type_name, Identifier=identifier, PatchDocument=json.dumps(patch))
        return self.poll(reply["ProgressEvent"])

    def delete(self, type_name: str, identifier: str) -> Message:
        return self.poll(self.client.delete_resource(TypeName=type_name, Identifier=identifier)["ProgressEvent"])

    def read(self, type_name: str, identifier: str) -> Any:
        reply = self.client.get_resource(TypeName=type_name, Identifier=identifier)
        return json.loads(reply["ResourceDescription"]["Properties"])

    def stored(self) -> list[Message]:
        return [found["properties"] for found in self.account.get("objects")]

    def refused(self, code: str, words: str = "") -> Any:
        return self.assertRaisesRegex(ClientError, rf"\({code}\).*{words}")


def add(path: str, value: Any) -> Message:
    return {"op": "add", "path": path, "value": value}


class Objects(StandinTest):
    def test_a_queue_lives_and_dies(self) -> None:
        started = self.start_create(QUEUE, {"QueueName": "jobs"})
        self.assertEqual((started["Operation"], started["OperationStatus"]), ("CREATE", "IN_PROGRESS"))
        self.assertIsInstance(started["RetryAfter"], datetime)
        self.client.get_waiter("resource_request_success").wait(RequestToken=started["RequestToken"])
        url = self.poll(started)["Identifier"]
        self.assertEqual(url, f"https://sqs.{REGION}.amazonaws.com/{self.account.id}/jobs")
        self.assertEqual(self.read(QUEUE, url)["VisibilityTimeout"], 30)
        self.update(QUEUE, url, add("/VisibilityTimeout", 60))
        self.assertEqual(self.read(QUEUE, url)["VisibilityTimeout"], 60)
        self.assertEqual(self.delete(QUEUE, url)["OperationStatus"], "SUCCESS")
        with self.assertRaises(self.client.exceptions.ResourceNotFoundException):
            self.read(QUEUE, url)
        with self.refused("ResourceNotFoundException"):
            self.update(QUEUE, url, add("/VisibilityTimeout", 90))
        self.assertEqual(self.delete(QUEUE, url)["ErrorCode"], "NotFound")

    def test_bad_models_are_refused(self) -> None:
        cases: list[tuple[Message, str]] = [
            ({}, r"required key \[Name\]"),
            ({"Name": "a", "Sise": 1}, r"extraneous key \[Sise\]"),
            ({"Name": "A"}, "#/Name: .*pattern"),
            ({"Name": "a", "Size": "1"}, "#/Size: .*type"),
            ({"Name": "a", "Arn": "x"}, "read-only"),
        ]
        for properties, words in cases:
            with self.refused("ValidationException", words):
                self.start_create(WIDGET, properties)
        with self.refused("ValidationException", "ClientToken"):
            self.start_create(WIDGET, {"Name": "a"}, ClientToken="under_score")
        with self.refused("TypeNotFoundException"):
            self.start_create("AWS::SQS::Kew", {})
        with self.refused("UnsupportedActionException"):
            self.start_create("AWS::IAM::AccessKey", {"UserName": "a"})

    def test_a_name_can_be_taken_once(self) -> None:
        self.create(WIDGET, Name="a")
        event = self.poll(self.start_create(WIDGET, {"Name": "a"}))
        self.assertEqual((event["ErrorCode"], event["Identifier"]), ("AlreadyExists", "a"))
        self.assertNotEqual(self.create(TICKET, Subject="a"), self.create(TICKET, Subject="a"))

    def test_reads_shuffle_and_add_a_system_tag(self) -> None:
        self.create(WIDGET, Name="a", Colours=list("abcdefgh"))
        reads = [self.read(WIDGET, "a") for _ in range(4)]
        self.assertGreater(len({"".join(read["Colours"]) for read in reads}), 1)
        self.assertRegex(reads[0]["Tags"][0]["Key"], "^aws:")
        event = self.update(WIDGET, "a", add("/Tags", [{"Key": "aws:mine", "Value": ""}]))
        self.assertEqual(event["ErrorCode"], "InvalidRequest")

    def test_a_write_only_value_is_hidden_and_lost_unless_it_is_sent_again(self) -> None:
        self.create(WIDGET, Name="a", Password="one")
        self.assertNotIn("Password", self.read(WIDGET, "a"))
        with self.refused("ValidationException", "'add'"):
            self.update(WIDGET, "a", {"op": "replace", "path": "/Password", "value": "two"})
        self.update(WIDGET, "a", add("/Size", 2), add("/Password", "one"))
        self.assertEqual(self.stored()[0]["Password"], "one")
        self.update(WIDGET, "a", add("/Size", 3))
        self.assertNotIn("Password", self.stored()[0])

    def test_bad_patches_are_refused(self) -> None:
        self.create(WIDGET, Name="a")
        with self.refused("NotUpdatableException", "createOnlyProperties"):
            self.update(WIDGET, "a", add("/Name", "b"))
        for operation in (add("/Arn", "x"), add("/Size", 0), {"op": "remove", "path": "/Colours"}, {"op": "add"}):
            with self.refused("ValidationException"):
                self.update(WIDGET, "a", operation)
        with self.refused("UnsupportedActionException"):
            self.update(TICKET, self.create(TICKET, Subject="a"), add("/Subject", "b"))

    def test_a_new_parent_object_must_keep_its_create_only_values(self) -> None:
        endpoint = "AWS::EC2::VPCEndpoint"
        identifier = self.create(endpoint, VpcId="vpc-1", DnsOptions={"PrivateDnsPreference": "ALL_DOMAINS"})
        with self.refused("NotUpdatableException", "PrivateDnsPreference"):
            self.update(endpoint, identifier, add("/DnsOptions", {"DnsRecordIpType": "ipv4"}))
        event = self.update(endpoint, identifier, add("/DnsOptions/DnsRecordIpType", "ipv4"))
        self.assertEqual(event["OperationStatus"], "SUCCESS")

    def test_lists_have_pages_and_parents(self) -> None:
        route = "AWS::EC2::Route"
        for number in range(8):
            self.create(route, RouteTableId=f"rtb-{number // 7}", DestinationCidrBlock=f"10.{number}.0.0/16")
        with self.refused("InvalidRequestException", r"\[RouteTableId\]"):
            self.client.list_resources(TypeName=route)
        paginator = self.client.get_paginator("list_resources")
        pages = paginator.paginate(TypeName=route, ResourceModel='{"RouteTableId": "rtb-0"}')
        self.assertEqual([len(page["ResourceDescriptions"]) for page in pages], [5, 2])
        for identifier in ("rtb-1|10.7.0.0/16", '{"RouteTableId": "rtb-1", "CidrBlock": "10.7.0.0/16"}'):
            self.assertEqual(self.read(route, identifier)["DestinationCidrBlock"], "10.7.0.0/16")
        with self.refused("ValidationException"):
            self.read(route, "rtb-1")

    def test_a_network_outlives_its_subnets(self) -> None:
        network = self.create(VPC, CidrBlock="10.0.0.0/16")
        subnet = {"VpcId": network, "CidrBlock": "10.0.0.0/24"}
        identifier = self.create(SUBNET, **subnet)
        self.assertEqual(self.delete(VPC, network)["OperationStatus"], "FAILED")
        self.delete(SUBNET, identifier)
        self.assertEqual(self.delete(VPC, network)["OperationStatus"], "SUCCESS")
        self.assertIn("does not exist", self.poll(self.start_create(SUBNET, subnet))["StatusMessage"])


class Operations(StandinTest):
    def test_tokens_are_replayed_until_they_expire(self) -> None:
        first = self.start_create(TICKET, {"Subject": "a"}, ClientToken="t")
        self.account.post("clock", advance=35 * HOUR)
        again = self.start_create(TICKET, {"Subject": "a"}, ClientToken="t")
        self.assertEqual((again["RequestToken"], again["OperationStatus"]), (first["RequestToken"], "SUCCESS"))
        with self.refused("ClientTokenConflictException"):
            self.start_create(TICKET, {"Subject": "b"}, ClientToken="t")
        self.account.post("clock", advance=HOUR)
        self.poll(self.start_create(TICKET, {"Subject": "a"}, ClientToken="t"))
        self.assertEqual(len(self.stored()), 2)
        self.assertEqual(self.poll(first)["OperationStatus"], "SUCCESS")
        self.account.post("clock", advance=6 * 24 * HOUR)
        with self.refused("RequestTokenNotFoundException"):
            self.poll(first)

    def test_a_running_operation_excludes_others_and_can_be_cancelled(self) -> None:
        self.account.post("faults", effect="slow", polls=2)
        event = self.start_create(WIDGET, {"Name": "a"})
        self.assertEqual([self.poll(event)["OperationStatus"] for _ in range(2)], ["IN_PROGRESS"] * 2)
        with self.refused("ConcurrentOperationException"):
            self.delete(WIDGET, "a")
        running = self.client.list_resource_requests(ResourceRequestStatusFilter={"OperationStatuses": ["IN_PROGRESS"]})
        self.assertEqual([found["Identifier"] for found in running["ResourceRequestStatusSummaries"]], ["a"])
        self.client.cancel_resource_request(RequestToken=event["RequestToken"])
        self.assertEqual(self.poll(event)["OperationStatus"], "CANCEL_COMPLETE")
        self.assertEqual(self.stored(), [])

    def test_throttling_comes_as_an_error_or_as_an_event(self) -> None:
        self.account.post("faults", effect="throttle", operation="CreateResource")
        self.account.post("faults", effect="fail", code="Throttling")
        with self.assertRaises(self.client.exceptions.ThrottlingException):
            self.start_create(WIDGET, {"Name": "a"})
        self.assertEqual(self.poll(self.start_create(WIDGET, {"Name": "a"}))["ErrorCode"], "Throttling")
        self.assertEqual(self.stored(), [])

    def test_a_failed_create_can_leave_its_object(self) -> None:
        self.account.post("faults", effect="fail", code="NotStabilized", leave=True)
        event = self.poll(self.start_create(TICKET, {"Subject": "a"}))
        self.assertEqual(event["OperationStatus"], "FAILED")
        self.assertEqual(self.read(TICKET, event["Identifier"])["Subject"], "a")

    def test_reads_lag(self) -> None:
        self.account.post("settings", lag=1)
        self.create(WIDGET, Name="a")
        with self.refused("ResourceNotFoundException"):
            self.read(WIDGET, "a")
        self.update(WIDGET, "a", add("/Size", 2))
        self.assertEqual([self.read(WIDGET, "a")["Size"] for _ in range(2)], [1, 2])

    def test_a_lost_reply_says_nothing_of_the_effect(self) -> None:
        for effect in ("drop_before", "drop_after", "late"):
            self.account.post("faults", effect=effect)
            with self.assertRaises(ConnectionClosedError):
                self.start_create(TICKET, {"Subject": effect})
        self.account.post("clock", advance=HOUR)
        self.assertEqual([ticket["Subject"] for ticket in self.stored()], ["drop_after"])
        self.account.post("release")
        self.assertEqual([ticket["Subject"] for ticket in self.stored()], ["drop_after", "late"])

    def test_a_call_hangs_until_it_is_released(self) -> None:
        def release() -> None:
            while not self.account.get("hanging")["hanging"]:
                pass
            self.account.post("release")

        self.account.post("faults", effect="hang_after")
        threading.Thread(target=release, daemon=True).start()
        with self.assertRaises(ConnectionClosedError):
            self.start_create(TICKET, {"Subject": "a"})
        self.assertEqual(len(self.stored()), 1)


class Access(StandinTest):
    def test_requests_must_be_signed_and_scoped(self) -> None:
        with self.refused("MissingAuthenticationTokenException"):
            self.connect("cloudcontrol", signature_version=botocore.UNSIGNED).list_resource_requests()
        with self.refused("InvalidSignatureException", "does not match"):
            self.connect("cloudcontrol", secret="wrong").list_resource_requests()
        with self.refused("InvalidSignatureException", "region"):
            self.connect("cloudcontrol", region="us-west-2").list_resource_requests()
        with self.refused("InvalidSignatureException", "correct service"):
            self.connect("dynamodb").list_tables()

    def test_actions_can_be_denied(self) -> None:
        self.account.post("settings", deny=["sqs:Create*", "cloudformation:ListResources", "shop:GetWidget"])
        self.assertEqual(self.poll(self.start_create(QUEUE, {}))["ErrorCode"], "AccessDenied")
        with self.refused("AccessDeniedException", "cloudformation:ListResources"):
            self.client.list_resources(TypeName=QUEUE)
        with self.refused("AccessDeniedException", "shop:GetWidget"):
            self.read(WIDGET, self.create(WIDGET, Name="a"))

    def test_accounts_are_apart(self) -> None:
        self.create(WIDGET, Name="a")
        self.assertEqual(StandinAccount("other").get("objects"), [])
        self.assertEqual(self.connect("sts").get_caller_identity()["Account"], self.account.id)

    def test_types_are_described(self) -> None:
        registry = self.connect("cloudformation")
        described = registry.describe_type(Type="RESOURCE", TypeName=TICKET)
        self.assertEqual(described["ProvisioningType"], "IMMUTABLE")
        self.assertEqual(json.loads(described["Schema"])["primaryIdentifier"], ["/properties/Id"])
        with self.assertRaises(registry.exceptions.TypeNotFoundException):
            registry.describe_type(Type="RESOURCE", TypeName="AWS::SQS::Kew")
