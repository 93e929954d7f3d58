port: 8080
domain: localhost
log: { level: debug, format: text }
replicas: 1
