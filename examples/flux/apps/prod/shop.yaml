apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: shop
  namespace: apps
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: shop
  valuesFrom:
    - kind: ConfigMap
      name: platform
    - kind: ConfigMap
      name: shop-overrides
      optional: true
  values:
    replicas: ${REPLICAS}
    host: shop.${DOMAIN}
    mail: ${MAIL_URL:=smtp://localhost}
