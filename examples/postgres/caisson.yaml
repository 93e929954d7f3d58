# A database for an application, with an owner and a group that may only read.
# Put the server's certificate authority in ca.crt, and set PGHOST, PGUSER and PGPASSWORD.
name: postgres-example

variables: [PGHOST, PGPORT, PGUSER, { name: PGPASSWORD, secret: true }]

drivers:
  random: {}
  postgres:
    config:
      host: ${PGHOST}
      port: ${PGPORT:-5432}
      user: ${PGUSER}
      password: ${PGPASSWORD}
      ca: ${file("ca.crt")}
    allow: { tcp: ["${PGHOST}:${PGPORT:-5432}"] }

values:
  app: shop

resources:
  password:
    type: random.password
    config: { length: 32 }
  owner:
    type: postgres.role
    config: { name: "${values.app}", login: true, password: "${password.result}" }
  readers:
    type: postgres.role
    config: { name: "${values.app}_readers" }
  database:
    type: postgres.database
    config: { name: "${values.app}", owner: "${owner.name}" }
  sales:
    type: postgres.schema
    config: { database: "${database.name}", name: sales, owner: "${owner.name}" }
  citext:
    type: postgres.extension
    config: { database: "${database.name}", name: citext }
  may-enter:
    type: postgres.grant
    config:
      role: ${readers.name}
      database: ${database.name}
      on: schema
      schema: ${sales.name}
      privileges: [USAGE]
  may-read:
    type: postgres.grant
    config:
      role: ${readers.name}
      database: ${database.name}
      on: futureTables
      schema: ${sales.name}
      creator: ${owner.name}
      privileges: [SELECT]

outputs:
  user: ${owner.name}
  password: ${password.result}
