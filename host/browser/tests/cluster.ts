// A stand-in for a Kubernetes API server, which stores what it is sent and calls it finished. It gives the command line
// a state to plan from. It runs as a process of its own, since the tests wait for the command line synchronously.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

interface Manifest {
  kind: string;
  metadata: { uid?: string; resourceVersion?: string; generation?: number };
  spec?: { replicas?: number };
  status?: object;
}

const KINDS: Record<string, string[]> = {
  "/api/v1": ["ConfigMap", "Secret", "Service"],
  "/apis/apps/v1": ["Deployment"],
  "/apis/batch/v1": ["Job"],
};

const documents = new Map<string, object>([
  ["/version", { gitVersion: "v1.34.1" }],
  ["/api", { versions: ["v1"] }],
  ["/apis", { groups: ["apps/v1", "batch/v1"].map((groupVersion) => ({ versions: [{ groupVersion }] })) }],
  ["/api/v1/namespaces/kube-system", { metadata: { uid: "cluster" } }],
]);
for (const [path, kinds] of Object.entries(KINDS)) {
  documents.set(path, { resources: kinds.map((kind) => ({ kind, name: `${kind.toLowerCase()}s`, namespaced: true })) });
}

function finished(manifest: Manifest, earlier: Manifest | undefined): Manifest {
  const generation = (earlier?.metadata.generation ?? 0) + 1;
  const uid = earlier?.metadata.uid ?? randomUUID();
  const metadata = { ...manifest.metadata, uid, generation, resourceVersion: String(generation) };
  const replicas = manifest.spec?.replicas ?? 1;
  const counts = { replicas, updatedReplicas: replicas, readyReplicas: replicas, availableReplicas: replicas };
  const statuses: Record<string, object> = {
    Deployment: { observedGeneration: generation, ...counts },
    Job: { succeeded: 1, conditions: [{ type: "Complete", status: "True" }] },
  };
  return { ...manifest, metadata, status: statuses[manifest.kind] };
}

const server = createServer((request, response) => {
  void text(request).then((body) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://127.0.0.1");
    let document = documents.get(pathname);
    if (request.method === "PATCH") {
      document = finished(JSON.parse(body) as Manifest, document as Manifest | undefined);
      if (!searchParams.has("dryRun")) documents.set(pathname, document);
    } else if (request.method === "DELETE") {
      documents.delete(pathname);
    }
    response
      .writeHead(document ? 200 : 404, { "Content-Type": "application/json" })
      .end(JSON.stringify(document ?? { kind: "Status", status: "Failure", reason: "NotFound", code: 404 }));
  });
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
