global: { region: south, own: true, labels: { tier: data }, shape: { deep: true } }
limits: { cpu: 1, memory: 512 }
exports: { ports: { port: 5432 } }
disk: { enabled: true }
