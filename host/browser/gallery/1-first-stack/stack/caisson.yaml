name: shop

drivers:
  fs: { allow: { write: [out] } }
  random: {}

values:
  sites:
    eu: { port: 8080 }
    us: { port: 8081 }

resources:
  password:
    type: random.password
    config: { length: 24 }

  credentials:
    type: fs.file
    config:
      path: out/database.env
      mode: "0600"
      content: "PASSWORD=${password.result}\n"

  site:
    type: fs.file
    forEach: ${values.sites}
    config:
      path: out/${each.key}.conf
      content: |
        listen = ${each.value.port}
        credentials = ${credentials.path}

outputs:
  sites: ${keys(values.sites)}
