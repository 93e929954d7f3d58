# One nested stack, used for 20 tenants over two regions in two environments.
# A region is a driver instance that can write only to its own folder.
#
#   caisson apply --env prod
#   caisson apply --env prod --set tenants.t07.retired=true
name: fleet

environments:
  dev: { values: { replicas: 1 } }
  prod: { values: { replicas: 3 } }

drivers:
  fs:
    forEach: [east, west]
    allow: { write: ["out/${env}/${each.key}"] }
  random: {}

valuesFrom:
  - { file: tenants.yaml }

stacks:
  tenant:
    source: ./tenant
    forEach: ${values.tenants}
    when: ${!try(each.value.retired, false)}
    drivers: { fs: "${each.value.region}" }
    values:
      folder: out/${env}/${each.value.region}/${each.key}
      replicas: ${values.replicas}
