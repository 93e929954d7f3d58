"""What a few common services do that their schemas do not say."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Habits:
    # The property that the service names by itself if the client does not.
    name: str | None = None
    # Templates of read-only values. They can use the properties, `region`, `account`, `hex` and `uuid`.
    minted: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    # No two objects may agree in all of these properties.
    unique: tuple[str, ...] = ()
    # An object cannot be deleted while another holds its id, and its id is refused once it has been deleted.
    is_depended_on: bool = False


HABITS = {
    "AWS::DynamoDB::Table": Habits(
        minted={"Arn": "arn:aws:dynamodb:{region}:{account}:table/{TableName}"},
        defaults={"DeletionProtectionEnabled": False, "SSESpecification": {"SSEEnabled": False}},
    ),
    "AWS::EC2::InternetGateway": Habits(minted={"InternetGatewayId": "igw-{hex}"}, is_depended_on=True),
    "AWS::EC2::Route": Habits(minted={"CidrBlock": "{DestinationCidrBlock}"}),
    "AWS::EC2::RouteTable": Habits(minted={"RouteTableId": "rtb-{hex}"}, is_depended_on=True),
    "AWS::EC2::SecurityGroup": Habits(
        name="GroupName",
        minted={"Id": "sg-{hex}", "GroupId": "sg-{hex}"},
        unique=("VpcId", "GroupName"),
        is_depended_on=True,
    ),
    "AWS::EC2::Subnet": Habits(
        minted={"SubnetId": "subnet-{hex}", "Ipv6CidrBlocks": []},
        defaults={"MapPublicIpOnLaunch": False},
        unique=("VpcId", "CidrBlock"),
        is_depended_on=True,
    ),
    "AWS::EC2::VPC": Habits(
        minted={"VpcId": "vpc-{hex}", "DefaultSecurityGroup": "sg-{hex}", "Ipv6CidrBlocks": []},
        defaults={"EnableDnsHostnames": False, "EnableDnsSupport": True, "InstanceTenancy": "default"},
        is_depended_on=True,
    ),
    "AWS::EC2::VPCEndpoint": Habits(minted={"Id": "vpce-{hex}"}),
    "AWS::IAM::ManagedPolicy": Habits(
        name="ManagedPolicyName",
        minted={"PolicyArn": "arn:aws:iam::{account}:policy/{ManagedPolicyName}"},
        is_depended_on=True,
    ),
    "AWS::IAM::Role": Habits(
        minted={"Arn": "arn:aws:iam::{account}:role/{RoleName}"},
        defaults={"Description": "", "MaxSessionDuration": 3600, "Path": "/"},
    ),
    "AWS::Lambda::EventSourceMapping": Habits(
        minted={"Id": "{uuid}"}, defaults={"Enabled": True}, unique=("EventSourceArn", "FunctionName")
    ),
    "AWS::Lambda::Function": Habits(
        minted={"Arn": "arn:aws:lambda:{region}:{account}:function:{FunctionName}"},
        defaults={"Architectures": ["x86_64"], "MemorySize": 128, "PackageType": "Zip", "Timeout": 3},
    ),
    "AWS::Logs::LogGroup": Habits(minted={"Arn": "arn:aws:logs:{region}:{account}:log-group:{LogGroupName}:*"}),
    "AWS::S3::Bucket": Habits(
        minted={"Arn": "arn:aws:s3:::{BucketName}", "DomainName": "{BucketName}.s3.amazonaws.com"},
        defaults={"OwnershipControls": {"Rules": [{"ObjectOwnership": "BucketOwnerEnforced"}]}},
    ),
    "AWS::SecretsManager::Secret": Habits(
        name="Name",
        minted={"Id": "arn:aws:secretsmanager:{region}:{account}:secret:{Name}-{hex:.6}"},
        unique=("Name",),
    ),
    "AWS::SNS::Topic": Habits(
        name="TopicName",
        minted={"TopicArn": "arn:aws:sns:{region}:{account}:{TopicName}"},
        defaults={"FifoTopic": False},
    ),
    "AWS::SQS::Queue": Habits(
        name="QueueName",
        minted={
            "Arn": "arn:aws:sqs:{region}:{account}:{QueueName}",
            "QueueUrl": "https://sqs.{region}.amazonaws.com/{account}/{QueueName}",
        },
        defaults={
            "DelaySeconds": 0,
            "MaximumMessageSize": 1048576,
            "MessageRetentionPeriod": 345600,
            "ReceiveMessageWaitTimeSeconds": 0,
            "SqsManagedSseEnabled": True,
            "VisibilityTimeout": 30,
        },
    ),
}


def habits_of(type_name: str) -> Habits:
    return HABITS.get(type_name, Habits())
