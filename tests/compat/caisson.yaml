# The released embedding example applies this, with the released fs driver.
name: compat

drivers:
  files:
    source: ./fs.wasm
    allow: { write: [out] }

resources:
  greeting:
    type: files.file
    config: { path: out/greeting, content: hello }
