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


def _named_in_arn(name: str, arn: str, service: str, resource: str) -> Habits:
    """These types are identified by an ARN that holds their name, which is unique."""
    return Habits(name=name, minted={arn: f"arn:aws:{service}:{{region}}:{{account}}:{resource}"}, unique=(name,))


HABITS = {
    "AWS::Batch::ComputeEnvironment": _named_in_arn(
        "ComputeEnvironmentName", "ComputeEnvironmentArn", "batch", "compute-environment/{ComputeEnvironmentName}"
    ),
    "AWS::Batch::JobQueue": _named_in_arn("JobQueueName", "JobQueueArn", "batch", "job-queue/{JobQueueName}"),
    "AWS::CloudFront::Function": Habits(minted={"FunctionARN": "arn:aws:cloudfront::{account}:function/{Name}"}),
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
    "AWS::EC2::SubnetRouteTableAssociation": Habits(minted={"Id": "rtbassoc-{hex}"}, unique=("SubnetId",)),
    "AWS::EC2::VPC": Habits(
        minted={"VpcId": "vpc-{hex}", "DefaultSecurityGroup": "sg-{hex}", "Ipv6CidrBlocks": []},
        defaults={"EnableDnsHostnames": False, "EnableDnsSupport": True, "InstanceTenancy": "default"},
        is_depended_on=True,
    ),
    "AWS::EC2::VPCEndpoint": Habits(minted={"Id": "vpce-{hex}"}),
    "AWS::ElasticLoadBalancingV2::LoadBalancer": _named_in_arn(
        "Name", "LoadBalancerArn", "elasticloadbalancing", "loadbalancer/app/{Name}/{hex}"
    ),
    "AWS::ElasticLoadBalancingV2::TargetGroup": _named_in_arn(
        "Name", "TargetGroupArn", "elasticloadbalancing", "targetgroup/{Name}/{hex}"
    ),
    "AWS::ElasticLoadBalancingV2::TrustStore": _named_in_arn(
        "Name", "TrustStoreArn", "elasticloadbalancing", "truststore/{Name}/{hex}"
    ),
    "AWS::IAM::ManagedPolicy": Habits(
        name="ManagedPolicyName",
        minted={"PolicyArn": "arn:aws:iam::{account}:policy/{ManagedPolicyName}"},
        is_depended_on=True,
    ),
    "AWS::IAM::Role": Habits(
        minted={"Arn": "arn:aws:iam::{account}:role/{RoleName}"},
        defaults={"Description": "", "MaxSessionDuration": 3600, "Path": "/"},
    ),
    "AWS::IAM::SAMLProvider": Habits(name="Name", minted={"Arn": "arn:aws:iam::{account}:saml-provider/{Name}"}),
    "AWS::Lambda::EventSourceMapping": Habits(
        minted={"Id": "{uuid}"}, defaults={"Enabled": True}, unique=("EventSourceArn", "FunctionName")
    ),
    "AWS::Lambda::Function": Habits(
        minted={"Arn": "arn:aws:lambda:{region}:{account}:function:{FunctionName}"},
        defaults={"Architectures": ["x86_64"], "MemorySize": 128, "PackageType": "Zip", "Timeout": 3},
    ),
    "AWS::Logs::LogGroup": Habits(minted={"Arn": "arn:aws:logs:{region}:{account}:log-group:{LogGroupName}:*"}),
    "AWS::MSK::Cluster": _named_in_arn("ClusterName", "Arn", "kafka", "cluster/{ClusterName}/{uuid}-2"),
    "AWS::S3::Bucket": Habits(
        minted={"Arn": "arn:aws:s3:::{BucketName}", "DomainName": "{BucketName}.s3.amazonaws.com"},
        defaults={"OwnershipControls": {"Rules": [{"ObjectOwnership": "BucketOwnerEnforced"}]}},
    ),
    "AWS::SecretsManager::Secret": _named_in_arn("Name", "Id", "secretsmanager", "secret:{Name}-{hex:.6}"),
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
    "AWS::StepFunctions::Activity": _named_in_arn("Name", "Arn", "states", "activity:{Name}"),
    "AWS::StepFunctions::StateMachine": _named_in_arn(
        "StateMachineName", "Arn", "states", "stateMachine:{StateMachineName}"
    ),
}


def habits_of(type_name: str) -> Habits:
    return HABITS.get(type_name, Habits())
