# One tenant. The parent chooses its driver instance, and its values rank above these.
values:
  replicas: 1

resources:
  id:
    type: random.uuid
  config:
    type: fs.file
    config:
      path: ${values.folder}/app.conf
      content: |
        id = ${id.id}
        replicas = ${values.replicas}
