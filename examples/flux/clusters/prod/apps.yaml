apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps/prod
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  postBuild:
    substitute:
      CLUSTER: prod
    substituteFrom:
      - kind: ConfigMap
        name: cluster-settings
      # Made in the cluster by another controller, so it is not in this folder.
      - kind: Secret
        name: cluster-secrets
