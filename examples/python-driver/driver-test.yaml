drivers:
  json:
    source: ./json.wasm
    allow: { write: [out] }
samples:
  settings:
    type: json.document
    create:
      path: out/a.json
      value: { text: é, number: 1.5, flag: true, nothing: null, list: [1, {}] }
    update: { value: { number: 1024 } }
    replace: { path: out/b.json }
    invalid: { path: out/no-such-folder/a.json }
