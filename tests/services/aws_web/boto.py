"""Lets the tests ask boto3, which shares no code with the driver.

boto.py call URL SERVICE OPERATION PARAMETERS    prints the reply as JSON
boto.py body SERVICE OPERATION PARAMETERS        prints the body that botocore would send
"""

import json
import sys
from typing import Any

import boto3
import botocore.serialize
import botocore.session


def call(url: str, service: str, operation: str, parameters: str) -> str:
    client = boto3.client(
        service, endpoint_url=url, region_name="us-east-1", aws_access_key_id="test", aws_secret_access_key="test"
    )
    return json.dumps(getattr(client, operation)(**json.loads(parameters)), default=str)


def in_model_order(value: Any, shape: Any) -> Any:
    """Orders the members of each structure as AWS's model does, since botocore keeps the caller's order."""
    if shape.type_name == "list":
        return [in_model_order(element, shape.member) for element in value]
    if shape.type_name == "structure":
        names = sorted(value, key=list(shape.members).index)
        return {name: in_model_order(value[name], shape.members[name]) for name in names}
    return value


def body(service: str, operation: str, parameters: str) -> str:
    model = botocore.session.get_session().get_service_model(service)
    operation_model = model.operation_model(operation)
    ordered = in_model_order(json.loads(parameters), operation_model.input_shape)
    request = botocore.serialize.create_serializer(model.protocol).serialize_to_request(ordered, operation_model)
    return bytes(request["body"]).decode()


if __name__ == "__main__":
    mode, *arguments = sys.argv[1:]
    print(call(*arguments) if mode == "call" else body(*arguments), end="")
