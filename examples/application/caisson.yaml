# What one service needs, across three systems: a database with its own login, a bucket, and a
# Kubernetes Secret that tells the service of both. Set the variables below and AWS's keys, then:
#
#   caisson apply
#   caisson apply --replace password    # rotates it in PostgreSQL and in the Secret
name: application

variables:
  - PGHOST
  - PGPORT
  - PGUSER
  - { name: PGPASSWORD, secret: true }
  - PG_CA # The server's certificate authority, as PEM text.
  - S3_URL
  - KUBE_SERVER

drivers:
  random: {}
  postgres:
    config: { host: "${PGHOST}", port: "${PGPORT}", user: "${PGUSER}", password: "${PGPASSWORD}", ca: "${PG_CA}" }
    allow: { tcp: ["${PGHOST}:${PGPORT}"] }
  aws:
    allow: { http: ["${S3_URL}"] }
    credentials:
      - aws: { region: us-east-1, endpoint: "${S3_URL}" }
  kubernetes:
    allow:
      http: ["${KUBE_SERVER}"]
      httpRead: [{ method: PATCH, query: { dryRun: All } }]
    credentials: [{ kubeconfig: true }]

values:
  name: checkout

resources:
  password:
    type: random.password
    config: { length: 32 }

  role:
    type: postgres.role
    config: { name: "${values.name}", login: true, password: "${password.result}" }

  database:
    type: postgres.database
    config: { name: "${values.name}", owner: "${role.name}" }

  uploads:
    type: aws.s3_bucket
    config: { name: "${values.name}-uploads", versioning: true }

  connection:
    type: kubernetes.object
    config:
      apiVersion: v1
      kind: Secret
      metadata: { name: "${values.name}" }
      stringData:
        DATABASE_URL: postgres://${role.name}:${password.result}@${PGHOST}:${PGPORT}/${database.name}
        UPLOADS_URL: ${uploads.url}
