env: dev
values:
  name: acme
  image: shop/migrate:1
  databaseServer: db.internal:5432
  ca: { certificatePem: a certificate, privateKeyPem: a key }
mocks:
  migrate: { status: { succeeded: 1 } }

steps:
  - name: makes a database that only its owner can enter
    apply: true
    actions: { database: create, migrate: create }
    assert:
      - ${database.owner == "acme"}
      - ${closed.role == "public" && length(closed.privileges) == 0}
      - ${outputs.namespace == "tenant-acme"}

  - name: is renamed with its password and its data kept
    values: { name: apex, id: acme }
    actions: { role: update, database: update, password: none, bucket: none, migrate: none }

  - name: migrates again for a new image, and stops if that fails
    values: { image: shop/migrate:2 }
    mocks: { migrate: { status: { conditions: [{ type: Failed }] } } }
    apply: true
    error: its `failWhen` holds

  - name: is kept small outside prod
    values: { connections: 50 }
    error: may not have 50 connections

  - name: refuses a name that Kubernetes would
    values: { name: Acme_Ltd }
    error: must match the pattern
