apiVersion: v2
name: family
version: 1.2.3
appVersion: 1.10
kubeVersion: ">=1.25.0-0"
annotations: { licence: free, answer: 42 }
maintainers: [{ name: Ada, url: "https://example.com" }]
dependencies:
  - { name: store, version: 2.x, alias: first, condition: "first.on,first.enabled", import-values: [ports] }
  - name: store
    version: ^2.0.0
    alias: second
    tags: [spare, backup]
    import-values: [{ child: limits, parent: imported.limits }]
  - { name: shared, version: "*" }
