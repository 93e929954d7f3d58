# A worker on AWS. A function in a private network takes orders from a queue, and stores them in a
# table and a private bucket.
#
#   caisson test                         # needs no account
#   caisson simulate                     # nor does this
#   AWS_PROFILE=sandbox caisson apply
#
# Nothing here is billed by the hour. It has run against a stand-in for AWS, and not against AWS.
name: orders

inputs:
  name: { type: string, pattern: "^[a-z][a-z0-9-]{2,30}$", default: orders }
  stage: { type: string, enum: [dev, prod], default: dev }
  team: { type: string, default: checkout, description: Who is called when it breaks }
  region: { type: string, default: eu-west-1 }
  zones: { type: array, items: { type: string }, minItems: 2, default: [a, b] }
  cidr: { type: string, default: 10.40.0.0/16 }
  memory: { type: integer, minimum: 128, default: 256, description: The function's memory in MB }
  timeout: { type: integer, minimum: 1, maximum: 900, default: 30, description: In seconds }
  receiptDays: { type: integer, minimum: 31, default: 365, description: How long receipts are kept }

locals:
  prefix: ${values.name}-${values.stage}
  api: https://cloudcontrolapi.${values.region}.amazonaws.com

drivers:
  aws:
    config:
      defaultTags: { service: "${values.name}", stage: "${values.stage}", team: "${values.team}" }
    credentials:
      - aws: { region: "${values.region}" }
    # The driver can touch these types and no others, whatever the login may do.
    allow:
      http:
        - { url: "${locals.api}", json: { TypeName: "AWS::DynamoDB::Table" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::EC2::RouteTable" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::EC2::SecurityGroup" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::EC2::Subnet" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::EC2::SubnetRouteTableAssociation" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::EC2::VPC" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::EC2::VPCEndpoint" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::IAM::Role" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::Lambda::EventSourceMapping" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::Lambda::Function" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::Logs::LogGroup" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::S3::Bucket" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::S3::BucketPolicy" } }
        - { url: "${locals.api}", json: { TypeName: "AWS::SQS::Queue" } }
        # A poll of a running operation names no type.
        - { url: "${locals.api}", json: { RequestToken: "*" } }
        - https://sts.${values.region}.amazonaws.com
      httpRead:
        - method: POST
          header: { x-caisson-aws-service: cloudcontrolapi, x-amz-target: CloudApiService.GetResource }
        - method: POST
          header: { x-caisson-aws-service: cloudcontrolapi, x-amz-target: CloudApiService.ListResources }
        - method: POST
          header: { x-caisson-aws-service: sts }
          form: { Action: GetCallerIdentity }

resources:
  # AWS deletes no subnet or security group that a function still uses. So a new `cidr` builds the
  # new network, moves the function, and only then deletes the old one.
  network:
    type: aws.EC2.VPC
    createBeforeDestroy: true
    config:
      CidrBlock: ${values.cidr}
      EnableDnsHostnames: true
      Tags: [{ Key: Name, Value: "${locals.prefix}" }]

  subnet:
    type: aws.EC2.Subnet
    forEach: ${values.zones}
    createBeforeDestroy: true
    config:
      VpcId: ${network.id}
      AvailabilityZone: ${values.region}${each.key}
      # The zone's letter picks the range, so that adding a zone moves no other.
      CidrBlock: '${cidrsubnet(values.cidr, 4, index(split("", "abcdef"), each.key))}'
      Tags: [{ Key: Name, Value: "${locals.prefix}-${each.key}" }]

  routes:
    type: aws.EC2.RouteTable
    config: { VpcId: "${network.id}" }

  subnet_routes:
    type: aws.EC2.SubnetRouteTableAssociation
    forEach: ${values.zones}
    config: { RouteTableId: "${routes.id}", SubnetId: "${subnet[each.key].id}" }

  # The network has no way to the internet. These two gateways are all that the function can reach.
  gateway:
    type: aws.EC2.VPCEndpoint
    forEach: [dynamodb, s3]
    config:
      VpcId: ${network.id}
      VpcEndpointType: Gateway
      ServiceName: com.amazonaws.${values.region}.${each.key}
      RouteTableIds: ["${routes.id}"]

  firewall:
    type: aws.EC2.SecurityGroup
    createBeforeDestroy: true
    config:
      VpcId: ${network.id}
      GroupDescription: Lets the worker make HTTPS requests, and lets nothing in
      SecurityGroupEgress:
        - { IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0 }

  dead_letters:
    type: aws.SQS.Queue
    config:
      QueueName: ${locals.prefix}-dead-letters
      MessageRetentionPeriod: 1209600

  queue:
    type: aws.SQS.Queue
    config:
      QueueName: ${locals.prefix}
      # Lambda needs time to retry a batch before its messages show again.
      VisibilityTimeout: ${6 * values.timeout}
      RedrivePolicy: { deadLetterTargetArn: "${dead_letters.Arn}", maxReceiveCount: 5 }

  table:
    type: aws.DynamoDB.Table
    protected: ${values.stage == "prod"}
    config:
      TableName: ${locals.prefix}
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: id, AttributeType: S }]
      KeySchema: [{ AttributeName: id, KeyType: HASH }]
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: '${values.stage == "prod"}' }

  # A bucket's name must be unique among all accounts, so AWS is left to choose it.
  bucket:
    type: aws.S3.Bucket
    protected: ${values.stage == "prod"}
    config:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      VersioningConfiguration: { Status: Enabled }
      LifecycleConfiguration:
        Rules:
          - Id: receipts
            Status: Enabled
            Prefix: receipts/
            Transitions: [{ StorageClass: STANDARD_IA, TransitionInDays: 30 }]
            ExpirationInDays: ${values.receiptDays}
          - Id: leftovers
            Status: Enabled
            NoncurrentVersionExpiration: { NoncurrentDays: 30 }
            AbortIncompleteMultipartUpload: { DaysAfterInitiation: 7 }

  bucket_policy:
    type: aws.S3.BucketPolicy
    config:
      Bucket: ${bucket.id}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: RefusePlainHttp
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: ["${bucket.Arn}", "${bucket.Arn}/*"]
            Condition: { Bool: { "aws:SecureTransport": "false" } }

  logs:
    type: aws.Logs.LogGroup
    config: { LogGroupName: "/aws/lambda/${locals.prefix}", RetentionInDays: 30 }

  role:
    type: aws.IAM.Role
    config:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }
      # This one lets a function join a network and write its logs.
      ManagedPolicyArns: [arn:aws:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: ${queue.Arn}
              - { Effect: Allow, Action: dynamodb:PutItem, Resource: "${table.Arn}" }
              - { Effect: Allow, Action: s3:PutObject, Resource: "${bucket.Arn}/receipts/*" }

  worker:
    type: aws.Lambda.Function
    config:
      FunctionName: ${locals.prefix}
      Role: ${role.Arn}
      Runtime: python3.13
      Architectures: [arm64]
      # Lambda saves inline code as `index.py`.
      Handler: index.handler
      Code: { ZipFile: '${file("worker.py")}' }
      MemorySize: ${values.memory}
      Timeout: ${values.timeout}
      Environment:
        Variables: { TABLE: "${table.id}", BUCKET: "${bucket.id}" }
      LoggingConfig: { LogGroup: "${logs.id}" }
      VpcConfig:
        SubnetIds: '${[for zone in values.zones : subnet[zone].id]}'
        SecurityGroupIds: ["${firewall.GroupId}"]

  trigger:
    type: aws.Lambda.EventSourceMapping
    dependsOn: [gateway, subnet_routes]
    config:
      EventSourceArn: ${queue.Arn}
      FunctionName: ${worker.id}
      BatchSize: 10

outputs:
  queue_url: ${queue.QueueUrl}
  bucket: ${bucket.id}
