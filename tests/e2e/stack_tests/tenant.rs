//! A module of the size and kind that a platform team would write.

use expect_test::expect;

use super::{failing_report, with_test};

const TENANT: &str = r#"inputs:
  name: { type: string, pattern: "^[a-z]+$" }
  version: { type: string, default: "1" }
  connections: { type: integer, default: 10 }
checks:
  - assert: ${values.connections <= 20 || env == "prod"}
    message: ${values.name} is too large for ${env}
resources:
  password: { type: random.password, config: { length: 32 } }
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
  tables:
    type: postgres.grant
    config:
      { role: "${role.id}", database: "${database.id}", on: schema, schema: public, privileges: [] }
  bucket:
    type: aws.s3_bucket
    config: { name: "${values.name}-uploads", versioning: true }
  namespace:
    type: kubernetes.object
    config: { apiVersion: v1, kind: Namespace, metadata: { name: "${values.name}" } }
  secret:
    type: kubernetes.object
    config:
      apiVersion: v1
      kind: Secret
      metadata: { name: connection, namespace: "${namespace.name}" }
      stringData:
        DATABASE_URL: postgres://${role.name}:${password.result}@db/${database.name}
        UPLOADS_URL: ${bucket.url}
        CERTIFICATE: ${certificate.chainPem}
  ca_key: { type: tls.private_key }
  ca:
    type: tls.certificate
    config:
      privateKeyPem: ${ca_key.privateKeyPem}
      subject: { commonName: CA }
      isCa: true
      validFor: 10y
  key: { type: tls.private_key }
  certificate:
    type: tls.certificate
    config:
      privateKeyPem: ${key.privateKeyPem}
      ca: { certificatePem: "${ca.chainPem}", privateKeyPem: "${ca_key.privateKeyPem}" }
      dnsNames: ["${values.name}.internal"]
      validFor: 90d
  migrate:
    type: kubernetes.object
    dependsOn: [closed, tables]
    once: true
    timeout: 12h
    waitFor: ${self.status.succeeded >= 1}
    failWhen: ${self.status.failed > 0}
    config:
      apiVersion: batch/v1
      kind: Job
      metadata: { name: migrate, namespace: "${namespace.name}" }
      spec:
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: migrate
                image: app:${values.version}
                envFrom: [{ secretRef: { name: "${secret.name}" } }]
outputs:
  bucket: ${bucket.arn}
"#;

#[test]
fn a_tenant_is_made_changed_renamed_and_destroyed_with_no_drivers_declared() {
    let test = r#"env: dev
values: { name: shop }
mocks:
  bucket: { arn: "arn:aws:s3:::x" }
  migrate: { status: { succeeded: 1 } }
steps:
  - apply: true
    actions: { role: create, closed: create, secret: create, migrate: create }
    assert:
      - ${outputs.bucket == "arn:aws:s3:::x" && database.owner == "shop"}
      - ${strcontains(secret.stringData.DATABASE_URL, password.result)}
  - { values: { connections: 50 }, error: too large for dev }
  - env: prod
    values: { connections: 50, version: "2" }
    actions: { role: update, migrate: replace, password: none, secret: none }
    apply: true
  - values: { version: "3" }
    mocks: { migrate: { status: { failed: 1 } } }
    apply: true
    error: failWhen
  - { values: { version: "4" }, apply: true }
  - values: { name: market }
    actions: { role: update, database: update, certificate: update, password: none, key: none }
    apply: true
  - { destroy: true, actions: { database: delete, namespace: delete } }
"#;
    let run = with_test(TENANT, test).run("test").ok();
    assert_eq!(run.prints("7 passed, 0 failed").stderr, "");
}

#[test]
fn a_wait_neither_hangs_nor_passes_in_silence() {
    let test = r#"values: { name: shop }
steps:
  - { name: no mock, apply: true }
  - name: still running
    values: { version: "2" }
    mocks: { migrate: { status: { active: 1 } } }
    apply: true
"#;
    expect![[r#"
        no mock: passed
          caisson.yaml:59 the wait for `migrate` ended on an invented `status`
            to test the condition, give it a real `status` under `mocks`
        still running: failed
          caisson.yaml:59 replace of `migrate` failed: timed out before `waitFor` held (caisson.yaml:64:27: there is no field `succeeded` (choose from: active))
            no simulated object changes by itself, so this wait can never end; under `mocks`, give `migrate` the outputs that its `waitFor` waits for
    "#]]
    .assert_eq(&failing_report(&with_test(TENANT, test)));
}
