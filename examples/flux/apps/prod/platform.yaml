# Defaults that every release shares.
apiVersion: v1
kind: ConfigMap
metadata:
  name: platform
  namespace: apps
data:
  values.yaml: |
    replicas: 1
    labels:
      cluster: ${CLUSTER}
    resources:
      requests: { cpu: 100m, memory: 128Mi }
