name: vault

drivers:
  fs: { allow: { write: [out] } }
  random: {}

resources:
  master_key:
    type: random.password
    protected: true
    config: { length: 32 }

  ledger:
    type: fs.file
    protected: true
    config: { path: out/ledger.csv, content: "date,amount" }
