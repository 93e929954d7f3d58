# Samples for `caisson driver test`. The login must be a superuser's.
variables: [PGHOST, PGPORT, PGUSER, { name: PGPASSWORD, secret: true }, PGCA]

drivers:
  postgres:
    config:
      host: "${PGHOST}"
      port: "${PGPORT}"
      user: "${PGUSER}"
      password: "${PGPASSWORD}"
      ca: "${PGCA}"
    allow: { tcp: ["${PGHOST}:${PGPORT}"] }

resources:
  user: { type: postgres.role, config: { name: conformance_user } }
  db: { type: postgres.database, config: { name: conformance } }
  extras: { type: postgres.schema, config: { database: "${db.name}", name: extras } }

samples:
  role:
    type: postgres.role
    create: { name: conformance_a, login: true, password: first-password }
    update: { connectionLimit: 3, password: second-password }
    invalid: { name: pg_reserved }
  database:
    type: postgres.database
    create: { name: conformance_a, owner: "${PGUSER}", encoding: UTF8 }
    update: { owner: "${user.name}" }
    replace: { encoding: LATIN1 }
    invalid: { encoding: no-such-encoding }
  schema:
    type: postgres.schema
    create: { database: "${db.name}", name: a, owner: "${PGUSER}" }
    update: { owner: "${user.name}" }
    replace: { database: postgres }
    invalid: { name: pg_reserved }
  grant:
    type: postgres.grant
    create:
      role: "${user.name}"
      database: "${db.name}"
      on: schema
      schema: "${extras.name}"
      privileges: [USAGE]
    update: { privileges: [CREATE, USAGE] }
    replace: { schema: public }
    invalid: { privileges: [SELECT] }
  extension:
    type: postgres.extension
    create: { database: "${db.name}", name: citext, schema: public }
    update: { schema: "${extras.name}" }
    replace: { name: hstore }
    invalid: { name: no_such_extension }
