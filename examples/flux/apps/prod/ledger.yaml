apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ledger
  namespace: apps
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: ledger
  valuesFrom:
    - kind: ConfigMap
      name: platform
    - kind: Secret
      name: database
      valuesKey: password
      targetPath: database.password
  values:
    resources:
      requests: { memory: 1Gi }
