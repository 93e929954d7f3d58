# A platform of tenants, each an instance of the module in tenant/. Set the variables below and AWS's
# keys, and run `caisson apply`. Then edit `tenants`:
#
#   to add one        bolt: {}
#   to rename one     apex: { formerly: acme, id: acme }    in place of acme: {}
#   to let one go     delete its line. Its database, login, bucket and namespace stay
name: tenants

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
  tls: {}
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
  image: shop/migrate:1
  tenants:
    acme: {}

resources:
  ca-key:
    type: tls.private_key
  ca:
    type: tls.certificate
    config:
      privateKeyPem: ${ca-key.privateKeyPem}
      subject: { commonName: Tenants CA }
      isCa: true
      validFor: 10y

stacks:
  tenant:
    source: ./tenant
    forEach: ${values.tenants}
    movedFrom: tenant["${try(each.value.formerly, each.key)}"]
    deletionPolicy: retain
    # A module from a registry gets only the drivers that are listed here.
    drivers: { random: random, tls: tls, postgres: postgres, aws: aws, kubernetes: kubernetes }
    values:
      name: ${each.key}
      id: ${try(each.value.id, each.key)}
      image: ${values.image}
      databaseServer: ${PGHOST}:${PGPORT}
      ca: { certificatePem: "${ca.chainPem}", privateKeyPem: "${ca-key.privateKeyPem}" }
