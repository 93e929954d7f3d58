# All that one tenant needs: a database with its own login, a bucket, a namespace, a certificate, a
# Secret that tells the service of these, and a Job that migrates the database.
#
#   caisson validate
#   caisson test
#   caisson push . oci://registry.example.com/modules/tenant:1.0.0
inputs:
  name:
    description: Lower-case letters and digits. Changing it renames the database and its login
    type: string
    pattern: "^[a-z][a-z0-9]*$"
  id:
    description: Names the bucket and the namespace, which cannot be renamed. The default is `name`
    type: string
    pattern: "^[a-z][a-z0-9]*$"
  image:
    description: Runs the migrations. A new one runs them again
    type: string
  databaseServer:
    description: The host and port at which the service reaches PostgreSQL
    type: string
  ca:
    description: Signs the tenant's certificate
    type: object
    additionalProperties: false
    required: [certificatePem, privateKeyPem]
    properties:
      certificatePem: { type: string }
      privateKeyPem: { type: string, secret: true }
  connections:
    description: The most that its login may have open
    type: integer
    minimum: 1
    default: 10

checks:
  - assert: '${values.connections <= 20 || env == "prod"}'
    message: "${values.name} may not have ${values.connections} connections outside prod"

values:
  id: ${values.name}

# What says `deletionPolicy: delete` goes even when the parent retains the rest.
resources:
  password:
    type: random.password
    config: { length: 32 }

  role:
    type: postgres.role
    config:
      name: ${values.name}
      login: true
      password: ${password.result}
      connectionLimit: ${values.connections}

  database:
    type: postgres.database
    config: { name: "${values.name}", owner: "${role.name}" }

  closed:
    type: postgres.grant
    config: { role: public, database: "${database.name}", on: database, privileges: [] }

  bucket:
    type: aws.s3_bucket
    config: { name: "tenant-${values.id}", versioning: true }

  key:
    type: tls.private_key

  certificate:
    type: tls.certificate
    config:
      privateKeyPem: ${key.privateKeyPem}
      ca: ${values.ca}
      dnsNames: ["${values.name}.tenants.internal"]
      validFor: 90d

  namespace:
    type: kubernetes.object
    config: { apiVersion: v1, kind: Namespace, metadata: { name: "tenant-${values.id}" } }

  secret:
    type: kubernetes.object
    deletionPolicy: delete
    config:
      apiVersion: v1
      kind: Secret
      metadata: { name: service, namespace: "${namespace.name}" }
      stringData:
        DATABASE_URL: postgres://${role.name}:${password.result}@${values.databaseServer}/${database.name}
        UPLOADS_URL: ${bucket.url}
        TLS_CERTIFICATE: ${certificate.chainPem}
        TLS_KEY: ${key.privateKeyPem}

  migrate:
    type: kubernetes.object
    deletionPolicy: delete
    once: true
    waitFor: ${self.status.succeeded >= 1}
    failWhen: ${contains(self.status.conditions[*].type, "Failed")}
    config:
      apiVersion: batch/v1
      kind: Job
      metadata: { name: migrate, namespace: "${namespace.name}" }
      spec:
        backoffLimit: 0
        ttlSecondsAfterFinished: 3600
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: migrate
                image: ${values.image}
                envFrom: [{ secretRef: { name: "${secret.name}" } }]

outputs:
  namespace: ${namespace.name}
  uploads: ${bucket.url}
