# A namespace, its settings and a web server, in the cluster of the current kubeconfig context.
#
#   KUBE_SERVER=$(kubectl config view --minify -o 'jsonpath={..server}') caisson apply
name: web

variables: [KUBE_SERVER]

drivers:
  kubernetes:
    allow:
      http: ["${KUBE_SERVER}"]
      httpRead: [{ method: PATCH, query: { dryRun: All } }]
    credentials: [{ kubeconfig: true }]

values:
  namespace: web
  image: nginx:1.27

resources:
  namespace:
    type: kubernetes.object
    config:
      apiVersion: v1
      kind: Namespace
      metadata: { name: "${values.namespace}" }

  settings:
    type: kubernetes.object
    config:
      apiVersion: v1
      kind: ConfigMap
      metadata: { name: settings, namespace: "${namespace.name}" }
      data: { GREETING: hello }

  server:
    type: kubernetes.object
    ignoreChanges: [spec.replicas] # An autoscaler may take this over.
    config:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web, namespace: "${namespace.name}" }
      spec:
        replicas: 2
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec:
            containers:
              - name: web
                image: ${values.image}
                envFrom: [{ configMapRef: { name: "${settings.name}" } }]
                ports: [{ containerPort: 80 }]
                resources: { limits: { cpu: 0.5, memory: 1024Mi } }

  service:
    type: kubernetes.object
    config:
      apiVersion: v1
      kind: Service
      metadata: { name: web, namespace: "${namespace.name}" }
      spec:
        selector: { app: web }
        ports: [{ port: 80 }]

outputs:
  address: ${service.object.spec.clusterIP}
