global: { region: north, labels: { team: core }, shape: flat }
first: { enabled: true, limits: { memory: null, cpu: 2 } }
tags: { spare: false }
imported: { limits: { cpu: mine } }
unset: null
nested: { unset: null, kept: [1, null], removable: here }
removable: here
