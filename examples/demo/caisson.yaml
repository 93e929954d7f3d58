# A generated id and password flow into one config file for each site.
name: demo

drivers:
  fs:
    allow: { write: [out] } # The driver can touch nothing else.
  random: {}

values:
  sites:
    eu: { port: 8080 }
    us: { port: 8081 }

resources:
  cluster:
    type: random.id
    config: { bytes: 4 }

  password:
    type: random.password
    config: { length: 24 }

  credentials:
    type: fs.file
    config:
      path: out/database.env
      mode: "0600"
      content: |
        DATABASE_USER=shop_${cluster.hex}
        DATABASE_PASSWORD=${password.result}

  site:
    type: fs.file
    forEach: ${values.sites}
    config:
      path: out/${each.key}.conf
      content: |
        cluster = ${cluster.hex}
        listen = ${each.value.port}
        credentials = ${credentials.path}

outputs:
  cluster: ${cluster.hex}
  password: ${password.result}
