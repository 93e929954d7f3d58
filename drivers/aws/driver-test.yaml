# For `caisson driver test`, with the variables of tests/services/servers.py.
variables: [TEST_MINIO_URL, TEST_MINISTACK_URL]
drivers:
  minio:
    source: aws
    allow: { http: ["${TEST_MINIO_URL}"] }
    credentials:
      - aws:
          region: us-east-1
          endpoint: ${TEST_MINIO_URL}
          accessKeyId: ${TEST_MINIO_KEY}
          secretAccessKey: ${TEST_MINIO_SECRET}
  ministack:
    source: aws
    allow:
      http: ["${TEST_MINISTACK_URL}"]
      httpRead:
        - { method: POST, form: { Action: GetTemplate } }
        - { method: POST, form: { Action: "Describe*" } }
    credentials:
      - aws:
          region: us-east-1
          endpoint: "${TEST_MINISTACK_URL}"
          accessKeyId: test
          secretAccessKey: test
resources:
  home: { type: minio.s3_bucket, config: { name: conformance } }
samples:
  bucket:
    type: minio.s3_bucket
    create: { name: conformance-a, tags: { note: one } }
    update: { tags: { note: two } }
    replace: { name: conformance-b }
    invalid: { name: two..dots }
  object:
    type: minio.s3_object
    create: { bucket: "${home.id}", key: a.txt, content: one }
    update: { content: two }
    replace: { key: b.txt }
    invalid: { contentBase64: dHdv }
  stack:
    type: ministack.cloudformation_stack
    create:
      name: conformance-a
      parameters: { Note: one }
      template:
        Parameters: { Note: { Type: String } }
        Resources: { Queue: { Type: AWS::SQS::Queue } }
        Outputs: { Note: { Value: { Ref: Note } } }
    update: { parameters: { Note: two } }
    replace: { name: conformance-b }
    invalid: { template: "[" }
