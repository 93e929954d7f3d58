# A bucket that holds a template, and a CloudFormation stack with that template nested in it.
#
#   AWS_ENDPOINT_URL=http://127.0.0.1:4566 AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test caisson apply
#
# That is an emulator. For AWS itself, take out `variables` and `drivers`, run
# `caisson driver add aws --region us-east-1`, and `--set` a prefix that nobody else has.
name: orders

variables: [AWS_ENDPOINT_URL]

drivers:
  aws:
    allow:
      http: ["${AWS_ENDPOINT_URL}"]
      httpRead:
        - { method: POST, form: { Action: GetCallerIdentity } }
        - { method: POST, form: { Action: GetTemplate } }
        - { method: POST, form: { Action: GetStackPolicy } }
        - { method: POST, form: { Action: "Describe*" } }
        - { method: POST, form: { Action: "List*" } }
      httpProbe:
        - { method: POST, form: { Action: CreateChangeSet } }
        - { method: POST, form: { Action: DeleteChangeSet } }
        - { method: POST, form: { Action: DetectStackDrift } }
    credentials:
      - aws: { region: us-east-1, endpoint: "${AWS_ENDPOINT_URL}" }

values:
  prefix: orders
  timeout: 60

locals:
  archive: |
    Resources:
      Archive:
        Type: AWS::SQS::Queue
        Properties: { VisibilityTimeout: 30 }

resources:
  templates:
    type: aws.s3_bucket
    config: { name: "${values.prefix}-templates" }

  # New content gets a new key. That changes the parent's template, and so deploys it.
  archive_template:
    type: aws.s3_object
    createBeforeDestroy: true
    config:
      bucket: ${templates.id}
      key: archive-${sha256(locals.archive)}.yaml
      content: ${locals.archive}

  queues:
    type: aws.cloudformation_stack
    config:
      name: ${values.prefix}
      parameters: { Timeout: "${values.timeout}" }
      template:
        Parameters:
          Timeout: { Type: Number }
        Resources:
          Orders:
            Type: AWS::SQS::Queue
            Properties: { VisibilityTimeout: { Ref: Timeout } }
          Storage:
            Type: AWS::CloudFormation::Stack
            Properties: { TemplateURL: "${archive_template.url}" }
        Outputs:
          Queue: { Value: { Ref: Orders } }

outputs:
  queue: ${queues.outputs.Queue}
