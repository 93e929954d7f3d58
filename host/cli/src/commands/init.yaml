
# A driver can touch only what `allow` grants it.
drivers:
  fs:
    allow: { write: [out] }
  random: {}

# Override these with `-f FILE` or `--set greeting=Hi`.
values:
  greeting: Hello

resources:
  id:
    type: random.id
    config: { bytes: 4 }
  hello:
    type: fs.file
    config:
      path: out/hello.txt
      content: "${values.greeting} from ${id.hex}\n"

outputs:
  file: ${hello.path}
