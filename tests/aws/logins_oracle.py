"""Has botocore sign one request to S3, as the AWS CLI would in this environment.

The argument is the JSON under a stack's `aws`. Its profile, region and endpoint stand for the CLI's
--profile, --region and --endpoint-url.
"""

import json
import sys

import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError


def stay_on_loopback(event: str, arguments: tuple[object, ...]) -> None:
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", "localhost"):
        sys.exit(f"botocore was about to reach {arguments[0]}")


def main() -> None:
    sys.addaudithook(stay_on_loopback)
    entry = json.loads(sys.argv[1])
    client = botocore.session.Session(profile=entry.get("profile")).create_client(
        "s3",
        region_name=entry.get("region"),
        endpoint_url=entry.get("endpoint"),
        config=Config(s3={"addressing_style": "path"}),
    )
    try:
        client.get_object(Bucket="bucket", Key="key")
    except ClientError as error:
        if error.response["Error"]["Code"] != "NoSuchKey":
            raise


if __name__ == "__main__":
    main()
