apiVersion: v1
kind: ConfigMap
metadata: { name: platform }
data:
  values.yaml: |
    domain: example.com
