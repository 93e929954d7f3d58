# A generated name ends in a hash. This has kustomize write that name into `valuesFrom`.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - kind: HelmRelease
        path: spec/valuesFrom/name
