name: vault

drivers:
  fs: { allow: { write: [out] } }
  random: {}

resources:
  master_key:
    type: random.password
    protected: true
    config: { length: 48 } # Was 32.

  # The protected `ledger` block was deleted from here.
