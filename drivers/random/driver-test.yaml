drivers:
  random: {}
samples:
  suffix: { type: random.id, create: { bytes: 4 }, replace: { bytes: 5 }, invalid: { bytes: 0 } }
  password: { type: random.password, create: { length: 24 }, replace: { keepers: { round: 2 } } }
  mixed:
    type: random.password
    create: { length: 12, special: true, minSpecial: 2, minNumeric: 2 }
    replace: { specialCharacters: "-_" }
    invalid: { length: 3 }
  kept:
    type: random.password
    create: { length: 12, existing: correct-horse }
    replace: { existing: battery-staple }
    invalid: { existing: "" }
  uuid:
    type: random.uuid
    create: { keepers: { text: a, number: 1.5, flag: true, nothing: null, list: [1, { a: b }] } }
    replace: { keepers: { list: [1, { a: c }] } }
  port:
    type: random.integer
    create: { min: 1024, max: 65535 }
    replace: { max: 2048 }
    invalid: { max: 1 }
