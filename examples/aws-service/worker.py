"""Stores each order from the queue in the table, and its receipt in the bucket."""

import json
import os
from typing import Any

import boto3

table = boto3.resource("dynamodb").Table(os.environ["TABLE"])
bucket = boto3.resource("s3").Bucket(os.environ["BUCKET"])


def handler(event: dict[str, Any], _context: object) -> None:
    for message in event["Records"]:
        order = str(json.loads(message["body"])["id"])
        table.put_item(Item={"id": order, "body": message["body"]})
        bucket.put_object(Key=f"receipts/{order}.json", Body=message["body"].encode())
