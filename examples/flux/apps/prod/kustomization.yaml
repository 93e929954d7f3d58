apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: apps
resources:
  - database.sops.yaml
  - ledger.yaml
  - platform.yaml
  - shop.yaml
configMapGenerator:
  - name: shop-overrides
    files: [values.yaml=shop-values.yaml]
configurations:
  - references.yaml
