name: shards

drivers:
  fs: { allow: { write: [out] } }
  random: {}

resources:
  primary: { type: random.id, config: { bytes: 3 } }
  replica: { type: random.id, config: { bytes: 3 } }

  # These keys are not known until the ids exist.
  shard:
    type: fs.file
    forEach: ["${primary.hex}", "${replica.hex}"]
    config:
      path: out/${each.key}.conf
      content: "shard = ${each.key}\n"
