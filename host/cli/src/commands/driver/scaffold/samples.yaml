# Sample configs for `caisson driver test`.
drivers:
  __name__:
    source: ./target/wasm32-wasip2/release/__crate___driver.wasm
    allow: { write: [out] }
samples:
  note:
    type: __name__.note
    create: { path: out/a.txt, text: one }
    update: { text: one two }
    replace: { path: out/b.txt }
    invalid: { path: elsewhere/a.txt }
