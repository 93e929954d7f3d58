name: platform

drivers:
  fs: { allow: { write: [out] } }
  random: {}

resources:
  cluster:
    type: random.id
    config:
      bytes: 4
      keepers: { region: eu-west }

  token:
    type: random.password
    config:
      length: 32
      keepers: { cluster: "${cluster.hex}" }

  motd:
    type: fs.file
    config: { path: out/motd, content: "Welcome\n" }

stacks:
  agent:
    source: ./agent
    values:
      cluster: ${cluster.hex}
      token: ${token.result}
