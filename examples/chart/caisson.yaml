# A chart with a generated password and an upgrade hook, in the cluster of the current kubeconfig
# context.
#
#   KUBE_SERVER=$(kubectl config view --minify -o 'jsonpath={..server}') caisson apply
name: shop

variables: [KUBE_SERVER]

drivers:
  kubernetes:
    allow:
      http: ["${KUBE_SERVER}"]
      httpRead: [{ method: PATCH, query: { dryRun: All } }]
    credentials: [{ kubeconfig: true }]

values:
  namespace: shop
  image: nginx:1.27

stacks:
  shop:
    chart: ./shop
    namespace: ${values.namespace}
    createNamespace: true
    values:
      image: ${values.image}
    patches:
      - target: { kind: Deployment }
        ignoreChanges: [spec.replicas]
    wait: true

outputs:
  address: ${shop.object["Service/${values.namespace}/shop"].object.spec.clusterIP}
