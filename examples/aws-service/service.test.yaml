mocks:
  bucket: { Arn: "arn:aws:s3:::receipts" }

steps:
  - name: builds a private service
    apply: true
    actions: { network: create, subnet: create, worker: create }
    assert:
      - ${subnet["a"].CidrBlock == "10.40.0.0/20" && subnet["b"].CidrBlock == "10.40.16.0/20"}
      - ${alltrue(values(bucket.PublicAccessBlockConfiguration))}
      - ${role.Policies[0].PolicyDocument.Statement[2].Resource == "arn:aws:s3:::receipts/receipts/*"}

  - name: keeps messages hidden for longer when the worker gets more time
    values: { timeout: 120 }
    actions: { worker: update, queue: update, table: none, network: none }
    assert: ["${queue.VisibilityTimeout == 720}"]

  - name: adds a zone without moving the others
    values: { zones: [a, b, c] }
    actions: { 'subnet["c"]': create, 'subnet["a"]': none, 'subnet["b"]': none, worker: update }

  - name: moves to another network and keeps its data
    values: { cidr: 10.50.0.0/16 }
    actions: { network: replace, subnet: replace, worker: update, table: none, bucket: none }

  - name: becomes production
    values: { stage: prod }
    allowReplace: [table]
    apply: true

  - name: does not lose production's table to a rename
    values: { stage: prod, name: purchases }
    error: protected
