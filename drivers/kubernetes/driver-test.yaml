# For `caisson driver test`, with the variables of tests/services/servers.py.
variables: [TEST_KUBERNETES_URL]
drivers:
  kubernetes:
    allow:
      http: ["${TEST_KUBERNETES_URL}"]
      httpRead: [{ method: PATCH, query: { dryRun: All } }]
    credentials: [{ kubeconfig: "${TEST_KUBECONFIG}" }]
samples:
  config_map:
    type: kubernetes.object
    create:
      apiVersion: v1
      kind: ConfigMap
      metadata: { name: conformance-a }
      data: { note: one }
    update: { data: { note: two } }
    replace: { metadata: { name: conformance-b } }
    otherScope: { metadata: { namespace: kube-public } }
    invalid: { data: { "not a key": x } }
  secret:
    type: kubernetes.object
    create:
      apiVersion: v1
      kind: Secret
      metadata: { name: conformance }
      stringData: { password: first-value }
    update: { stringData: { password: second-value } }
    replace: { type: example.test/other }
    otherScope: { metadata: { namespace: kube-public } }
    invalid: { dta: {} }
