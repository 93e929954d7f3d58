// Types from an OpenAPI document, in the page.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { after, test } from "node:test";

import { Project, Tab, finish, host, listener } from "./harness";

after(finish);

function collection(name: string) {
  const properties = { id: { type: "integer", readOnly: true }, name: { type: "string" }, size: { type: "integer" } };
  const body = { description: name, content: { "application/json": { schema: { type: "object", properties } } } };
  return {
    [`/${name}`]: { post: { requestBody: body, responses: { 201: body } } },
    [`/${name}/{id}`]: {
      get: { responses: { 200: body } },
      patch: { requestBody: body, responses: { 200: body } },
      delete: { responses: { 204: { description: "Gone." } } },
    },
  };
}

/** With its filling, it is too long to go into a record or a target. */
const DOCUMENT = JSON.stringify({
  openapi: "3.0.3",
  paths: { ...collection("widgets"), ...collection("gadgets") },
  "x-filling": Array<string>(20_000).fill(createHash("sha256").digest("hex")),
});

const stack = (url: string, document: string, resource: string) => `name: shop
drivers:
  api: { source: openapi, config: { baseUrl: "${url}", document: '${document}' }, allow: { http: ["${url}"] } }
resources:
  a: ${resource}
`;
const widget = (size: number) => `{ type: api.widget, config: { name: a, size: ${size} } }`;
const GADGET = "{ type: api.gadget, config: { name: a } }";

/** Applies the export in the page, and opens a shared link to the result. */
async function applyAndShare(project: Project): Promise<Tab> {
  project.run("simulate", "--export", "artifact");
  await using tab = await Tab.open((await host(join(project.root, "artifact"))).url);
  assert.deepEqual(await tab.actions(), ["create a"]);
  await tab.press("Simulate the apply");
  await tab.press("Run to the end");
  assert.match(await tab.text(), /The apply succeeded[^]*The next plan is empty/);
  await tab.press("Share");
  return await Tab.open(await tab.page.getByLabel("Link").inputValue());
}

test("a document in a file gives the page all its types, and the server hears nothing", async () => {
  const server = await listener();
  const written = (resource: string) => stack(`http://127.0.0.1:${server.port}`, '${file("api.json")}', resource);
  const project = new Project().write("api.json", DOCUMENT).write("caisson.yaml", written(widget(1)));
  await using shared = await applyAndShare(project);
  await shared.type(written(widget(2)));
  assert.deepEqual(await shared.actions(), ["update a"]);
  await shared.type(written(GADGET));
  assert.deepEqual(await shared.actions(), ["replace a"]);
  assert.equal(server.connections(), 0);
});

test("a document at a URL gives the page the types that a plan has cached", async () => {
  const project = new Project().write("served/api.json", DOCUMENT);
  const { url } = await host(join(project.root, "served"));
  const written = (resource: string) => stack(url, `${url}api.json`, resource);
  await project.write("caisson.yaml", written(widget(1))).runBesideServer("plan");
  await using shared = await applyAndShare(project);
  await shared.type(written(widget(2)));
  assert.deepEqual(await shared.actions(), ["update a"]);
  await shared.type(written(GADGET));
  assert.match(await shared.text(), /the simulator has no copy of it/);
});
