name: api

drivers:
  fs: { allow: { write: [out] } }

# Lowest rank first: valuesFrom in order, values, the
# environment's own, then -f and --set under Inputs.
sources: [platform.yaml]
valuesFrom:
  - { file: defaults.yaml }
  - { kind: ConfigMap, name: platform }
values:
  log: { level: info }
environments:
  dev: {}
  prod:
    valuesFrom: [{ file: prod.yaml }]

resources:
  settings:
    type: fs.file
    config:
      path: out/${env}.conf
      content: |
        port = ${values.port}
        domain = ${values.domain}
        log = ${values.log.level}, ${values.log.format}
        replicas = ${values.replicas}
