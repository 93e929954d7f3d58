name: agent

resources:
  login:
    type: fs.file
    config:
      path: out/agent/token
      content: ${values.token}

  settings:
    type: fs.file
    config:
      path: out/agent/settings.ini
      content: "cluster = ${values.cluster}\n"
