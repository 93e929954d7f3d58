name: "try-__name__"
drivers:
  __name__:
    source: ./target/wasm32-wasip2/release/__crate___driver.wasm
    allow: { write: [out] }
resources:
  hello:
    type: __name__.note
    config: { path: out/hello.txt, text: Hello from a new driver }
outputs:
  words: ${hello.words}
